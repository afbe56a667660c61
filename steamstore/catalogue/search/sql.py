"""SQL that searches are built from, including the little that steers the database's planner.

The hints are SQLite's; other databases get the same statement without them. Left alone, and also after
ANALYZE, SQLite reads wide rows where a narrow index would do, at two to ten times the cost.
"""

import re
from collections.abc import Collection, Iterator
from typing import Any

from sqlalchemy import (
    ColumnElement,
    Connection,
    Grouping,
    Join,
    Select,
    Table,
    bindparam,
    func,
    literal_column,
    select,
)
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler

from steamstore.storage.schema.history import current_prices

Condition = ColumnElement[bool]
Query = Select[*tuple[Any, ...]]

ZERO: ColumnElement[int] = literal_column("0")
ONE: ColumnElement[int] = literal_column("1")
_WILDCARD = re.compile(r"[/%_\[]")


class Indexed(Grouping[bool]):
    """A condition on a product, with a query that reads the distinct `ids` that meet it from an index.

    A statement may start from those ids instead of testing every product.
    """

    inherit_cache = True

    def __init__(self, condition: Condition, ids: Query) -> None:
        super().__init__(condition)
        self.ids = ids


class Among(Indexed):
    """The product's id is among those that `rows` selects from another table."""

    inherit_cache = True

    def __init__(self, product_id: ColumnElement[int], rows: Query) -> None:
        column = rows.selected_columns[0]
        has_row = rows.where(column == product_id).correlate_except(column.table).exists()
        super().__init__(has_row, rows.distinct())
        self.rows = rows


class HasPrice(Indexed):
    """The product's row of `current_prices` meets `of_row`. A statement joins that row, through `index`."""

    inherit_cache = True

    def __init__(self, product_id: ColumnElement[int], of_row: Condition, index: str) -> None:
        ids = using_index(select(current_prices.c.product_id).where(of_row), current_prices, index)
        super().__init__(Among(product_id, ids), ids)
        self.of_row, self.index = of_row, index


class Unless(Grouping[bool]):
    """The negation of a condition that few products meet, so that a count may subtract those few."""

    inherit_cache = True

    def __init__(self, left_out: Condition) -> None:
        super().__init__(~left_out)
        self.left_out = left_out


class JoinInOrder(Join):
    """An inner join whose left side is read first. Its right side is a table."""

    inherit_cache = True


def like(column: ColumnElement[str], pattern: str, text: str) -> Condition:
    # SQLAlchemy's autoescape leaves out the bracket, which opens a set of characters on SQL Server.
    escaped = _WILDCARD.sub(r"/\g<0>", text)
    return column.like(pattern.format(escaped), escape=None if escaped == text else "/")


def is_one_of(column: ColumnElement[Any], values: Collection[Any]) -> Condition:
    # Written into the statement, as SQL Server takes only 2,100 parameters.
    return column.in_(bindparam(None, sorted(values), column.type, expanding=True, literal_execute=True))


def distinct_values(connection: Connection, column: ColumnElement[str]) -> Iterator[str]:
    """The few values of an indexed column, at one step down the index each. DISTINCT would read every row."""
    following = select(func.min(column)).where(column > bindparam("last"))
    value: str | None = ""
    while value := connection.scalar(following, {"last": value}):
        yield value


def using_index(query: Query, table: Table, index: str) -> Query:
    return query.with_hint(table, f"INDEXED BY {index}", "sqlite")


@compiles(JoinInOrder, "sqlite")
def _cross_join(join: JoinInOrder, compiler: SQLCompiler, **options: Any) -> str:
    # SQLite documents CROSS JOIN as the join that it never reorders.
    left, _, right = str(compiler.visit_join(join, **options)).rpartition(" JOIN ")  # type: ignore[no-untyped-call]
    return f"{left} CROSS JOIN {right}"


@compiles(Table, "sqlite")
def _table_with_hint(table: Table, compiler: SQLCompiler, **options: Any) -> str:
    # SQLAlchemy's SQLite dialect drops table hints.
    name = str(compiler.visit_table(table, **options))  # type: ignore[no-untyped-call]
    hint = (options.get("fromhints") or {}).get(table) if options.get("asfrom") else None
    return f"{name} {hint}" if hint else name
