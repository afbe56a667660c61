"""A SQLite query's result as an Arrow batch."""

from collections.abc import Hashable
from datetime import date, datetime
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from sqlalchemy import ClauseElement, ColumnElement, Connection, SelectBase, func, select

ARROW_TYPES = {
    bool: pa.bool_(),
    int: pa.int64(),
    str: pa.string(),
    date: pa.date32(),
    datetime: pa.timestamp("s"),
}
# The columns that are read hold one printable line, and so neither of these.
_SEPARATOR, _NULL = "\x1f", "\x1e"


def read_batch(connection: Connection, query: SelectBase) -> Any:
    """SQLite joins each column into one text, which is several times faster than a tuple for each row."""
    columns, null = query.subquery().c, func.char(ord(_NULL))
    joined = select(*(func.aggregate_strings(func.coalesce(each, null), _SEPARATOR) for each in columns))
    return pa.record_batch(list(map(_array, connection.execute(joined).one(), columns)), columns.keys())


def statement_key(statement: ClauseElement) -> Hashable:
    """Equal for statements that have the same text and values."""
    compiled = statement.compile()
    return compiled.string, repr(compiled.params)


def _array(joined: str | None, column: ColumnElement[Any]) -> Any:
    texts = pc.split_pattern(pa.array([joined], pa.string()), _SEPARATOR).flatten()
    if joined and _NULL in joined:
        texts = pc.if_else(pc.equal(texts, _NULL), None, texts)
    return texts.cast(ARROW_TYPES[column.type.python_type])
