"""Reads past prices a row at a time: an `export --history`, or a plain table. It never guesses."""

import io
import json
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from enum import StrEnum
from functools import lru_cache, partial
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

from steamstore.errors import InputError
from steamstore.items import Kind
from steamstore.money import MAX_AMOUNT, format_money, read_money
from steamstore.steam.addresses import KINDS
from steamstore.steam.countries import COUNTRIES, currencies_of, currency_of
from steamstore.text import cause, fold
from steamstore.watching import list_tables
from steamstore.watching.list_tables import Header

ROWS_PER_READ = 5000
MAX_LINE_LENGTH = 100_000
STEAM_OPENED = datetime(2003, 9, 12)

# Compared as the headers of a watch list are. Those of the product and the country are the same too.
_PLAIN_COLUMNS = {
    "date": "(price)?(date|day|time|datetime|timestamp|when|validfrom)(utc)?",
    "price": "(final|sale|current|discounte?d?)?price|final|amount",
    "regular": "(regular|original|initial|base|full|list|normal)(price)?",
    "currency": "currency(code)?",
}
_EXPORT_COLUMNS = {"date": "validfrom", "price": "final", "regular": "regular", "currency": "currency"}
_EXPORT_COLUMNS |= {
    name: name.replace("_", "") for name in ("sale_ends_at", "is_free_to_keep", "offer_kind", "offer_id")
}
_NO_HEADER = "no header names the columns: begin the file with a line such as id,date,country,price"
_CURRENCIES = frozenset(chain.from_iterable(map(currencies_of, COUNTRIES)))
_NUMERIC_DAY = re.compile(r"([0-9]{1,4})([-/.]) ?([0-9]{1,2})\2 ?([0-9]{1,4})(?:[T, ]+(.+))?")
_WORDED_DAYS = ("%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y")
_ONE_GROUP = re.compile(r"[^0-9]*[0-9]{1,3}[.,][0-9]{3}[^0-9]*")


class DateOrder(StrEnum):
    DMY = "dmy"
    MDY = "mdy"


class PastPrice(NamedTuple):
    kind: str
    product_id: int
    country: str
    valid_from: datetime
    currency: str
    regular: int | None
    """None if the file does not say."""
    final: int | None
    offer_kind: str | None = None
    offer_id: int | None = None
    sale_ends_at: datetime | None = None
    is_free_to_keep: bool = False
    may_be_hundredths: bool = False
    """The price was typed as bare digits, such as 1999."""


class _Layout(NamedTuple):
    header: Header
    columns: dict[str, int]
    is_export: bool
    currency: str | None
    """The one that the header names, as in "Price (EUR)"."""


# Where a row is, such as "line 3", and how to read it.
_Part = tuple[str, Callable[[], PastPrice | None]]


