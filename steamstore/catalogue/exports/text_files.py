"""Writes rows as CSV or JSON Lines, and returns how many there were.

Excel opens the CSV as it is: UTF-8 with a byte order mark, CRLF, and no cell that could run as a formula.
"""

import csv
import io
import re
from codecs import BOM_UTF8
from collections.abc import Iterable, Sequence
from typing import BinaryIO

from steamstore.catalogue.records import to_json
from steamstore.storage.bulk import Row
from steamstore.text import printable

# Text that already looks guarded is guarded again, so that taking one apostrophe off always restores it.
_FORMULA = re.compile(r"'*(?:[\t\r]|\s*[=+\-@＝＋－＠])")


def guard(text: str) -> str:
    return f"'{text}" if _FORMULA.match(text) else text


def write_csv(file: BinaryIO, batches: Iterable[list[Row]], names: Sequence[str], *, bom: bool = True) -> int:
    is_terminal = file.isatty()

    def cell(value: object) -> object:
        if isinstance(value, str):
            return guard(printable(value) if is_terminal else value)
        if isinstance(value, list | dict):
            return to_json(value) if value else str(value)
        return value

    file.write((BOM_UTF8 if bom and not is_terminal else b"") + _csv_lines([names]))
    count = 0
    for rows in batches:
        file.write(_csv_lines([cell(row[name]) for name in names] for row in rows))
        count += len(rows)
    return count


def write_jsonl(file: BinaryIO, batches: Iterable[list[Row]], names: Sequence[str]) -> int:
    count = 0
    for rows in batches:
        lines = (to_json({name: row[name] for name in names}) + "\n" for row in rows)
        file.write("".join(lines).encode())
        count += len(rows)
    return count


def _csv_lines(rows: Iterable[Iterable[object]]) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    return text.getvalue().encode()
