"""Many rows at a time, always under SQL Server's limit of 2,100 parameters a statement."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cache
from itertools import chain
from operator import itemgetter
from typing import Any, TypeVar

from sqlalchemy import (
    Column,
    ColumnElement,
    Connection,
    Date,
    DateTime,
    Integer,
    Select,
    Table,
    Update,
    bindparam,
)
from sqlalchemy.engine import Dialect
from sqlalchemy.types import UserDefinedType

from steamstore.items import Kind, ProductKey

T = TypeVar("T")
Row = dict[str, Any]

IDS_PER_STATEMENT = 1000
IDS_WORTH_A_STATEMENT = 30
SQLITE_ROWS_PER_STATEMENT = (256, 32, 4, 1)
_WHOLE_SECONDS = len("2026-01-31 23:59:59")


class _IdList(UserDefinedType[Sequence[int]]):
    cache_ok = True

    def literal_processor(self, dialect: Dialect) -> Callable[[Sequence[int]], str]:
        return lambda ids: "(" + ",".join(["%d"] * len(ids)) % tuple(ids) + ")"


def is_among_ids(column: ColumnElement[int], ids: Sequence[int] = ()) -> ColumnElement[bool]:
    """The ids, or else the parameter `ids`, are written into the statement: far cheaper than binding each."""
    given: dict[str, Any] = {"value": ids, "unique": True} if ids else {}
    return column.bool_op("IN")(bindparam("ids", type_=_IdList(), literal_execute=True, **given))


def _is_among(column: ColumnElement[Any]) -> ColumnElement[bool]:
    return is_among_ids(column) if isinstance(column.type, Integer) else column.in_(bindparam("ids"))


def chunks(values: Sequence[T], size: int = IDS_PER_STATEMENT) -> Iterator[Sequence[T]]:
    return (values[start : start + size] for start in range(0, len(values), size))


def ids_by_kind(keys: Iterable[ProductKey]) -> dict[Kind, set[int]]:
    """Kinds come in one order for every worker, which keeps deadlocks rare."""
    ids = defaultdict(set)
    for kind, product_id in keys:
        ids[kind].add(product_id)
    return dict(sorted(ids.items()))


def select_in(
    connection: Connection, query: Select[*tuple[Any, ...]], column: ColumnElement[Any], values: Iterable[Any]
) -> list[Row]:
    """The rows of `query` whose `column` is one of `values`."""
    rows = []
    for chunk in chunks(sorted(values)):
        result = connection.execute(query.where(_is_among(column)), {"ids": chunk})
        names = list(result.keys())
        rows += [dict(zip(names, row, strict=True)) for row in result.all()]
    return rows


def delete_in(connection: Connection, column: Column[Any], values: Iterable[Any], *where: Any) -> None:
    for chunk in chunks(sorted(values)):
        connection.execute(column.table.delete().where(_is_among(column), *where), {"ids": chunk})


def update_in(
    connection: Connection, column: Column[int], ids: Iterable[int], values: Mapping[str, Any], **equal: Any
) -> None:
    """Set the same values on the rows that have one of the ids, and the `equal` values in other columns."""
    for chunk in chunks(sorted(ids)):
        statement = column.table.update().filter_by(**equal).where(is_among_ids(column))
        connection.execute(statement.values(values), {"ids": chunk})


def update_each(
    connection: Connection, column: Column[int], updates: Mapping[int, Row], **equal: Any
) -> None:
    """Set each id's own values. Ids with the same values, as most of a sweep's have, share a statement."""
    alike = defaultdict(list)
    for row_id, values in updates.items():
        alike[tuple(values.items())].append(row_id)
    rows = []
    for items, ids in alike.items():
        if len(ids) >= IDS_WORTH_A_STATEMENT:
            update_in(connection, column, ids, dict(items), **equal)
        else:
            rows += [{column.name: row_id, **equal, **updates[row_id]} for row_id in ids]
    update_rows(connection, column.table, rows)


def insert_rows(
    connection: Connection, table: Table, rows: Sequence[Sequence[Any]], names: Sequence[str] = ()
) -> None:
    """Insert rows whose values follow `names`, by default all of the table's columns."""
    if not rows:
        return
    names = tuple(names or table.c.keys())
    if connection.dialect.name != "sqlite":
        connection.execute(table.insert(), [dict(zip(names, row, strict=True)) for row in rows])
        return
    # SQLite's driver gives up the interpreter lock at every row of an executemany, and then waits for the
    # busy event loop to return it. A few fixed statement sizes keep the prepared statements reusable.
    values, width, start = _sqlite_values(table, names, rows), len(names), 0
    for size in SQLITE_ROWS_PER_STATEMENT:
        while start + size * width <= len(values):
            statement = _sqlite_insert(table.name, names, size)
            connection.exec_driver_sql(statement, tuple(values[start : start + size * width]))
            start += size * width


