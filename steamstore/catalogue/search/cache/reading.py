"""A SQLite query's result as an Arrow batch."""

from collections.abc import Hashable
from datetime import date, datetime
from typing import Any

import pyarrow as pa
from sqlalchemy import ClauseElement, Connection, SelectBase

from steamstore.catalogue.search.packed import read_packed
from steamstore.errors import SteamstoreError

ARROW_TYPES: dict[Any, Any] = {
    bool: pa.bool_(),
    int: pa.int64(),
    str: pa.string(),
    date: pa.date32(),
    datetime: pa.timestamp("s"),
}


def read_batch(connection: Connection, query: SelectBase) -> Any:
    if (columns := read_packed(connection, query)) is None:
        raise SteamstoreError("a stored text has a control character in it")
    return pa.record_batch({name: pa.array(each, ARROW_TYPES[each.read]) for name, each in columns.items()})


def statement_key(statement: ClauseElement) -> Hashable:
    """Equal for statements that have the same text and values."""
    compiled = statement.compile()
    return compiled.string, repr(compiled.params)
