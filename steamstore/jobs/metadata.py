"""A job's free key-value metadata, and its limits."""

import json
from collections.abc import Mapping
from typing import Any

from steamstore.errors import InputError

MAX_KEYS = 100
MAX_KEY_LENGTH = 100
MAX_BYTES = 16 * 1024
MAX_NESTING = 10


def checked_metadata(metadata: Mapping[str, Any]) -> dict[str, Any]:
    if len(metadata) > MAX_KEYS:
        raise InputError(f"metadata: a job has at most {MAX_KEYS} keys")
    if not all(isinstance(key, str) and 0 < len(key) <= MAX_KEY_LENGTH for key in metadata):
        raise InputError(f"metadata: a key is text of 1 to {MAX_KEY_LENGTH} characters")
    if any(_is_deeper(value, MAX_NESTING) for value in metadata.values()):
        raise InputError(f"metadata: a value is nested at most {MAX_NESTING} deep")
    try:
        encoded = json.dumps(dict(metadata), ensure_ascii=False, allow_nan=False).encode()
    except (TypeError, ValueError):
        raise InputError("metadata: keys and values must be valid in JSON") from None
    if len(encoded) > MAX_BYTES:
        raise InputError(f"metadata: a job has at most {MAX_BYTES // 1024} KB, as JSON")
    return dict(json.loads(encoded))


def _is_deeper(value: object, levels: int) -> bool:
    if not isinstance(value, dict | list | tuple):
        return False
    members = value.values() if isinstance(value, dict) else value
    return not levels or any(_is_deeper(member, levels - 1) for member in members)
