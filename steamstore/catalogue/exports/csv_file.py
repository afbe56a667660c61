"""CSV that Excel opens as it is: UTF-8 with its mark, CRLF, and no cell that could run as a formula."""

import csv
import io
import re
from codecs import BOM_UTF8
from collections.abc import Iterable, Sequence
from typing import BinaryIO

from steamstore.catalogue.exports.batches import Batch, rows_of
from steamstore.catalogue.exports.jsonl_file import to_json
from steamstore.catalogue.search.records import field_names
from steamstore.text import printable

# Text that already looks guarded is guarded again, so that taking one apostrophe off always restores it.
_FORMULA = re.compile(r"'*(?:[\t\r]|\s*[=+\-@＝＋－＠])")


def guard(text: str) -> str:
    return f"'{text}" if _FORMULA.match(text) else text


def write(
    file: BinaryIO,
    shape: type,
    batches: Iterable[Batch],
    names: Sequence[str] = (),
    *,
    mark: bytes = BOM_UTF8,
) -> int:
    names, is_terminal = names or field_names(shape), file.isatty()

    def cell(value: object) -> object:
        if isinstance(value, str):
            return guard(printable(value) if is_terminal else value)
        if isinstance(value, list | dict):
            return to_json(value) if value else str(value)
        return value

    file.write((b"" if is_terminal else mark) + _encode([names]))
    count = 0
    for rows in rows_of(batches, names):
        file.write(_encode(map(cell, row) for row in rows))
        count += len(rows)
    return count


def _encode(rows: Iterable[Iterable[object]]) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    return text.getvalue().encode()
