"""Which rows are due for a scan, and in what order."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from enum import IntEnum
from functools import cache
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, Select, Table, and_, case, exists, false, or_, select, true

from steamstore.items import NEVER, Kind, Status
from steamstore.storage.bulk import chunks, select_in
from steamstore.storage.schema.crawling import failures
from steamstore.storage.schema.history import current_prices
from steamstore.storage.schema.products import PRODUCTS
from steamstore.storage.watches import watched_ids
from steamstore.storage.writes.prices import PAGE

OLDEST_AGE = 200


class Urgency(IntEnum):
    """Any other row's urgency is the days since its last scan, up to OLDEST_AGE."""

    WATCHED = 500
    NEW = 400
    CHANGED = 300


def urgency_of(last_scanned_on: date, needs_scan: bool, day: date) -> int:
    if last_scanned_on <= NEVER:
        return Urgency.NEW.value
    return Urgency.CHANGED.value if needs_scan else min((day - last_scanned_on).days, OLDEST_AGE)


class DueRow(NamedTuple):
    id: int
    urgency: int


@dataclass(frozen=True, slots=True, kw_only=True)
class ScanState:
    """Where a row stands today."""

    urgency: int
    is_finished: bool
    """Scanned today, or out of attempts."""
    retry_in: float
    """Seconds until a failed row may be tried again."""
    was_read: bool
    """Its last scan read its own page, and the batch endpoints have not dropped it since."""
    was_priced: bool


UNREGISTERED = ScanState(
    urgency=Urgency.NEW.value, is_finished=False, retry_in=0, was_read=False, was_priced=False
)


def scan_states(
    connection: Connection, kind: Kind, ids: Collection[int], day: date, now: datetime
) -> dict[int, ScanState]:
    found = dict.fromkeys(ids, UNREGISTERED)
    for row in select_in(connection, _scan_state_query(kind), PRODUCTS[kind].c.id, ids):
        failed_today = row["failed_on"] == day
        retry_at = row["retry_at"] if failed_today else None
        found[row["id"]] = ScanState(
            urgency=urgency_of(row["last_scanned_on"], row["needs_scan"], day),
            is_finished=row["last_scanned_on"] >= day or (failed_today and retry_at is None),
            retry_in=max(0, (retry_at - now).total_seconds()) if retry_at else 0,
            was_read=row["status"] == Status.OK and not row["is_delisted"],
            was_priced=bool(row["was_priced"]),
        )
    return found


@cache
def _scan_state_query(kind: Kind) -> Select[*tuple[Any, ...]]:
    table = PRODUCTS[kind]
    its_prices = exists().where(
        current_prices.c.kind == kind.value, current_prices.c.product_id == table.c.id
    )
    is_from_page = or_(current_prices.c.page_offer.is_not(None), current_prices.c.source == PAGE)
    is_priced = its_prices.where(is_from_page, current_prices.c.final.is_not(None))
    is_delisted = and_(
        table.c.listed_on.is_not(None), ~its_prices.where(current_prices.c.is_listed == true())
    )
    return select(
        *table.c["id", "last_scanned_on", "needs_scan", "status"],
        *failures.c["failed_on", "retry_at"],
        case((is_priced, 1), else_=0).label("was_priced"),
        case((is_delisted, 1), else_=0).label("is_delisted"),
    ).outerjoin_from(table, failures, _its_failure(kind))


def _its_failure(kind: Kind) -> ColumnElement[bool]:
    return and_(failures.c.kind == kind.value, failures.c.product_id == PRODUCTS[kind].c.id)


def _unfinished_failures(kind: Kind, day: date) -> Select[int]:
    table = PRODUCTS[kind]
    query = select(table.c.id).join_from(failures, table, _its_failure(kind))
    return query.where(
        table.c.last_scanned_on < day, or_(failures.c.failed_on != day, failures.c.retry_at.is_not(None))
    )


