"""Column types that mean the same on SQLite, PostgreSQL and SQL Server."""

from typing import Any

from sqlalchemy import (
    NVARCHAR,
    Column,
    Connection,
    DateTime,
    Index,
    MetaData,
    Unicode,
    UnicodeText,
    event,
    text,
)
from sqlalchemy.dialects import sqlite
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.types import TypeEngine

metadata = MetaData(
    naming_convention={
        "pk": "pk_%(table_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
        "uq": "uq_%(table_name)s_%(column_0_N_name)s",
        "ix": "ix_%(table_name)s_%(column_0_N_name)s",
    }
)


class _Moment(DateTime):
    """Whole seconds. As a variant, SQL Server's type would make every command import that dialect."""


@compiles(_Moment, "mssql")
def _moment_on_sql_server(*_: object, **__: object) -> str:
    return "DATETIME2(0)"


MOMENT = _Moment().with_variant(sqlite.DATETIME(truncate_microseconds=True), "sqlite")  # type: ignore[no-untyped-call]
LONG_TEXT = UnicodeText().with_variant(NVARCHAR(), "mssql")

TITLE_LENGTH = 400
NAME_LENGTH = 200
URL_LENGTH = 1000
REASON_LENGTH = 400
DESCRIPTION_LENGTH = 2000


def folded_text(length: int | None) -> TypeEngine[str]:
    """Text that Python has folded, compared exactly. SQL Server's default takes パズル for ぱずる."""
    plain = Unicode(length) if length else UnicodeText()
    return plain.with_variant(NVARCHAR(length, collation="Latin1_General_100_BIN2"), "mssql")


def partial_index(name: str, *columns: Column[Any] | str, where: str) -> Index:
    """An index of only some rows. Naming each dialect's option at once would import them all."""
    index = Index(name, *columns)

    @event.listens_for(index, "before_create")
    def add_condition(_: object, connection: Connection, **__: object) -> None:
        index.dialect_options[connection.dialect.name]["where"] = text(where)

    return index


def fit(text: str, length: int) -> str:
    """The text as every database can hold it: no NUL or lone surrogate, and `length` UTF-16 units at most."""
    text = text.replace("\0", "")
    if text.isascii():
        return text[:length]
    return text.encode("utf-16-le", "replace")[: 2 * length].decode("utf-16-le", "ignore")
