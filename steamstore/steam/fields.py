"""Typed access to a reply's JSON. Steam leaves out fields that are false, zero or empty."""

from collections.abc import Callable, Collection
from typing import Any, TypeVar

from steamstore.errors import ShapeError
from steamstore.items import MAX_ID
from steamstore.steam.document import json_value

Fields = dict[str, Any]
T = TypeVar("T")

_JSON_NAMES = {dict: "an object", list: "a list", str: "text", int: "a whole number"}


def typed(fields: Fields, name: str, kind: type[T]) -> T:
    value = fields.get(name)
    if type(value) is kind:
        return value
    if value is None:
        return kind()
    raise ShapeError(f"{name} is not {_JSON_NAMES[kind]}")


def objects(fields: Fields, name: str) -> list[Fields]:
    entries = typed(fields, name, list)
    for entry in entries:
        if type(entry) is not dict:
            raise ShapeError(f"an entry of {name} is not an object")
    return entries


def flag(fields: Fields, name: str) -> bool:
    value = fields.get(name)
    if not value:
        return False
    if value != 1:
        raise ShapeError(f"{name} is neither true nor false")
    return True


def number(fields: Fields, name: str, most: int = MAX_ID) -> int:
    """A count. Those that may need 64 bits come as text."""
    value = fields.get(name)
    if value is None:
        return 0
    if type(value) is str and len(value) < 20 and value.isdecimal():
        value = int(value)
    if type(value) is not int or not 0 <= value <= most:
        raise ShapeError(f"{name} is not a whole number from 0 to {most}")
    return value


def ids(fields: Fields, name: str) -> list[int]:
    """The distinct ids in a list, in order."""
    listed = typed(fields, name, list)
    return list(dict.fromkeys(each for each in listed if type(each) is int and 0 < each <= MAX_ID))


def reply_object(body: bytes) -> Fields:
    reply = json_value(body)
    if type(reply) is not dict:
        raise ShapeError("the reply is not a JSON object")
    return reply


def json_array(body: bytes) -> list[Any]:
    entries = json_value(body)
    if type(entries) is not list:
        raise ShapeError("the reply is not a JSON array")
    return entries


def read_entries(entries: Collection[Any], read: Callable[[Any], T]) -> list[T]:
    """Skip unreadable entries. If most are unreadable the format has changed, so raise ShapeError."""
    results = []
    faults = []
    for entry in entries:
        try:
            results.append(read(entry))
        except ShapeError as fault:
            faults.append(str(fault))
    if len(faults) > len(results):
        raise ShapeError(f"{len(faults)} of the reply's {len(entries)} items cannot be read: {faults[0]}")
    return results
