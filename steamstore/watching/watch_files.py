"""Reads a list of products to watch: ids or store addresses, as loose text or as a table with a header."""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple

from scrapy.http import TextResponse

from steamstore.errors import InputError
from steamstore.items import Kind, ProductKey
from steamstore.steam.addresses import KINDS, read_reference
from steamstore.steam.countries import country_code
from steamstore.storage.queries import TYPES
from steamstore.storage.watches import Rule, read_rule
from steamstore.text import fold

MAX_BYTES = 10 * 2**20
MAX_LINES = 100_000
MAX_PRODUCTS = 50_000
HEADER_WITHIN_LINES = 30

_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_SEPARATORS = "\t;|,"
_KIND_WORDS = {**dict.fromkeys(TYPES, Kind.APP), **KINDS, "package": Kind.SUB}
# Headers are compared without case, spaces, punctuation or a remark in brackets.
_HEADERS = {
    "address": "(steam)?(store)?(page)?(url|link|address)s?|storepage",
    "app": "(steam)?(app|game)ids?",
    "bundle": "bundleids?",
    "sub": "(sub|package)ids?",
    "id": "(steam|product)?ids?",
    "kind": "kind",
    "type": "type",
    "country": "country(code)?|cc",
    "below": "(price)?below|(max|target)price|target",
    "discount": "(min|target)?discount",
}
# What `watch list` prints. Elsewhere these words may mean anything.
_WATCH_LIST = {"product": "id", "in": "country", "rule": "rule"}
_PRODUCT_COLUMNS = ("address", "app", "bundle", "sub", "id")
# A number as a spreadsheet shows it: 1,245,620 or 620.0, or kept as text by ="620" or '620.
_SHOWN_NUMBER = re.compile(r"""[='"]*([1-9][0-9]{0,2}(?:[\s.,'’][0-9]{3})+|[0-9]+)(?:[.,]0{1,2})?"?""")
_REMARK = re.compile(r"(?:^|\s)#(?![0-9]).*")


class Entry(NamedTuple):
    key: ProductKey
    country: str
    rule: Rule | None
    """None where the line gives none."""


@dataclass(slots=True)
class WatchFile:
    entries: list[Entry] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    """One for each line that could not be read, beginning with its number."""


class _Header(NamedTuple):
    line: int
    separator: str
    cells: list[str]
    columns: dict[str, int]


def read_watch_file(data: bytes, country: str) -> WatchFile:
    """`country` stands for the lines that name none."""
    lines = _lines(data)
    header = next(_headers(lines), None)
    found = WatchFile()
    for number, line in enumerate(lines[: header.line - 1] if header else lines, 1):
        try:
            keys = _read_loose_line(line, is_above_header=header is not None)
            found.entries += [Entry(key, country, None) for key in keys]
        except InputError as error:
            found.problems.append(f"line {number}: {error}")
    for number, cells in _rows(lines, header) if header else ():
        try:
            found.entries += _read_row(cells, header, country) if header else []
        except InputError as error:
            found.problems.append(f"line {number}: {error}")
    if len(found.entries) > MAX_PRODUCTS:
        raise InputError(f"the file names more than {MAX_PRODUCTS:,} products")
    return found


def _lines(data: bytes) -> list[str]:
    if len(data) > MAX_BYTES:
        raise InputError(f"the file is larger than {MAX_BYTES >> 20} MB")
    if data.startswith(_WORKBOOKS):
        raise InputError("the file is a workbook or an archive: save it as CSV")
    # By its byte order mark, or else as UTF-8 or Windows-1252.
    text = TextResponse("file:///", body=data).text
    if "\0" in text:
        raise InputError("the file is not text: save it as CSV or plain text, in UTF-8")
    lines = list(islice(io.StringIO(text.lstrip("\ufeff").rstrip("\x1a"), newline=None), MAX_LINES + 1))
    if len(lines) > MAX_LINES:
        raise InputError(f"the file has more than {MAX_LINES:,} lines")
    return lines


def _split(line: str, separator: str) -> list[str]:
    try:
        return [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True))]
    except csv.Error:
        raise InputError("it is too long") from None


def _headers(lines: list[str]) -> Iterator[_Header]:
    for number, line in enumerate(lines[:HEADER_WITHIN_LINES], 1):
        if len(line) > 10_000 or "//" in line:
            continue
        # A header with one column has no separator of its own, and may stand over any of them.
        separator = max(reversed(_SEPARATORS), key=line.count)
        cells = _split(line, separator)
        words = [re.sub(r"\([^()]*\)|[\W_]", "", fold(cell)) for cell in cells]
        columns = {
            name: place
            for place, word in reversed(list(enumerate(words)))
            for name, pattern in _HEADERS.items()
            if re.fullmatch(pattern, word)
        }
        if _WATCH_LIST.keys() <= set(words):
            columns = {name: words.index(word) for word, name in _WATCH_LIST.items()}
        if columns.keys() & _PRODUCT_COLUMNS and not any(map(_product, cells)):
            yield _Header(number, separator, cells, columns)


