"""`steamstore compare`."""

from collections.abc import Iterator
from itertools import zip_longest
from typing import Annotated

import typer

from steamstore.analysis.compare import Compared, Comparison, compare_products
from steamstore.analysis.copies import estimate_label
from steamstore.cli.data_options import AsJson, BareKind, Country, Demo, open_data
from steamstore.cli.printing import amount, day, note, percent, print_json, print_table, rating
from steamstore.items import Kind
from steamstore.steam.addresses import read_reference
from steamstore.storage.queries import CountryPrice

FIRST_MONTHS = 12


def compare(
    products: Annotated[
        list[str], typer.Argument(metavar="PRODUCT...", help="Ids such as 620 or sub/7, or store addresses.")
    ],
    kind: BareKind = Kind.APP,
    country: Country = None,
    as_json: AsJson = False,
    demo: Demo = False,
) -> None:
    """Compare products: prices by country, discounts, reviews since release, languages and platforms."""
    keys = [read_reference(each, kind) for each in products]
    with open_data(demo) as data:
        found = data.database.read(compare_products, data.config, keys, country)
    if as_json:
        print_json(found)
    else:
        _print(found)
        if any(each.copies_sold for each in found.items):
            note(f"Copies sold: {estimate_label(data.config)}")
    if command := found.history_command:
        note(f"Some have no review history yet. Fetch it with `{command}{' --demo' if demo else ''}`.")


def _print(found: Comparison) -> None:
    def table(heading: str, rows: list[dict[str, object]]) -> None:
        cells = (
            (each.product.key, each.product.title, *row.values())
            for each, row in zip(found.items, rows, strict=True)
        )
        print_table(("Product", "Title", *rows[0]), cells, heading)

    table("", [_reception(each) for each in found.items])
    table("Prices", [{code: _price(each.price_in(code)) for code in found.countries} for each in found.items])
    table(f"Discounts in {found.country}", [_discounts(each) for each in found.items])
    table("Platforms and languages", [_platforms_and_languages(each) for each in found.items])
    reviewed = [each for each in found.items if each.reviews_by_month]
    columns = ("Month", *(str(each.product.key) for each in reviewed))
    print_table(columns, _first_months(reviewed), "Reviews a month since release (--json has every month)")


def _reception(each: Compared) -> dict[str, object]:
    product = each.product
    return {
        "Released": product.release_date or product.release_text,
        "Reviews": product.review_count and f"{product.review_count:,}",
        "Rating": rating(product),
        "Copies sold": each.copies_sold and f"{each.copies_sold} (estimate)",
    }


def _price(price: CountryPrice | None) -> str:
    if price is None or price.price_now is None:
        return "not sold" if price else ""
    return amount(price.price_now, price.currency) + (
        f" (-{price.discount_now}%)" if price.discount_now else ""
    )


def _discounts(each: Compared) -> dict[str, object]:
    found = each.discounts
    return {
        "Sales": found and found.sales,
        "Days on sale": found and f"{found.days_on_sale:,} of {found.days_observed:,}",
        "Usual": found and percent(found.usual_percent),
        "Deepest": found and percent(found.deepest_percent),
        "Latest": found and day(found.last_sale_at),
    }


def _platforms_and_languages(each: Compared) -> dict[str, object]:
    names = [language.name for language in each.product.languages]
    # A column without a name is wrapped, where a named one would be cut.
    return {
        "Platforms": ", ".join(each.product.platforms),
        "Languages": len(names) or None,
        "": ", ".join(names),
    }


def _first_months(reviewed: list[Compared]) -> Iterator[tuple[object, ...]]:
    counts = ([f"{month.count:,}" for month in each.reviews_by_month[:FIRST_MONTHS]] for each in reviewed)
    return ((number, *row) for number, row in enumerate(zip_longest(*counts)))
