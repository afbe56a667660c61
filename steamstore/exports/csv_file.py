"""CSV that Excel opens as it is: UTF-8 with its mark, CRLF, and no cell that could run as a formula."""

import csv
import io
import re
from codecs import BOM_UTF8
from collections.abc import Iterable, Sequence
from operator import attrgetter
from typing import BinaryIO

from steamstore.exports.jsonl_file import field_names, to_json
from steamstore.text import printable

# Text that already looks guarded is guarded again, so that taking one apostrophe off always restores it.
_FORMULA = re.compile(r"'*(?:[\t\r]|\s*[=+\-@＝＋－＠])")


def guard(text: str) -> str:
    return f"'{text}" if _FORMULA.match(text) else text


def write(file: BinaryIO, shape: type, batches: Iterable[Sequence[object]]) -> int:
    names, is_terminal = field_names(shape), file.isatty()
    values_of = attrgetter(*names)

    def cell(value: object) -> object:
        if isinstance(value, str):
            return guard(printable(value) if is_terminal else value)
        if isinstance(value, list):
            return to_json(value) if value else "[]"
        return value

    file.write((b"" if is_terminal else BOM_UTF8) + _encode([names]))
    rows = 0
    for batch in batches:
        file.write(_encode(map(cell, values_of(record)) for record in batch))
        rows += len(batch)
    return rows


def _encode(rows: Iterable[Iterable[object]]) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    return text.getvalue().encode()