def _sqlite_values(table: Table, names: Sequence[str], rows: Iterable[Iterable[Any]]) -> list[Any]:
    """The rows' values in one list, as the driver takes them. SQLAlchemy's own conversion is far slower."""
    values = list(chain.from_iterable(rows))
    for offset, name in enumerate(names):
        if isinstance(table.c[name].type, Date | DateTime):
            cells = slice(offset, None, len(names))
            texts = {moment: moment and str(moment)[:_WHOLE_SECONDS] for moment in set(values[cells])}
            values[cells] = map(texts.get, values[cells])
    return values


@cache
def _sqlite_insert(table: str, names: tuple[str, ...], size: int) -> str:
    row = f"({','.join('?' * len(names))})"
    columns = ",".join(f'"{name}"' for name in names)
    return f"INSERT INTO {table} ({columns}) VALUES {','.join([row] * size)}"


def insert_dicts(connection: Connection, table: Table, rows: Sequence[Mapping[str, Any]]) -> None:
    """Insert rows that all have the same keys in the same order."""
    if rows:
        insert_rows(connection, table, [tuple(row.values()) for row in rows], tuple(rows[0]))


def update_rows(connection: Connection, table: Table, rows: Iterable[Mapping[str, Any]]) -> None:
    """Set the given columns of each row, found by the primary key among them."""
    key = table.primary_key.columns.keys()
    alike = defaultdict(list)
    for row in rows:
        alike[tuple(row)].append(row)
    for names, group in alike.items():
        if connection.dialect.name == "sqlite":
            _update_sqlite(connection, table, [name for name in names if name not in key], group)
        else:
            bound = [f"of_{name}" if name in key else name for name in names]
            parameters = [dict(zip(bound, row.values(), strict=True)) for row in group]
            connection.execute(_update_by_key(table), parameters)


def _update_sqlite(
    connection: Connection, table: Table, names: list[str], rows: list[Mapping[str, Any]]
) -> None:
    key = table.primary_key.columns.keys()
    changes, match = ([f'"{name}" = ?' for name in part] for part in (names, key))
    statement = f"UPDATE {table.name} SET {', '.join(changes)} WHERE {' AND '.join(match)}"
    bound = [*names, *key]
    values = tuple(_sqlite_values(table, bound, map(itemgetter(*bound), rows)))
    connection.exec_driver_sql(statement, list(chunks(values, len(bound))))


@cache
def _update_by_key(table: Table) -> Update:
    return table.update().where(*(column == bindparam(f"of_{column.name}") for column in table.primary_key))


def delete_rows(connection: Connection, table: Table, rows: Sequence[Mapping[str, Any]]) -> None:
    """Delete the rows that have the same primary keys."""
    if rows:
        match = [column == bindparam(column.name) for column in table.primary_key]
        keys = [{column.name: row[column.name] for column in table.primary_key} for row in rows]
        connection.execute(table.delete().where(*match), keys)


def replace_rows(connection: Connection, table: Table, rows: Sequence[Mapping[str, Any]]) -> None:
    """Insert rows in place of any with the same primary key."""
    delete_rows(connection, table, rows)
    insert_dicts(connection, table, rows)
