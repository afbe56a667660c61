"""Records as JSON, for exports and for `--json`."""

import json
import re
from collections.abc import Iterable, Sequence
from dataclasses import fields
from datetime import date, datetime
from functools import cache
from typing import Any, BinaryIO

# What JSON may leave bare, although it can drive a terminal or pass for the end of a line.
_UNSAFE = re.compile("[\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


@cache
def field_names(shape: Any) -> tuple[str, ...]:
    return tuple(
        field.name for field in sorted(fields(shape), key=lambda each: "is_appended" in each.metadata)
    )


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


def write(file: BinaryIO, _shape: type, batches: Iterable[Sequence[object]]) -> int:
    rows = 0
    for batch in batches:
        file.write("".join(f"{to_json(record)}\n" for record in batch).encode())
        rows += len(batch)
    return rows
