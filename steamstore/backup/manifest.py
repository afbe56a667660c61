"""What a backup says of itself: enough to load its rows without the code that wrote them."""

from base64 import b64decode, b64encode
from collections.abc import Callable
from datetime import date, datetime
from typing import Annotated, Any, Literal, Self

import sqlalchemy as sa
from pydantic import BaseModel, Field

from steamstore.storage.schema.columns import LONG_TEXT, MOMENT

FORMAT = 1
Name = Annotated[str, Field(pattern=r"^[a-z][a-z0-9_]*$")]

# Each is named after the Python type of its values.
_SQL_TYPES: dict[str, Any] = {
    "int": sa.BigInteger,
    "float": sa.Double,
    "bool": sa.Boolean,
    "str": LONG_TEXT,
    "bytes": sa.LargeBinary,
    "date": sa.Date,
    "datetime": MOMENT,
}
_FROM_TEXT: dict[str, Callable[[str], object]] = {
    "bytes": b64decode,
    "date": date.fromisoformat,
    "datetime": datetime.fromisoformat,
}


def as_text(value: object) -> str:
    """The form of a value that JSON has no type for."""
    return b64encode(value).decode() if isinstance(value, bytes) else str(value)


class SavedColumn(BaseModel):
    name: Name
    type: Literal["int", "float", "bool", "str", "bytes", "date", "datetime"]
    length: int | None
    is_generated: bool
    """Whether the database numbers new rows in this column."""

    def declared(self) -> sa.Column[Any]:
        sql_type = sa.Unicode(self.length) if self.type == "str" and self.length else _SQL_TYPES[self.type]
        return sa.Column(self.name, sql_type, primary_key=self.is_generated)


class SavedTable(BaseModel):
    name: Name
    columns: list[SavedColumn]
    rows: int

    @classmethod
    def of(cls, table: sa.Table, rows: int) -> Self:
        columns = [
            {
                "name": column.name,
                "type": column.type.python_type.__name__,
                "length": getattr(column.type, "length", None),
                "is_generated": column is table.autoincrement_column,
            }
            for column in table.c
        ]
        return cls.model_validate({"name": table.name, "columns": columns, "rows": rows})

    def declared(self) -> sa.Table:
        return sa.Table(self.name, sa.MetaData(), *(column.declared() for column in self.columns))

    def decode(self, rows: list[list[Any]]) -> list[list[Any]]:
        """Undo `as_text`, in place."""
        for place, column in enumerate(self.columns):
            if from_text := _FROM_TEXT.get(column.type):
                for row in rows:
                    row[place] = None if row[place] is None else from_text(row[place])
        return rows


class Manifest(BaseModel):
    format: int
    steamstore: str
    revision: Annotated[str, Field(pattern=r"^[0-9]{4}$")]
    made_at: datetime
    tables: list[SavedTable]
    """Each comes after those that it refers to."""

    @property
    def rows(self) -> int:
        return sum(table.rows for table in self.tables)
