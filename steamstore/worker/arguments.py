"""The `-a name=value` arguments of spiders, which arrive as text."""

import math

from steamstore.config import read_words
from steamstore.errors import InputError
from steamstore.items import Kind
from steamstore.steam.addresses import read_reference


def read_count(name: str, value: object) -> int:
    text = str(value).strip()
    if not (text.isascii() and text.isdigit() and len(text) < 19):
        raise InputError(f"{name} must be a whole number, not {value!r}")
    return int(text)


def read_share(name: str, value: object) -> float:
    try:
        share = float(str(value))
    except ValueError:
        share = math.nan
    if not 0 < share <= 1:
        raise InputError(f"{name} must be above 0 and at most 1, not {value!r}")
    return share


def read_ids(value: object, kind: Kind) -> list[int]:
    try:
        keys = [read_reference(word, kind) for word in read_words(value)]
    except InputError as error:
        raise InputError(f"ids: {error}") from None
    if not keys:
        raise InputError("ids must name at least one product, as in ids=620,570")
    if other := next((key for key in keys if key.kind is not kind), None):
        raise InputError(f"ids: {other} is for the {other.kind}s spider")
    return list(dict.fromkeys(key.id for key in keys))
