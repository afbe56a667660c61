"""Reads a list of products to watch: a Steam wishlist, loose text, or a table with a header."""

import io
import json
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from pathlib import PurePath

from sqlalchemy import Connection, select

from steamstore.catalogue.loading import load_summaries
from steamstore.catalogue.records import ProductSummary
from steamstore.catalogue.search.conditions import redirected_watches
from steamstore.config import Config
from steamstore.errors import InputError
from steamstore.items import Kind, ProductKey
from steamstore.steam.countries import country_name
from steamstore.storage.bulk import update_rows
from steamstore.storage.schema.watching import watches as watch_table
from steamstore.watching import watches, wishlists
from steamstore.watching.list_lines import Numbers, read_loose_line, survey_numbers
from steamstore.watching.list_tables import ListEntry, find_header, read_product, read_row, rows_under
from steamstore.watching.rules import Rule, RuleType

MAX_BYTES = 10 * 2**20
MAX_LINES = 100_000
MAX_PRODUCTS = 50_000
MAX_WORDS_IN_LINE = 2 * MAX_PRODUCTS
MAX_PROBLEMS = 1000

_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_WORD = re.compile(r"[^\s,;|]+")
# The lines around a Markdown code block, and the hint that Excel reads.
_NO_CONTENT = re.compile(r"^(?:```\w*|sep=.)(?=\r?$)", re.M)

# Where a part of the file is, such as "line 3", and how to read that part.
_Part = tuple[str, Callable[[], list[ListEntry]]]


@dataclass(slots=True)
class WatchFile:
    entries: list[ListEntry] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    """One for each line, or item of JSON, that could not be read, beginning with its number."""


def read_watch_file(data: bytes, country: str) -> WatchFile:
    """`country` stands for the lines that name none."""
    text = _decode(data)
    found = WatchFile()
    for place, read in (_json_items if wishlists.is_json(text) else _text_lines)(text, country):
        try:
            found.entries += read()
        except InputError as error:
            found.problems.append(f"{place}: {error}")
        if len(found.entries) > MAX_PRODUCTS:
            raise InputError(f"the file names more than {MAX_PRODUCTS:,} products")
        if len(found.problems) > MAX_PROBLEMS:
            raise InputError(f"over {MAX_PROBLEMS:,} entries cannot be read, first {found.problems[0]}")
    return found


@dataclass(frozen=True, slots=True, kw_only=True)
class Imported:
    added: int
    known: int
    """How many were on the watch list before."""
    dropped: int | None
    """None unless it was a sync."""
    countries: frozenset[str]
    on_sale: int
    unpriced: int

    def __str__(self) -> str:
        dropped = "" if self.dropped is None else f"; dropped {self.dropped:,} that left the list"
        countries = ", ".join(sorted(map(country_name, self.countries)))
        unpriced = f", {self.unpriced:,} with no price seen yet" if self.unpriced else ""
        return (
            f"Added {self.added:,} to the watch list; {self.known:,} already on it{dropped}. "
            f"Prices in {countries}: {self.on_sale:,} on sale now{unpriced}."
        )


def list_name(file_name: str) -> str:
    """What a file's list is called by default. A browser saves a second `a.json` as `a (1).json`."""
    return re.sub(r" ?\([0-9]{1,3}\)(?=(\.\w+)?$)", "", PurePath(file_name).name)


