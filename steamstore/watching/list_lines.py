"""Reads the lines of an imported watch list that has no header.

A title, a rank or a price can look like an id, so an ambiguous line is an error and never a guess.
"""

import re
from enum import Enum, auto
from itertools import islice

from steamstore.errors import InputError
from steamstore.items import Kind, ProductKey
from steamstore.steam.addresses import read_reference
from steamstore.watching.list_tables import (
    KIND_WORDS,
    SEPARATORS,
    addresses_in,
    counts_rows,
    product_in,
    read_product,
    split_cells,
)

_REMARK = re.compile(r"(?:^|\s)#(?![0-9]).*")
# 1,245,620 or 271,590. No id has eight digits yet, and "620 400" is how a shell gives two ids.
_GROUPED_NUMBER = re.compile(r"[1-9](?:[, ][0-9]{3}){1,2}|[1-9][0-9]{1,2}(?:,[0-9]| 0)[0-9]{2}")
_PRICE = re.compile(r"[0-9]+[.,][0-9]{2}")
_SAMPLED_LINES = 100
_LONGEST_ROW = 1000
_ADD_HEADER = "add a header line that names the columns, such as id,below"


class Numbers(Enum):
    """What a file as a whole shows of its numbers, which settles a line such as 620,400."""

    GROUPED = auto()
    """Some have thousands separators."""
    IDS = auto()
    """All look like ids."""
    UNKNOWN = auto()


def read_loose_line(line: str, numbers: Numbers, *, is_above_header: bool) -> list[ProductKey]:
    """The products on a line: several ids, or one among words. Words above a header are just a heading."""
    line = _without_remark(line)
    if _GROUPED_NUMBER.fullmatch(line):
        return _read_grouped_number(line, numbers)
    cells = _cells_of(line)
    named = [cell for cell in cells if product_in(cell)]
    if is_above_header and len(named) < len(cells):
        return []
    # An address is sure to be a product, where a number beside it may be a row's number or a price.
    addresses = addresses_in(cells)
    if addresses and numbers is Numbers.IDS and named == cells and _begins_with_id(cells):
        return [read_product(cell) for cell in cells]
    if addresses and (len(named) < len(cells) or any("." in address for address in addresses)):
        return [read_reference(address) for address in addresses]
    if len(cells) > 1:
        named = [cell for cell in named if not _PRICE.fullmatch(cell)]
    if len(named) > 1 and len(named) < len(cells):
        raise InputError(f"it mixes several numbers with text: {_ADD_HEADER}")
    if cells and not named:
        return [read_reference(line)]
    kind = next((KIND_WORDS[cell.lower()] for cell in cells if cell.lower() in KIND_WORDS), Kind.APP)
    return [read_product(cell, kind) for cell in named]


def survey_numbers(lines: list[str]) -> Numbers:
    """Refuses a table of ids with their ranks or prices, which line by line looks like lists of ids."""
    sampled = map(_without_remark, islice(filter(str.strip, lines), _SAMPLED_LINES))
    short = [line for line in sampled if len(line) < _LONGEST_ROW]
    _check_not_columns([_cells_of(line) for line in short if not _GROUPED_NUMBER.fullmatch(line)])
    if any(map(_is_surely_grouped, short)):
        return Numbers.GROUPED
    numbers = (cell for line in short for cell in _cells_of(line) if cell.isdecimal())
    return Numbers.IDS if all(map(_is_round_or_long, numbers)) else Numbers.UNKNOWN


def _without_remark(line: str) -> str:
    return _REMARK.sub("", line).strip()


def _check_not_columns(split: list[list[str]]) -> None:
    rows = [cells for cells in split if any(map(product_in, cells))]
    widths = set(map(len, rows))
    if len(rows) < 2 or len(widths) > 1 or widths == {1} or any(map(addresses_in, rows)):
        return
    has_several_numbers = any(all(map(str.isdecimal, row)) for row in rows)
    # 10, 20, 30 are the ids of Steam's first games, and such a row says nothing of the columns.
    telling = [row for row in rows if any(map(_is_usual_id, row)) or not all(map(_is_round_or_long, row))]
    for place, column in enumerate(map(list, zip(*telling, strict=True)), 1):
        unlike_ids = [cell for cell in column if not _is_usual_id(cell)]
        if counts_rows(column) or (has_several_numbers and 2 * len(unlike_ids) >= len(column)):
            raise InputError(
                f"column {place} ({', '.join(cell[:20] for cell in column[:3])}) may hold ranks or prices, "
                f"and not ids: {_ADD_HEADER}, or write one id a line"
            )


def _is_round_or_long(cell: str) -> bool:
    """Nearly every game's id is a multiple of ten. A DLC's need not be, but is too long for a rank."""
    key = product_in(cell)
    return key is not None and (key.id % 10 == 0 or key.id > 100_000)


def _is_usual_id(cell: str) -> bool:
    """Whether the cell looks like an id, and is too large for a percentage."""
    return _is_round_or_long(cell) and read_product(cell).id > 100


def _begins_with_id(cells: list[str]) -> bool:
    """A price does not come first."""
    return cells[0].isdecimal() and all(_is_usual_id(cell) for cell in cells if "/" not in cell)


def _cells_of(line: str) -> list[str]:
    cells = list(filter(None, split_cells(line, next((each for each in SEPARATORS if each in line), ","))))
    if len(cells) == 1 and len(words := cells[0].replace(",", " , ").split()) > 1:
        is_list = all(word.isdigit() for word in words) or not product_in(cells[0])
        return words if is_list and all(map(product_in, words)) else cells
    return cells


def _is_surely_grouped(line: str) -> bool:
    # No id begins with 0, and no list of three with an id of one digit.
    groups = re.split("[, ]", line)
    return bool(_GROUPED_NUMBER.fullmatch(line)) and (len(groups) == 3 or groups[1].startswith("0"))


def _read_grouped_number(line: str, numbers: Numbers) -> list[ProductKey]:
    groups = re.split("[, ]", line)
    if numbers is Numbers.GROUPED or _is_surely_grouped(line):
        return [read_product(line)]
    if numbers is Numbers.IDS and all(map(_is_round_or_long, groups)):
        return [read_product(group) for group in groups]
    raise InputError(f"{line!r} may be one id or two: write {''.join(groups)}, or {', '.join(groups)}")
