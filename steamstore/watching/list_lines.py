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
    OTHER_STORE,
    REMARK,
    SEPARATORS,
    addresses_in,
    counts_rows,
    product_in,
    read_product,
    split_cells,
)

_GROUP = r"[, \xa0\u2009\u202f][0-9]{3}"
# 1,245,620 or 271 590. No id has eight digits yet.
_GROUPED_NUMBER = re.compile(f"[1-9](?:{_GROUP}){{1,2}}|[1-9][0-9]{{1,2}}{_GROUP}")
_PRICE = re.compile(r"[0-9]+[.,][0-9]{2}")
_SAMPLED_LINES = 100
_LONGEST_ROW = 1000
_ADD_HEADER = "add a header line that names the columns, such as id,below"


class Numbers(Enum):
    """What a file as a whole shows of its numbers, which settles a line such as 620,400."""

    GROUPED = auto()
    """Some have thousands separators."""
    BESIDE_ADDRESSES = auto()
    """They fill a column beside one of addresses, and so are ranks or prices."""
    UNKNOWN = auto()


def read_loose_line(line: str, numbers: Numbers, *, is_above_header: bool) -> list[ProductKey]:
    """The products on a line: several ids, or one among words. Words above a header are just a heading."""
    line = _without_remark(line)
    if _GROUPED_NUMBER.fullmatch(number := line.strip(",;")):
        return _read_grouped_number(number, numbers)
    cells = _cells_of(line)
    named = [cell for cell in cells if product_in(cell)]
    if is_above_header and len(named) < len(cells):
        return []
    addresses = addresses_in(cells)
    is_list = named == cells and numbers is not Numbers.BESIDE_ADDRESSES
    if addresses and not is_list:
        return [read_reference(address) for address in addresses]
    if any("." in address for address in addresses):
        return _read_web_addresses(addresses, cells)
    _check_no_grouped_number(line, cells)
    if named and (store := next(filter(OTHER_STORE.fullmatch, cells), None)):
        raise InputError(f"it names {store}, whose ids are not Steam's: {_ADD_HEADER}")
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
    split = (_cells_of(line) for line in short if not _GROUPED_NUMBER.fullmatch(line))
    rows = [cells for cells in split if len(cells) > 1 and any(map(product_in, cells))]
    if len(rows) > 1 and all(addresses_in(row) and any(map(str.isdecimal, row)) for row in rows):
        return Numbers.BESIDE_ADDRESSES
    _check_not_columns([row for row in rows if not addresses_in(row)])
    return Numbers.GROUPED if any(map(_is_surely_grouped, short)) else Numbers.UNKNOWN


def _without_remark(line: str) -> str:
    return REMARK.sub("", line).strip()


def _check_not_columns(rows: list[list[str]]) -> None:
    if len(rows) < 2 or len(set(map(len, rows))) > 1:
        return
    columns = list(map(list, zip(*rows, strict=True)))
    doubtful = [place for place, column in enumerate(columns) if counts_rows(column)]
    if doubtful or any(all(map(str.isdecimal, row)) for row in rows):
        place = doubtful[0] if doubtful else 1
        shown = ", ".join(cell[:20] for cell in columns[place][:3])
        raise InputError(
            f"column {place + 1} ({shown}) may hold ranks or prices, and cannot be read as ids: "
            f"{_ADD_HEADER}, or write one id a line"
        )


def _read_web_addresses(addresses: list[str], cells: list[str]) -> list[ProductKey]:
    """An address is sure to be a product, where a number beside it may be another, a rank or a price."""
    keys = [read_reference(address) for address in addresses]
    ids = {key.id for key in keys}
    for cell in filter(str.isdecimal, cells):
        if read_product(cell).id not in ids:
            raise InputError(f"{cell} may be an id, a rank or a price: write app/{cell}, or remove it")
    return keys


def _check_no_grouped_number(line: str, cells: list[str]) -> None:
    """Refuses a list, such as 620, 271,590, in which one id may have been split in two."""
    if re.fullmatch("[0-9, ]+", line):
        for part in re.split(", +", line) + re.split(",? +", line) + cells:
            if _GROUPED_NUMBER.fullmatch(part):
                raise _one_id_or_two(part)
    if len(cells) > 1 and (tail := next(filter(re.compile("0[0-9]{2}").fullmatch, cells), None)):
        raise InputError(f"{tail} may be the end of a longer id: write ids without thousands separators")


def _cells_of(line: str) -> list[str]:
    cells = list(filter(None, split_cells(line, next((each for each in SEPARATORS if each in line), ","))))
    if len(cells) == 1 and len(words := cells[0].replace(",", " , ").split()) > 1:
        is_list = all(word.isdigit() for word in words) or not product_in(cells[0])
        return words if is_list and all(map(product_in, words)) else cells
    return cells


def _groups_of(number: str) -> list[str]:
    return re.split(r"[,\s]", number)


def _is_surely_grouped(line: str) -> bool:
    # No id begins with 0, no list of three with an id of one digit, and no list has no-break spaces.
    groups = _groups_of(line)
    return bool(_GROUPED_NUMBER.fullmatch(line)) and (
        len(groups) == 3 or groups[1].startswith("0") or not line.isascii()
    )


def _read_grouped_number(line: str, numbers: Numbers) -> list[ProductKey]:
    if numbers is Numbers.GROUPED or _is_surely_grouped(line):
        return [read_product(line)]
    raise _one_id_or_two(line)


def _one_id_or_two(number: str) -> InputError:
    groups = _groups_of(number)
    return InputError(f"{number!r} may be one id or two: write {''.join(groups)}, or {', '.join(groups)}")
