"""Reads an imported watch list that is a table: finds its header, then reads its rows and cells."""

import csv
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from steamstore.catalogue.search import TYPES
from steamstore.errors import InputError
from steamstore.items import Kind, ProductKey
from steamstore.steam.addresses import KINDS, read_reference
from steamstore.steam.countries import country_code
from steamstore.text import fold
from steamstore.watching.rules import Rule, read_rule

SEPARATORS = "\t;|,"
KIND_WORDS = {**dict.fromkeys(TYPES, Kind.APP), **KINDS, "package": Kind.SUB}

# A number as a spreadsheet shows it: 1,245,620 or 620.0, or kept as text by ="620" or '620.
_SHOWN_NUMBER = re.compile(r"""[='"]*([1-9][0-9]{0,2}(?:[\s.,'’][0-9]{3})+|[0-9]+)(?:[.,]0{1,2})?"?""")
_DIGIT = re.compile("[0-9]")

HEADER_WITHIN_LINES = 30
MAX_HEADER_LENGTH = 10_000
MAX_LINES_IN_ROW = 50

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


def split_cells(line: str, separator: str) -> list[str]:
    try:
        return [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True))]
    except csv.Error:
        raise InputError("it is too long") from None


def read_product(cell: str, kind: Kind = Kind.APP) -> ProductKey:
    number = _SHOWN_NUMBER.fullmatch(cell[:40])
    return read_reference(re.sub("[^0-9]", "", number[1]) if number else cell, kind)


def product_in(cell: str) -> ProductKey | None:
    if _DIGIT.search(cell):
        with suppress(InputError):
            return read_product(cell)
    return None


def counts_rows(column: list[str]) -> bool:
    """Whether a column begins 1, 2, 3, as no list of Steam's ids does."""
    return [cell.rstrip(".)") for cell in column[:3]] in (["1", "2"], ["1", "2", "3"])


def addresses_in(cells: list[str]) -> list[str]:
    """The web addresses, and references such as sub/7, among the words of the cells."""
    words = (word for cell in cells if "/" in cell for word in cell.replace("](", " ").split())
    bare = (word.strip("()[],;.") for word in words if "/" in word)
    return [word for word in bare if "//" in word or product_in(word)]


class ListEntry(NamedTuple):
    key: ProductKey
    country: str
    rule: Rule | None
    """None where the line gives none."""


class Header(NamedTuple):
    line: int
    separator: str
    cells: list[str]
    columns: dict[str, int]


def find_header(lines: list[str]) -> Header | None:
    for number, line in enumerate(lines[:HEADER_WITHIN_LINES], 1):
        if len(line) > MAX_HEADER_LENGTH or "//" in line:
            continue
        # A header with one column has no separator of its own, and may stand over any of them.
        separator = max(reversed(SEPARATORS), key=line.count)
        cells = split_cells(line, separator)
        words = [re.sub(r"\([^()]*\)|[\W_]", "", fold(cell)) for cell in cells]
        columns = {
            name: place
            for place, word in reversed(list(enumerate(words)))
            for name, pattern in _HEADERS.items()
            if re.fullmatch(pattern, word)
        }
        if _WATCH_LIST.keys() <= set(words):
            columns = {name: words.index(word) for word, name in _WATCH_LIST.items()}
        if columns.keys() & _PRODUCT_COLUMNS and not any(map(product_in, cells)):
            return _without_row_numbers(lines, Header(number, separator, cells, columns))
    return None


def rows_under(lines: list[str], header: Header) -> Iterator[tuple[int, list[str] | None]]:
    """Each row's first line and its cells, or None for a row whose quotes do not close."""
    start = header.line
    while start < len(lines):
        # Only so many lines may belong to one row, so that a stray quote cannot swallow the rest.
        following = (lines[place] for place in range(start, min(start + MAX_LINES_IN_ROW, len(lines))))
        reader = csv.reader(following, delimiter=header.separator, skipinitialspace=True, strict=True)
        try:
            cells: list[str] | None = [cell.strip() for cell in next(reader)]
            length = reader.line_num
        except csv.Error:
            cells, length = None, 1
            if lines[start].count('"') % 2 == 0:
                with suppress(InputError):
                    cells = split_cells(lines[start], header.separator)
        if cells is None or ("".join(cells).strip("-=:`") and cells != header.cells):
            yield start + 1, cells
        start += length


def read_row(cells: list[str] | None, header: Header, country: str) -> list[ListEntry]:
    if cells is None:
        raise InputError("a quotation mark is not closed")
    values = {name: cells[place] for name, place in header.columns.items() if place < len(cells)}
    if cells[0].startswith("#") and not any(product_in(values.get(name, "")) for name in _PRODUCT_COLUMNS):
        return []
    if any(cells[len(header.cells) :]):
        raise InputError(f"it has more cells than the header: quote any that hold {header.separator!r}")
    key = _product_of_row(cells, values)
    country = country_code(values["country"]) if values.get("country") else country
    if values.get("rule"):
        return [ListEntry(key, country, _read_printed_rule(values["rule"], country))]
    below, discount = values.get("below"), values.get("discount")
    return [
        ListEntry(
            key, country, read_rule(country, below=below, discount=discount) if below or discount else None
        )
    ]


def _product_of_row(cells: list[str], values: dict[str, str]) -> ProductKey:
    # In an export, `app_ids` and its like hold lists of other products.
    column = next((name for name in _PRODUCT_COLUMNS if values.get(name, "")[:1] not in ("", "[")), None)
    if column == "address" and not product_in(values[column]):
        # A column of links may be to anything, such as a review.
        column = next((name for name in _PRODUCT_COLUMNS[1:-1] if product_in(values.get(name, ""))), column)
    # A column named only "id" may number the rows, so a store address in any column comes before it.
    if column in (None, "id") and not values.get("kind"):
        linked = {key for address in addresses_in(cells) if (key := product_in(address))}
        if len(linked) > 1:
            raise InputError("it has the addresses of several products: name the right column url")
        if linked:
            return linked.pop()
    if column is None:
        raise InputError("it has no id or store address (an id column that counts 1, 2, 3 is not read)")
    word = values.get("kind") or values.get("type", "")
    if values.get("kind") and word.lower() not in KIND_WORDS:
        raise InputError(f"{word[:40]!r} is not a kind: write app, bundle or sub")
    return read_product(values[column], KIND_WORDS.get(word.lower()) or KINDS.get(column, Kind.APP))


def _without_row_numbers(lines: list[str], header: Header) -> Header:
    """An `id` column that counts 1, 2, 3 beside columns of unknown meaning holds none of Steam's ids."""
    place = header.columns.get("id")
    if place is not None and "kind" not in header.columns and len(header.cells) > len(header.columns):
        first = islice(rows_under(lines, header), 3)
        if counts_rows([cells[place] for _, cells in first if cells and place < len(cells)]):
            del header.columns["id"]
    return header


def _read_printed_rule(text: str, country: str) -> Rule:
    if text.endswith(" or less"):
        return read_rule(country, below=text.removesuffix(" or less"))
    return Rule() if text == str(Rule()) else read_rule(country, discount=text.removesuffix(" off or more"))
