"""Records as JSON, for exports and for `--json`."""

import json
import re
from collections.abc import Iterable, Sequence
from datetime import date, datetime
from typing import Any, BinaryIO

from steamstore.catalogue.exports.batches import Batch, rows_of
from steamstore.catalogue.search.records import field_names

# What JSON may leave bare, although it can drive a terminal or pass for the end of a line.
_UNSAFE = re.compile("[\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def as_dict(record: Any) -> dict[str, Any]:
    """One level only, unlike `dataclasses.asdict`, which copies every value."""
    return {name: getattr(record, name) for name in field_names(record.__class__)}


def _plain(value: object) -> object:
    if isinstance(value, date):
        return value.isoformat() + ("Z" if isinstance(value, datetime) else "")
    return as_dict(value)


_encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), default=_plain).encode


def to_json(value: object) -> str:
    return _UNSAFE.sub(lambda match: f"\\u{ord(match[0]):04x}", _encode(value))


def write(file: BinaryIO, shape: type, batches: Iterable[Batch], names: Sequence[str] = ()) -> int:
    names, count = names or field_names(shape), 0
    for rows in rows_of(batches, names):
        file.write("".join(f"{to_json(dict(zip(names, row, strict=True)))}\n" for row in rows).encode())
        count += len(rows)
    return count
