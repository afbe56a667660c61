"""Edits the middle of a history that holds one row for each change: prices, reviews or events."""

from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from datetime import datetime

from sqlalchemy import Connection, Table, func, select

from steamstore.storage.bulk import Row, delete_rows, insert_dicts, select_in
from steamstore.storage.imported import delete_imported_at, is_observed
from steamstore.storage.schema.history import prices


class HistoryRows:
    """Some products' rows from just before `times` to just after. Revise each product once, then write."""

    def __init__(
        self,
        connection: Connection,
        table: Table,
        ids: Collection[int],
        times: Sequence[datetime],
        **scope: str,
    ) -> None:
        self._connection = connection
        self._table = table
        owner, when = (column for column in table.primary_key if column.name not in scope)
        self._when = when.name
        self._deleted: list[Row] = []
        self._added: list[Row] = []
        self._rows: dict[int, list[Row]] = defaultdict(list)
        if not ids:
            return
        other = table.alias()
        same = [other.c[name] == table.c[name] for name in (*scope, owner.name)]
        moment, first, last = other.c[when.name], min(times), max(times)
        query = select(table).filter_by(**scope)
        if table is prices:
            same.append(is_observed(other))
            query = query.where(is_observed())
        previous = select(func.max(moment)).where(*same, moment < first).scalar_subquery()
        following = select(func.min(moment)).where(*same, moment > last).scalar_subquery()
        query = query.where(when >= func.coalesce(previous, when), when <= func.coalesce(following, when))
        for row in select_in(connection, query.order_by(when), owner, ids):
            self._rows[row[owner.name]].append(row)

    def around(self, product_id: int, at: datetime) -> tuple[Row | None, Row | None, Row | None]:
        """The last row before the moment, the one at it, and the first after it."""
        rows, when = self._rows[product_id], self._when
        return (
            next((row for row in reversed(rows) if row[when] < at), None),
            next((row for row in rows if row[when] == at), None),
            next((row for row in rows if row[when] > at), None),
        )

    def revise(
        self,
        preceding: object,
        old: Sequence[Row | None],
        new: Sequence[Row | None],
        figures: Callable[[Row], object],
    ) -> bool:
        """Put the `new` rows in place of the `old`, leaving out any that repeats the row before.

        `figures` picks what counts as a change, and `preceding` is its value for the row before them. Returns
        whether the history differs now.
        """
        stored, wanted = [self._columns(row) for row in old if row], []
        for row in filter(None, new):
            if figures(row) != preceding:
                wanted.append(self._columns(row))
                preceding = figures(row)
        self._deleted += [row for row in stored if row not in wanted]
        self._added += [row for row in wanted if row not in stored]
        return stored != wanted

    def write(self) -> list[Row]:
        """Returns the rows that were deleted or added."""
        delete_rows(self._connection, self._table, self._deleted)
        if self._table is prices:
            delete_imported_at(self._connection, self._added)
        insert_dicts(self._connection, self._table, self._added)
        return self._deleted + self._added

    def _columns(self, row: Row) -> Row:
        return {column.name: row[column.name] for column in self._table.c}
