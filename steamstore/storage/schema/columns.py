"""Column types that mean the same on SQLite, PostgreSQL and SQL Server."""

from sqlalchemy import NVARCHAR, DateTime, MetaData, UnicodeText
from sqlalchemy.dialects import mssql, sqlite

metadata = MetaData(
    naming_convention={
        "pk": "pk_%(table_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
        "uq": "uq_%(table_name)s_%(column_0_N_name)s",
        "ix": "ix_%(table_name)s_%(column_0_N_name)s",
    }
)

MOMENT = (
    DateTime()
    .with_variant(mssql.DATETIME2(precision=0), "mssql")  # type: ignore[no-untyped-call]
    .with_variant(sqlite.DATETIME(truncate_microseconds=True), "sqlite")  # type: ignore[no-untyped-call]
)
LONG_TEXT = UnicodeText().with_variant(NVARCHAR(), "mssql")

TITLE_LENGTH = 400
NAME_LENGTH = 200
URL_LENGTH = 1000
REASON_LENGTH = 400
DESCRIPTION_LENGTH = 2000


def fit(text: str, length: int) -> str:
    """The text as every database can hold it: no NUL or lone surrogate, and `length` UTF-16 units at most."""
    text = text.replace("\0", "")
    if text.isascii():
        return text[:length]
    return text.encode("utf-16-le", "replace")[: 2 * length].decode("utf-16-le", "ignore")
