"""What the SQL of a filter is built from."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple

from sqlalchemy import (
    ColumnElement,
    Connection,
    Select,
    SelectBase,
    Table,
    bindparam,
    func,
    literal_column,
    select,
)

from steamstore.catalogue.search.filter_values import MAX_TEXT_LENGTH
from steamstore.items import Kind
from steamstore.storage.schema.columns import fit
from steamstore.storage.schema.products import PRODUCTS
from steamstore.text import fold

Condition = ColumnElement[bool]
Query = Select[*tuple[Any, ...]]

ZERO: ColumnElement[int] = literal_column("0")
_WILDCARD = re.compile(r"[/%_\[]")


@dataclass(frozen=True, slots=True)
class Scope:
    """What a condition is built for. It may read the database, to look a name up."""

    connection: Connection
    kind: Kind
    now: datetime

    @property
    def table(self) -> Table:
        return PRODUCTS[self.kind]


@dataclass(frozen=True, slots=True)
class AppList:
    """The apps that have a row of `table` that meets `condition`."""

    table: Table
    condition: Condition

    def ids(self) -> Select[int]:
        return select(self.table.c.app_id).where(self.condition)

    def holds(self, app_id: ColumnElement[int]) -> Condition:
        return self.ids().where(self.table.c.app_id == app_id).correlate_except(self.table).exists()


class DistinctIds(NamedTuple):
    ids: SelectBase
    size: Select[int]
    """Counts them, or a few more."""


@dataclass(frozen=True, slots=True)
class Candidates:
    """Ids among which every match is. They add no condition, but may shorten the search."""

    look_up: Callable[[Connection], DistinctIds | None]
    """None where they would not."""


@dataclass(frozen=True, slots=True)
class Unless:
    """Leaves out the products that meet a condition. They are few, and an index of `apps` finds them."""

    condition: Condition


@dataclass(frozen=True, slots=True)
class OnSale:
    """A condition on a price that includes `sale_is_on`."""

    condition: Condition


# A plain condition is always right. The others let `Selection` find the matches sooner.
Part = Condition | AppList | Candidates | Unless | OnSale


class SortKey(NamedTuple):
    value: ColumnElement[Any]
    descends: bool = False
    puts_nulls_last: bool = False


def distinct(connection: Connection, column: ColumnElement[str]) -> Iterator[str]:
    """The few values of an indexed column, at one step down the index each. DISTINCT would read every row."""
    following = select(func.min(column)).where(column > bindparam("last"))
    value: str | None = ""
    while value := connection.scalar(following, {"last": value}):
        yield value


def folded(text: str) -> str:
    return fit(fold(text), 2 * MAX_TEXT_LENGTH)


def like(column: ColumnElement[str], pattern: str, text: str) -> Condition:
    # SQLAlchemy's autoescape leaves out the bracket, which opens a set of characters on SQL Server.
    escaped = _WILDCARD.sub(r"/\g<0>", text)
    return column.like(pattern.format(escaped), escape=None if escaped == text else "/")
