"""Tables for a terminal, tab-separated lines for a pipe, and JSON. Stored text is only ever text."""

import sys
from collections.abc import Iterable, Sequence
from datetime import datetime

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from steamstore.catalogue.currencies import Priced, rates_note
from steamstore.catalogue.exports.output import standard_output
from steamstore.catalogue.records import to_json
from steamstore.catalogue.search import ProductSummary
from steamstore.money import format_converted, format_money
from steamstore.text import printable

# Last columns that are left out when no row has anything in them.
PRICE_SEEN = "Price seen"
CHANGED_TEXT = "Before and after"
CONVERTED = "Converted"
DIFFERENCE = "Difference"

_RIGHT_ALIGNED = {
    *("Price", "Was", "Off", "Lowest", "Reviews", "Rating", "Regular", "Apps", "Parts", "Saving", "Votes"),
    *("Match", "Matches", "Count", "Share", "Copies sold", "Positive", "Negative", "Rank", "Players"),
    *(
        "Games",
        "Median",
        "Median reviews",
        "Top quarter",
        "Top tenth",
        "Revenue",
        "Slips",
        "Supported",
        "Ratio",
        "Sales",
    ),
    *(CONVERTED, DIFFERENCE),
}
_WRAPPED = {"Title", "Rule", "Offer", "Seed", "Hours", "Why", "Filters", "Review", CHANGED_TEXT, ""}
_WRAPPED |= {"Verdict", "Past sales"}
# Columns that are left out on a narrow terminal, so that no cell is cut.
_WIDE_ONLY = {"Depth", "Created", "Past sales"}
_WIDE_COLUMNS = 130
_STYLES = {
    "Product": "cyan",
    "Price": "bold",
    "Off": "green",
    "Seen": "dim",
    "When": "dim",
    PRICE_SEEN: "dim",
}


def print_line(text: str = "") -> None:
    _write(printable(text))


def print_json(value: object) -> None:
    _write(to_json(value))


def note(text: str) -> None:
    """Print a remark to standard error, so that it stays out of piped data."""
    sys.stdout.flush()
    print(printable(text), file=sys.stderr)


def print_table(columns: Sequence[str], rows: Iterable[Sequence[object]], heading: str = "") -> None:
    """Prints nothing if there are no rows."""
    cells = [["" if value is None else printable(str(value)) for value in row] for row in rows]
    if not cells:
        return
    while columns[-1] in {PRICE_SEEN, CHANGED_TEXT, CONVERTED, DIFFERENCE} and not any(
        row[-1] for row in cells
    ):
        columns, cells = columns[:-1], [row[:-1] for row in cells]
    if heading:
        _write(f"\n{printable(heading)}")
    if sys.stdout.isatty():
        _draw(columns, cells)
    else:
        _write("\n".join("\t".join(row) for row in ([columns, *cells] if any(columns) else cells)))


def amount(hundredths: int | None, currency: str | None) -> str:
    return "Free" if hundredths == 0 else format_money(hundredths, currency)


def price_of(product: ProductSummary) -> str:
    if not product.is_active:
        return "removed"
    if product.is_available is False:
        return f"not in {product.country}"
    return amount(product.price_now, product.currency) + (" (sale ended)" if product.sale_has_ended else "")


def converted(price: Priced) -> str:
    """Empty for a price that is in the chosen currency already."""
    return format_converted(price.price_converted, price.converted_currency) if price.rates_date else ""


def difference(percent: int | None) -> str:
    return "" if percent is None else f"{percent:+}%".replace("+0%", "0%")


def note_rates(prices: Sequence[Priced]) -> None:
    if text := rates_note(prices):
        note(text)


def age_of(product: ProductSummary) -> str:
    """The age of the product's price, if that is more than two days."""
    is_shown = product.price_now is not None
    return f"{product.price_days_old} days ago" if is_shown and product.price_days_old else ""


def percent(value: int | None) -> str:
    return f"{value}%" if value else ""


def rating(product: ProductSummary) -> str:
    """Unlike a discount, a rating of 0% is shown."""
    return "" if product.review_percent is None else f"{product.review_percent}%"


def minute(moment: datetime | None) -> str:
    return f"{moment:%Y-%m-%d %H:%M}" if moment else ""


def day(moment: datetime | None) -> str:
    return minute(moment)[:10]


def _write(text: str) -> None:
    # A pipe's own encoding may be one that cannot spell a title.
    with standard_output() as output:
        output.write(f"{text}\n".encode(errors="replace"))


def _draw(columns: Sequence[str], cells: list[list[str]]) -> None:

    used = [place for place in range(len(columns)) if any(row[place] for row in cells)]
    console = Console()
    if console.width < _WIDE_COLUMNS:
        used = [place for place in used if columns[place] not in _WIDE_ONLY]
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    table.show_header = any(columns)
    for name in (columns[place] for place in used):
        table.add_column(
            name,
            justify="right" if name in _RIGHT_ALIGNED or name.endswith("+") else "left",
            no_wrap=name not in _WRAPPED,
            overflow="fold",
            style=_STYLES.get(name),
        )
    for row in cells:
        table.add_row(*(Text(row[place]) for place in used))
    console.print(table)