def _rows(lines: list[str], header: _Header) -> Iterator[tuple[int, list[str] | None]]:
    """Each row's first line and its cells, or None for a row whose quotes do not close."""
    start = header.line
    while start < len(lines):
        # Only so many lines may belong to one row, so that a stray quote cannot swallow the rest.
        following = (lines[place] for place in range(start, min(start + 50, len(lines))))
        reader = csv.reader(following, delimiter=header.separator, skipinitialspace=True, strict=True)
        try:
            cells: list[str] | None = [cell.strip() for cell in next(reader)]
            length = reader.line_num
        except csv.Error:
            cells, length = None, 1
            if lines[start].count('"') % 2 == 0:
                with suppress(InputError):
                    cells = _split(lines[start], header.separator)
        if cells is None or ("".join(cells).strip("-=:`") and cells != header.cells):
            yield start + 1, cells
        start += length


def _read_row(cells: list[str] | None, header: _Header, country: str) -> list[Entry]:
    if cells is None:
        raise InputError("a quotation mark is not closed")
    values = {name: cells[place] for name, place in header.columns.items() if place < len(cells)}
    if cells[0].startswith("#") and not any(_product(values.get(name, "")) for name in _PRODUCT_COLUMNS):
        return []
    if any(cells[len(header.cells) :]):
        raise InputError(f"it has more cells than the header: quote any that hold {header.separator!r}")
    # In an export, `app_ids` and its like hold lists of other products.
    column = next((name for name in _PRODUCT_COLUMNS if values.get(name, "")[:1] not in ("", "[")), None)
    if column is None:
        raise InputError("it has no id or store address")
    word = values.get("kind") or values.get("type", "")
    if values.get("kind") and word.lower() not in _KIND_WORDS:
        raise InputError(f"{word[:40]!r} is not a kind: write app, bundle or sub")
    key = _read_product(values[column], _KIND_WORDS.get(word.lower()) or KINDS.get(column, Kind.APP))
    country = country_code(values["country"]) if values.get("country") else country
    if values.get("rule"):
        return [Entry(key, country, _read_printed_rule(values["rule"], country))]
    below, discount = values.get("below"), values.get("discount")
    return [
        Entry(key, country, read_rule(country, below=below, discount=discount) if below or discount else None)
    ]


def _read_printed_rule(text: str, country: str) -> Rule:
    if text.endswith(" or less"):
        return read_rule(country, below=text.removesuffix(" or less"))
    return Rule() if text == str(Rule()) else read_rule(country, discount=text.removesuffix(" off or more"))


def _read_product(cell: str, kind: Kind = Kind.APP) -> ProductKey:
    number = _SHOWN_NUMBER.fullmatch(cell[:40])
    return read_reference(re.sub("[^0-9]", "", number[1]) if number else cell, kind)


def _product(cell: str) -> ProductKey | None:
    with suppress(InputError):
        return _read_product(cell)
    return None


def _read_loose_line(line: str, *, is_above_header: bool) -> list[ProductKey]:
    """Several products, or one among other words. A title may be a number, so doubt is an error."""
    line = _REMARK.sub("", line).strip()
    cells = list(filter(None, _split(line, next((each for each in _SEPARATORS if each in line), ","))))
    if len(cells) == 1 and len(words := cells[0].replace(",", " , ").split()) > 1:
        is_list = all(word.isdigit() for word in words) or not _product(cells[0])
        cells = words if is_list and all(map(_product, words)) else cells
    keys = [key for cell in cells if (key := _product(cell))]
    if len(keys) == len(cells):
        return keys
    if is_above_header:
        return []
    words = [word.strip("()[],;.") for cell in cells for word in cell.replace("](", " ").split()]
    if addresses := [word for word in words if "/" in word and ("//" in word or _product(word))]:
        return [read_reference(address) for address in addresses]
    if len(keys) > 1:
        raise InputError("it mixes several numbers with text: add a header line that names the id column")
    if not keys:
        return [read_reference(line)]
    kind = next((_KIND_WORDS[cell.lower()] for cell in cells if cell.lower() in _KIND_WORDS), Kind.APP)
    return [_read_product(cell, kind) for cell in cells if _product(cell)]
