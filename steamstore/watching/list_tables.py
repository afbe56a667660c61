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
OTHER_STORE = re.compile(
    r"\b(?:gog|epic|ubisoft|uplay|origin|ea|battle\.?net|itch|amazon|microsoft|xbox|playstation|psn|ps[345]"
    r"|nintendo|rockstar|oculus|igdb)(?:[ .]?(?:games|store|connect|app|galaxy|com|io))*\b",
    re.I,
)

# A number as a spreadsheet shows it: 1,245,620 or 620.0, or kept as text by ="620" or '620.
_SHOWN_NUMBER = re.compile(r"""[='"]*([1-9][0-9]{0,2}(?:[\s.,'’][0-9]{3})+|[0-9]+)(?:[.,]0{1,2})?"?""")
# Not a rank such as #3, nor a spreadsheet's error such as #N/A, which stands for a lost product.
REMARK = re.compile(r"(?:^|\s)#(?![0-9]|N/A\b|[A-Z/0]+[!?]).*")
_DIGIT = re.compile("[0-9]")

HEADER_WITHIN_LINES = 30
MAX_HEADER_LENGTH = 10_000
MAX_LINES_IN_ROW = 50

# Headers are compared without case, spaces, punctuation or a remark in brackets.
_HEADERS = {
    "address": "(steam)?(store)?(page)?(url|link|address)s?|storepage",
    "app": "(steam)?appids?|steamgameids?",
    "bundle": "bundleids?",
    "sub": "(sub|package)ids?",
    "steam": "steamids?",
    "game": "gameids?",
    "id": "(product)?ids?",
    "store": "(store|shop|source|library|launcher)s?",
    "platform": "platforms?",
    "price": "(current|final|sale|original|regular|base|full)?price",
    "kind": "kind",
    "type": "type",
    "country": "country(code)?|cc",
    "below": "(price)?below|(max|target)price|target",
    "discount": "(min|target)?discount",
}
# What `watch list` prints. Elsewhere these words may mean anything.
_WATCH_LIST = {"product": "id", "in": "country", "rule": "rule"}
_PRODUCT_COLUMNS = ("address", "app", "bundle", "sub", "steam", "game", "id")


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
            header = _without_row_numbers(lines, Header(number, separator, cells, columns))
            return _without_current_discount(lines, header)
        for cell, word in zip(cells, words, strict=True):
            if OTHER_STORE.fullmatch(re.sub("(game|product|app)?ids?$", "", word)) and word.endswith("id"):
                raise InputError(f"the column {cell!r} holds another store's ids, and no column has Steam's")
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
    if REMARK.match(cells[0]) and not any(product_in(values.get(name, "")) for name in _PRODUCT_COLUMNS):
        return []
    if any(cells[len(header.cells) :]):
        raise InputError(f"it has more cells than the header: quote any that hold {header.separator!r}")
    key = _product_of_row(cells, values, header)
    country = country_code(values["country"]) if values.get("country") else country
    if values.get("rule"):
        return [ListEntry(key, country, _read_printed_rule(values["rule"], country))]
    below, discount = values.get("below"), values.get("discount")
    return [
        ListEntry(
            key, country, read_rule(country, below=below, discount=discount) if below or discount else None
        )
    ]


def _product_of_row(cells: list[str], values: dict[str, str], header: Header) -> ProductKey:
    # In an export, `app_ids` and its like hold lists of other products.
    column = next((name for name in _PRODUCT_COLUMNS if values.get(name, "")[:1] not in ("", "[")), None)
    if column == "address" and not product_in(values[column]):
        # A column of links may be to anything, such as a review.
        column = next((name for name in _PRODUCT_COLUMNS[1:-1] if product_in(values.get(name, ""))), column)
    # A column named only "id" may number the rows, so a store address in any column comes before it.
    if column in (None, "steam", "game", "id") and not values.get("kind"):
        linked = {key for address in addresses_in(cells) if (key := product_in(address))}
        if len(linked) > 1:
            raise InputError("it has the addresses of several products: name the right column url")
        if linked:
            return linked.pop()
    if column is None:
        raise InputError("it has no id or store address (an id column that counts 1, 2, 3 is not read)")
    if column != "address" and "steam" not in fold(header.cells[header.columns[column]]):
        _check_is_from_steam(values, column)
    word = values.get("kind") or values.get("type", "")
    if values.get("kind") and word.lower() not in KIND_WORDS:
        raise InputError(f"{word[:40]!r} is not a kind: write app, bundle or sub")
    return read_product(values[column], KIND_WORDS.get(word.lower()) or KINDS.get(column, Kind.APP))


def _check_is_from_steam(values: dict[str, str], column: str) -> None:
    """A library of several stores, such as Playnite's, gives each store's own number as the "game id"."""
    store = values.get("store", "")
    origin = f"{store} {values.get('platform', '')}".strip()
    if "steam" not in fold(origin) and (OTHER_STORE.search(origin) or (store and column == "game")):
        raise InputError(
            f"it is from {origin[:40]!r}, whose ids are not Steam's: if this is, name its column steam id"
        )


def _without_current_discount(lines: list[str], header: Header) -> Header:
    """A column named only "discount" is a rule in a list of watches, but today's discount in an export."""
    columns, place = header.columns, header.columns.get("discount")
    if place is None or re.search("min|target", name := fold(header.cells[place])):
        return header
    shown = [cells[place] for _, cells in rows_under(lines, header) if cells and place < len(cells)]
    has_price = "price" in columns and "below" not in columns
    is_export = _has_other_columns(header)
    if (
        re.search("current|now|today", name)
        or (is_export and any(re.fullmatch(r"-?0+([.,]0+)?\s*%?", cell) for cell in shown))
        or (has_price and any(cell.startswith(("-", "\N{MINUS SIGN}")) for cell in shown))
    ):
        del columns["discount"]
    elif has_price and any(shown):
        raise InputError(
            f"the column {header.cells[place]!r} may hold a rule or today's discount: "
            "name it min discount, or current discount"
        )
    return header


def _without_row_numbers(lines: list[str], header: Header) -> Header:
    """An `id` column that counts 1, 2, 3 beside columns of unknown meaning holds none of Steam's ids."""
    place = header.columns.get("id")
    if place is not None and "kind" not in header.columns and _has_other_columns(header):
        first = islice(rows_under(lines, header), 3)
        if counts_rows([cells[place] for _, cells in first if cells and place < len(cells)]):
            del header.columns["id"]
    return header


def _has_other_columns(header: Header) -> bool:
    """Whether some column is no part of a watch, as in an export."""
    return len(header.cells) > len(header.columns.keys() - {"store", "platform", "price"})


def _read_printed_rule(text: str, country: str) -> Rule:
    if text.endswith(" or less"):
        return read_rule(country, below=text.removesuffix(" or less"))
    return Rule() if "lowest" in text else read_rule(country, discount=text.removesuffix(" off or more"))
