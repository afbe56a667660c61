"""The rows of a history table for the products that match some filters, a batch at a time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, make_dataclass
from datetime import datetime, timedelta
from typing import Any

from sqlalchemy import Column, Connection, Row, select

from steamstore.config import Config
from steamstore.exports.batches import Batch
from steamstore.exports.jsonl_file import to_json
from steamstore.items import Kind
from steamstore.storage.bulk import chunks, is_among_ids
from steamstore.storage.database import Database
from steamstore.storage.field_history import change_of, select_changes
from steamstore.storage.queries import Filters, matching_ids
from steamstore.storage.queries.id_ranges import Query
from steamstore.storage.queries.parts import Condition
from steamstore.storage.queries.streaming import Period
from steamstore.storage.schema.demand import ranks, review_days, review_months
from steamstore.storage.schema.history import field_history

# Later moments are cut to this, so that adding a second cannot overflow.
_LATEST = datetime(9999, 1, 1)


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
        """In order of product, and then of the table's key."""
        kind, columns = filters.kind or Kind.APP, self._table.c
        query = self._select(filters)
        if "kind" in columns:
            query, product_id = query.where(columns.kind == kind.value), columns.product_id
        elif kind is Kind.APP:
            product_id = columns.app_id
        else:
            return
        query = query.where(is_among_ids(product_id))
        query = query.where(self._since(period.since)) if period.since else query
        query = query.where(self._as_of(period.as_of)) if period.as_of else query
        query = query.order_by(*dict.fromkeys([product_id, *self._table.primary_key]))
        for ids in chunks(sorted(database.read(matching_ids, config, filters, kind))):
            if rows := database.read(_rows, query, ids):
                yield self._batch(rows)

    def _select(self, filters: Filters) -> Query:
        return select(self._table)

    def _since(self, moment: datetime) -> Condition:
        return self._moment >= moment

    def _as_of(self, moment: datetime) -> Condition:
        return self._moment <= moment

    def _batch(self, rows: Sequence[Row[Any]]) -> Batch:
        return dict(zip(self._table.c.keys(), zip(*rows, strict=True), strict=True))


def _rows(connection: Connection, query: Query, ids: Sequence[int]) -> Sequence[Row[Any]]:
    return connection.execute(query, {"ids": ids}).all()


class Ranks(History):
    """A day's rank is in each period that has any part of that day."""

    def __init__(self) -> None:
        super().__init__(ranks.c.day)

    def _select(self, filters: Filters) -> Query:
        return select(ranks).filter_by(country=filters.country) if filters.country else select(ranks)

    def _since(self, moment: datetime) -> Condition:
        return self._moment >= moment.date()

    def _as_of(self, moment: datetime) -> Condition:
        return self._moment <= moment.date()


class ReviewMonths(History):
    """A month is left out if its counts could include reviews written after `as_of`."""

    def __init__(self) -> None:
        super().__init__(review_months.c.month)

    def _since(self, moment: datetime) -> Condition:
        return self._moment >= moment.date().replace(day=1)

    def _as_of(self, moment: datetime) -> Condition:
        running_month = (min(moment, _LATEST) + timedelta(seconds=1)).date().replace(day=1)
        return (self._moment < running_month) | (review_months.c.seen_at <= moment)


class ReviewDays(History):
    """A day is left out if its counts could include reviews written after `as_of`."""

    def __init__(self) -> None:
        super().__init__(review_days.c.day)

    def _since(self, moment: datetime) -> Condition:
        return self._moment >= moment.date()

    def _as_of(self, moment: datetime) -> Condition:
        running_day = (min(moment, _LATEST) + timedelta(seconds=1)).date()
        return (self._moment < running_day) | (review_days.c.seen_at <= moment)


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

    def _select(self, filters: Filters) -> Query:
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