def import_entries(
    connection: Connection,
    config: Config,
    found: WatchFile,
    country: str,
    common: Rule | None,
    name: str = "",
    sync: bool = False,
) -> Imported:
    """An entry's own rule comes before `common`. With neither, a watched product keeps the rule it has.

    With `sync`, a watch ends if its product has left the last of the named lists that it came from.
    """
    entries, name = found.entries, name.strip().casefold()
    elsewhere = any(entry.country != country and not entry.rule for entry in entries)
    if common and common.type is RuleType.BELOW and elsewhere:
        raise InputError(
            f"the ceiling (--below) is a price in {country}, and the list also names other countries"
        )
    if sync and not name:
        raise InputError("to sync a list that is not a file, give it a name (--name), the same each time")
    lists = _lists_of_watches(connection)
    named = dict.fromkeys((entry.key, entry.country) for entry in entries).keys()
    wanted = [(*pair, common or Rule()) for pair in named if common or pair not in lists]
    wanted += [(key, where, rule) for key, where, rule in entries if rule]
    watches.add_watches(connection, wanted, config.clock.now())

    # What was added by hand stays so, and a list without a name counts as that.
    changed = {
        pair: lists.get(pair, set()) | {name} if name else set() for pair in named if lists.get(pair, True)
    }
    # A line that cannot be read may name a product that is still wanted.
    is_synced, left = sync and bool(entries) and not found.problems, {}
    if is_synced:
        kept = {key for key, _ in named}
        left = {
            pair: names - {name} for pair, names in lists.items() if name in names and pair[0] not in kept
        }
    dropped = [pair for pair, names in left.items() if not names]
    rows = [
        {"kind": key.kind.value, "product_id": key.id, "country": where}
        | {"imported_from": json.dumps(sorted(names)) if names else None}
        for (key, where), names in (changed | left).items()
    ]
    update_rows(connection, watch_table, rows)
    for pair in dropped:
        watches.remove_watch(connection, *pair)

    countries, leads_to = frozenset(where for _, where in named), redirected_watches(connection)
    products: list[ProductSummary] = []
    for where in countries:
        keys = {leads_to.get(key, key) for key, each in named if each == where}
        products += load_summaries(connection, config, keys, where).values()
    return Imported(
        added=len(named - lists.keys()),
        known=len(named & lists.keys()),
        dropped=len(dropped) if is_synced else None,
        countries=countries,
        on_sale=sum(bool(each.discount_now) for each in products),
        unpriced=sum(each.country is None for each in products),
    )


def _lists_of_watches(connection: Connection) -> dict[tuple[ProductKey, str], set[str]]:
    """For each watched product and country, the lists that it came from: none if it was added by hand."""
    return {
        (ProductKey(Kind(row.kind), row.product_id), row.country): set(json.loads(row.imported_from or "[]"))
        for row in connection.execute(select(watch_table))
    }


def _decode(data: bytes) -> str:
    # Scrapy takes a second to import, which the web server need not wait for at its start.
    from scrapy.http import TextResponse

    if len(data) > MAX_BYTES:
        raise InputError(f"the file is larger than {MAX_BYTES >> 20} MB")
    if data.startswith(_WORKBOOKS):
        raise InputError("the file is a workbook or an archive: save it as CSV")
    # By its byte order mark, or else as UTF-8 or Windows-1252.
    text = TextResponse("file:///", body=data).text
    if "\0" in text:
        raise InputError("the file is not text: save it as CSV or plain text, in UTF-8")
    return _NO_CONTENT.sub("", text.lstrip("\ufeff").rstrip("\x1a"))


def _json_items(text: str, country: str) -> Iterator[_Part]:
    def read(reference: str) -> list[ListEntry]:
        return [ListEntry(read_product(reference), country, None)]

    for number, reference in enumerate(wishlists.wished_for(text), 1):
        yield f"item {number}", partial(read, reference)


def _text_lines(text: str, country: str) -> Iterator[_Part]:
    lines = _split_lines(text)
    header = find_header(lines)
    numbers = Numbers.UNKNOWN if header else survey_numbers(lines)

    def read(line: str) -> list[ListEntry]:
        keys = read_loose_line(line, numbers, is_above_header=bool(header))
        return [ListEntry(key, country, None) for key in keys]

    for number, line in enumerate(lines[: header.line - 1] if header else lines, 1):
        yield f"line {number}", partial(read, line)
    if header:
        for number, cells in rows_under(lines, header):
            yield f"line {number}", partial(read_row, cells, header, country)


def _split_lines(text: str) -> list[str]:
    if text.lstrip().startswith("<") and re.search(r"(?i)<(html|!doctype)", text[:1000]):
        raise InputError("the file is a web page: save the list itself, as raw data, JSON or CSV")
    lines = list(islice(io.StringIO(text, newline=None), MAX_LINES + 1))
    if len(lines) > MAX_LINES:
        raise InputError(f"the file has more than {MAX_LINES:,} lines")
    for number, line in enumerate(lines, 1):
        # Counted before the line is read, which costs a hundred times more.
        if len(line) > MAX_WORDS_IN_LINE and any(islice(_WORD.finditer(line), MAX_WORDS_IN_LINE, None)):
            raise InputError(
                f"line {number} has over {MAX_WORDS_IN_LINE:,} words or cells, "
                f"and a file may name {MAX_PRODUCTS:,} products"
            )
    return lines