@dataclass(frozen=True)
class HistoryReader:
    now: datetime
    country: str | None = None
    """For the rows that name none."""
    date_order: DateOrder | None = None

    def read(self, file: Path) -> Iterator[tuple[str, PastPrice | InputError]]:
        """Each row's place, with its price or the reason to refuse it. A fault of the file is raised."""
        try:
            with io.BufferedReader(io.FileIO(file), 2**16) as data:
                is_parquet = data.peek().startswith(b"PAR1")
                for place, read in (self._parquet_rows if is_parquet else self._text_rows)(data):
                    try:
                        if price := read():
                            yield place, price
                    except InputError as error:
                        yield place, error
        except OSError as error:
            raise InputError(f"cannot read {file}: {error.strerror or cause(error)}") from None

    def _parquet_rows(self, data: Any) -> Iterator[_Part]:
        import pyarrow as pa
        import pyarrow.parquet as pq

        try:
            table = pq.ParquetFile(data, buffer_size=2**16, pre_buffer=False)
            layout = self._layout_of_names(tuple(table.schema_arrow.names))
            batches = table.iter_batches(ROWS_PER_READ, use_threads=False)
            for number, record in enumerate(chain.from_iterable(each.to_pylist() for each in batches), 1):
                yield f"row {number}", partial(self._price, layout, _cells_of(record))
        except InputError:
            raise
        except (pa.ArrowException, ValueError, OverflowError) as error:
            raise InputError(f"the Parquet file cannot be read: {cause(error)}") from None

    def _text_rows(self, data: Any) -> Iterator[_Part]:
        lines = _decoded_lines(data)
        head = list(islice(lines, ROWS_PER_READ))
        if next(filter(str.strip, head), "").lstrip().startswith("{"):
            for number, line in enumerate(chain(head, lines), 1):
                if line.strip():
                    yield f"line {number}", partial(self._json_price, line)
            return
        layout = self._layout(head)
        header, before = layout.header, 0
        while head:
            # A quoted cell may hold line breaks, and must not be cut in two.
            for _ in range(list_tables.MAX_LINES_IN_ROW):
                if "".join(head).count('"') % 2 == 0:
                    break
                head += islice(lines, 1)
            for number, cells in list_tables.rows_under(head, header):
                yield f"line {before + number}", partial(self._price, layout, cells)
            header, before = header._replace(line=0), before + len(head)
            head = list(islice(lines, ROWS_PER_READ))

    def _json_price(self, line: str) -> PastPrice | None:
        try:
            record = json.loads(line)
        except (ValueError, RecursionError):
            record = None
        if not isinstance(record, dict):
            raise InputError("it is not one JSON object")
        return self._price(self._layout_of_names(tuple(record)), _cells_of(record))

    @lru_cache(16)  # noqa: B019
    def _layout_of_names(self, names: tuple[str, ...]) -> _Layout:
        return self._layout(["\t".join(re.sub(r'[\s",;|]', " ", name) for name in names)])

    def _layout(self, lines: list[str]) -> _Layout:
        # A column of discounts is no rule here, as it may be in a watch list.
        header = list_tables.find_header([re.sub("(?i)discount", "off", line) for line in lines[:100]])
        if not header:
            raise InputError(_NO_HEADER)
        cells = list_tables.split_cells(lines[header.line - 1], header.separator)
        header.columns.pop("below", None)
        words = [_header_word(cell) for cell in cells]
        is_export = {"productid", "validfrom", "final"} <= set(words)
        columns = {}
        for name, pattern in (_EXPORT_COLUMNS if is_export else _PLAIN_COLUMNS).items():
            places = [place for place, word in enumerate(words) if re.fullmatch(pattern, word)]
            if len(places) > 1:
                rivals = " and ".join(repr(cells[place]) for place in places)
                raise InputError(f"the columns {rivals} may each be the {name}: remove or rename one")
            if places:
                columns[name] = places[0]
            elif name in ("date", "price"):
                raise InputError(f"no column is named {name}: a table needs id, date, country and price")
        if "country" not in header.columns and not self.country:
            raise InputError("no column is named country: add one, or give --country")
        amounts = " ".join(cells[columns[name]] for name in ("price", "regular") if name in columns)
        if re.search("(?i)cent|pence|hundredth|minor", amounts):
            raise InputError("write prices as the store shows them, such as 9.99, and not in hundredths")
        named = _CURRENCIES.intersection(re.findall("[A-Z]+", amounts.upper()))
        named |= {
            code for sign, code in {"€": "EUR", "£": "GBP", "$": "USD"}.items() if f"({sign})" in amounts
        }
        if len(named) > 1:
            raise InputError(f"the header names several currencies: {', '.join(sorted(named))}")
        return _Layout(header._replace(cells=cells), columns, is_export, min(named, default=None))

    def _price(self, layout: _Layout, cells: list[str] | None) -> PastPrice | None:
        entries = list_tables.read_row(cells, layout.header, self.country or "")
        if not (entries and cells):
            return None
        key, country, _ = entries[0]
        if not country:
            raise InputError("it names no country")
        if len(cells) <= max(layout.columns.values()) and (
            layout.is_export or len(cells) <= layout.columns["price"]
        ):
            raise InputError("it has fewer cells than the header")
        values = {name: cells[place] for name, place in layout.columns.items() if place < len(cells)}
        moment = _read_moment(values.get("date", ""), self.date_order)
        if moment > self.now:
            raise InputError(f"{moment:%Y-%m-%d %H:%M} UTC is in the future")
        currency = _currency(values.get("currency", "").upper() or layout.currency, country, values["price"])
        read = _read_hundredths if layout.is_export else partial(_read_amount, currency=currency)
        final, regular = (read(values[name]) if values.get(name) else None for name in ("price", "regular"))
        if final is None and (regular is not None or not layout.is_export):
            raise InputError("it has no price")
        if final is not None and regular is not None and regular < final:
            raise InputError("its price is above its regular price")
        price = PastPrice(key.kind.value, key.id, country, moment, currency, regular, final)
        if not layout.is_export:
            return price._replace(may_be_hundredths=values["price"].isdecimal())
        end, offer_id = values.get("sale_ends_at"), values.get("offer_id")
        offer = offer_id and list_tables.read_product(
            offer_id, KINDS.get(values.get("offer_kind", ""), Kind.SUB)
        )
        return price._replace(
            offer_kind=offer.kind.value if offer else None,
            offer_id=offer.id if offer else None,
            sale_ends_at=_read_moment(end, self.date_order) if end else None,
            is_free_to_keep=values.get("is_free_to_keep", "").lower() in ("true", "1"),
        )


