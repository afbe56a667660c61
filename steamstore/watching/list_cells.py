"""The cells of a line in an imported list, and the product in a cell."""

import csv
import re
from contextlib import suppress

from steamstore.errors import InputError
from steamstore.items import Kind, ProductKey
from steamstore.steam.addresses import KINDS, read_reference
from steamstore.storage.queries import TYPES

SEPARATORS = "\t;|,"
KIND_WORDS = {**dict.fromkeys(TYPES, Kind.APP), **KINDS, "package": Kind.SUB}

# A number as a spreadsheet shows it: 1,245,620 or 620.0, or kept as text by ="620" or '620.
_SHOWN_NUMBER = re.compile(r"""[='"]*([1-9][0-9]{0,2}(?:[\s.,'’][0-9]{3})+|[0-9]+)(?:[.,]0{1,2})?"?""")
_DIGIT = re.compile("[0-9]")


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