def due_retries(connection: Connection, kind: Kind, day: date, now: datetime, count: int) -> list[int]:
    """Failed rows whose backoff is over, longest waiting first."""
    query = _unfinished_failures(kind, day).where(
        or_(failures.c.failed_on != day, failures.c.retry_at <= now)
    )
    return list(connection.scalars(query.order_by(failures.c.failed_at, failures.c.product_id).limit(count)))


def has_retries(connection: Connection, kind: Kind, day: date) -> bool:
    return connection.scalar(_unfinished_failures(kind, day).limit(1)) is not None


class DueCursor:
    """Walks the due rows that have not failed: watched, never scanned, changed, and then the stalest.

    A watched row is left out only on the day that it failed. Each step is a range read of one index, so its
    cost does not depend on the size of the table.
    """

    def __init__(self, kind: Kind, day: date) -> None:
        self._table: Table = PRODUCTS[kind]
        self._day = day
        columns = self._table.c
        rows = select(columns.id, columns.last_scanned_on, columns.needs_scan)
        has_failed = exists().where(_its_failure(kind))
        self._query = rows.where(~has_failed)
        self._watched = rows.where(
            columns.id.in_(watched_ids(kind)), ~has_failed.where(failures.c.failed_on == day)
        )
        is_due, is_plain = columns.last_scanned_on < day, columns.needs_scan == false()
        self._lanes = [
            self._query.where(is_plain, columns.last_scanned_on <= NEVER),
            self._query.where(columns.needs_scan == true(), is_due),
            self._query.where(is_plain, columns.last_scanned_on > NEVER, is_due),
        ]
        self.rewind()

    def rewind(self) -> None:
        self._lane = -1
        self._after: tuple[date, int] | None = None

    def next(self, connection: Connection, count: int) -> list[DueRow]:
        """The next rows, and none once all were given. A watched row comes again in its own place."""
        due: list[DueRow] = []
        if self._lane < 0:
            watched = connection.execute(self._watched.order_by(self._table.c.id)).all()
            due += [
                DueRow(row.id, Urgency.WATCHED.value) for row in watched if row.last_scanned_on < self._day
            ]
            self._lane = 0
        while len(due) < count and self._lane < len(self._lanes):
            rows = self._step(connection, count - len(due))
            due += [
                DueRow(row.id, urgency_of(row.last_scanned_on, row.needs_scan, self._day)) for row in rows
            ]
            if rows:
                self._after = rows[-1].last_scanned_on, rows[-1].id
            else:
                self._lane, self._after = self._lane + 1, None
        return due

    def _step(self, connection: Connection, count: int) -> Sequence[Any]:
        for query in self._ranges():
            if rows := connection.execute(
                query.order_by(self._table.c.last_scanned_on, self._table.c.id).limit(count)
            ).all():
                return rows
        return []

    def _ranges(self) -> Iterator[Select[*tuple[Any, ...]]]:
        """Two ranges, as SQL Server cannot compare (day, id) as a pair."""
        lane, columns = self._lanes[self._lane], self._table.c
        if self._after is None:
            yield lane
            return
        last_day, last_id = self._after
        is_changed = columns.needs_scan == (true() if self._lane == 1 else false())
        yield self._query.where(is_changed, columns.last_scanned_on == last_day, columns.id > last_id)
        yield lane.where(columns.last_scanned_on > last_day)


def make_due(connection: Connection, kind: Kind, ids: Sequence[int], day: date) -> None:
    """Let rows be scanned again today."""
    table = PRODUCTS[kind]
    yesterday = date.fromordinal(day.toordinal() - 1)
    for chunk in chunks(ids):
        done_today = table.update().where(table.c.id.in_(chunk), table.c.last_scanned_on >= day)
        connection.execute(done_today.values(last_scanned_on=yesterday))
        connection.execute(
            failures.delete().where(failures.c.kind == kind.value, failures.c.product_id.in_(chunk))
        )