def _decoded_lines(data: io.BufferedReader) -> Iterator[str]:
    head = data.peek()
    if head.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"\x1f\x8b")):
        raise InputError("the file is a workbook or an archive: unpack it, or save it as CSV")
    encoding = "utf-8"
    if not head.isascii():
        from scrapy.http import TextResponse

        # By its byte order mark, or else as UTF-8 or Windows-1252.
        encoding = TextResponse("file:///", body=head.rpartition(b"\n")[0] or head).encoding
    with io.TextIOWrapper(data, encoding, "replace") as text:
        for number, line in enumerate(iter(partial(text.readline, MAX_LINE_LENGTH), ""), 1):
            if len(line) == MAX_LINE_LENGTH:
                raise InputError(f"line {number} is too long: give CSV, JSON Lines or Parquet")
            yield line.strip("\ufeff\x1a")


def _cells_of(record: dict[str, Any]) -> list[str]:
    return ["" if value is None else str(value).strip() for value in record.values()]


def _header_word(cell: str) -> str:
    words = re.split(r"[\W_]+", re.sub(r"\([^()]*\)", "", fold(cell)))
    return "".join(word for word in words if word.upper() not in _CURRENCIES)


def _currency(stated: str | None, country: str, price: str) -> str:
    known = currencies_of(country)
    stated = stated or next((code for code in known if code in price.upper()), None)
    if stated and stated not in known:
        raise InputError(
            f"{stated[:20]!r} is not the currency of {country}, which pays in {currency_of(country)}"
        )
    if not stated and len(known) > 1 and price.strip("0.,"):
        raise InputError(
            f"a price in {country} may be in {' or '.join(sorted(known))}: add a currency column"
        )
    return stated or currency_of(country)


def _read_hundredths(text: str) -> int:
    # pandas writes 999.0 in a column that has gaps.
    if not (match := re.fullmatch(r"([0-9]{1,14})(?:\.0)?", text)) or int(match[1]) > MAX_AMOUNT:
        raise InputError(f"{text[:40]!r} is not a count of hundredths, such as 999, as an export has")
    return int(match[1])


@lru_cache(4096)
def _read_amount(text: str, currency: str) -> int:
    if text.lower() == "free":
        return 0
    # A table may come from any country's spreadsheet, so the currency does not say which mark is the point.
    has_fractions = "00" in format_money(100, currency)
    if has_fractions and _ONE_GROUP.fullmatch(text):
        raise InputError(f"{text[:40]!r} could be two prices: write it with two decimals")
    return read_money(text, currency)


@lru_cache(4096)
def _read_moment(text: str, order: DateOrder | None) -> datetime:
    """In UTC, which a time with no zone is taken to be."""
    try:
        moment = _parse_moment(" ".join(text[:60].upper().removesuffix("UTC").split()), order)
        moment = moment.astimezone(UTC) if moment.tzinfo else moment
    except InputError:
        raise
    except (ValueError, OverflowError):
        raise InputError(f"{text[:40]!r} is not a date: write one such as 2025-03-31") from None
    if (moment := moment.replace(tzinfo=None, microsecond=0)) < STEAM_OPENED:
        raise InputError(f"{text[:40]!r} is before Steam opened")
    return moment


def _parse_moment(text: str, order: DateOrder | None) -> datetime:
    if re.fullmatch("[0-9]{10}", text):
        return datetime.fromtimestamp(int(text), UTC)
    if not (match := _NUMERIC_DAY.fullmatch(text)):
        for form in _WORDED_DAYS:
            with suppress(ValueError):
                return datetime.strptime(re.sub("[-,. ]+", " ", text), form)  # noqa: DTZ007
        raise ValueError
    first, mark, second, last, time = match.groups()
    if len(first) == 4:
        year, month, day = int(first), int(second), int(last)
    elif len(last) == 4 or (order and len(last) == 2):
        year, month, day = int(last if len(last) == 4 else f"20{last}"), int(second), int(first)
        if order is DateOrder.MDY or (not order and mark != "." and month > 12):
            day, month = month, day
        elif not order and mark != "." and day <= 12 and day != month:
            raise InputError(f"{text!r} could be two dates: give --date-order dmy or mdy")
    else:
        raise InputError(f"{text!r} could be several dates: write the year in full, or give --date-order")
    if time and time.endswith(("AM", "PM")):
        form = "%I:%M:%S%p" if time.count(":") == 2 else "%I:%M%p"
        time = datetime.strptime(time.replace(" ", ""), form).time().isoformat()  # noqa: DTZ007
    time = re.sub("^(?=[0-9]:)", "0", (time or "00:00").replace(" ", ""))
    return datetime.fromisoformat(f"{year:04}-{month:02}-{day:02}T{time}")
