"""The rows of a history table for the products that match some filters, a batch at a time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, make_dataclass
from datetime import datetime
from typing import Any

from sqlalchemy import Column, Connection, Date, Row, Select, select

from steamstore.config import Config
from steamstore.exports.batches import Batch
from steamstore.exports.jsonl_file import to_json
from steamstore.items import Kind
from steamstore.storage.bulk import chunks, is_among_ids
from steamstore.storage.database import Database
from steamstore.storage.field_history import change_of, select_changes
from steamstore.storage.queries import Filters, matching_ids
from steamstore.storage.queries.streaming import Period
from steamstore.storage.schema.history import field_history


class History:
    """The table of `moment`, which is the column that `since` and `as_of` are compared with."""

    def __init__(self, moment: Column[Any]) -> None:
        self._moment, self._table = moment, moment.table

    @property
    def shape(self) -> type:
        """A dataclass with the columns of a batch."""
        return make_dataclass(
            self._table.name, [(each.name, each.type.python_type) for each in self._table.c]
        )

    def stream(self, database: Database, config: Config, filters: Filters, period: Period) -> Iterator[Batch]:
        kind, columns = filters.kind or Kind.APP, self._table.c
        query = self._select().order_by(*self._table.primary_key)
        if "kind" in columns:
            query = query.where(columns.kind == kind.value, is_among_ids(columns.product_id))
        elif kind is Kind.APP:
            query = query.where(is_among_ids(columns.app_id))
        else:
            return
        if period.since:
            query = query.where(self._moment >= self._comparable(period.since))
        if period.as_of:
            query = query.where(self._moment <= self._comparable(period.as_of))
        for ids in chunks(sorted(database.read(matching_ids, config, filters, kind))):
            if rows := database.read(_rows, query, ids):
                yield self._batch(rows)

    def _comparable(self, moment: datetime) -> object:
        return moment.date() if isinstance(self._moment.type, Date) else moment

    def _select(self) -> Select[*tuple[Any, ...]]:
        return select(self._table)

    def _batch(self, rows: Sequence[Row[Any]]) -> Batch:
        return dict(zip(self._table.c.keys(), zip(*rows, strict=True), strict=True))


def _rows(connection: Connection, query: Select[*tuple[Any, ...]], ids: Sequence[int]) -> Sequence[Row[Any]]:
    return connection.execute(query, {"ids": ids}).all()


@dataclass(slots=True)
class FieldChangeRow:
    """One column holds every field's values, so those that are not text are given as JSON."""

    kind: Kind
    product_id: int
    happened_at: datetime
    field: str
    change: str
    before: str | None
    after: str | None


class FieldChanges(History):
    """Only the rows of `field_history` that are changes, with their values decoded."""

    shape = FieldChangeRow

    def __init__(self) -> None:
        super().__init__(field_history.c.valid_from)

    def _select(self) -> Select[*tuple[Any, ...]]:
        return select_changes()

    def _batch(self, rows: Sequence[Row[Any]]) -> Batch:
        return [
            FieldChangeRow(
                each.kind,
                each.id,
                each.happened_at,
                each.field,
                each.change,
                *map(_text, (each.before, each.after)),
            )
            for each in map(change_of, rows)
        ]


def _text(value: object) -> str | None:
    return value if value is None or isinstance(value, str) else to_json(value)
