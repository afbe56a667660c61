"""Which rows are due for a scan, and in what order."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime, timedelta
from enum import IntEnum
from functools import cache
from operator import gt, lt
from typing import Any, NamedTuple

from sqlalchemy import (
    ColumnElement,
    Connection,
    Select,
    Table,
    and_,
    asc,
    case,
    desc,
    exists,
    false,
    func,
    or_,
    select,
    true,
)

from steamstore.catalogue.search.conditions import watched_ids
from steamstore.items import MAX_ID, NEVER, PAGE, Kind, Status, StoreChart
from steamstore.storage.bulk import chunks, select_in
from steamstore.storage.schema.crawling import failures
from steamstore.storage.schema.demand import ranks
from steamstore.storage.schema.history import current_prices
from steamstore.storage.schema.products import PRODUCTS, apps

# A page of this age goes ahead of changed ones, which bounds how stale any page gets.
OVERDUE_DAYS = 30
POPULAR_REVIEWS = 1000
POPULAR_DAYS = 7
# An unreleased app has no reviews. The most wishlisted counts as having this many, and the Nth an Nth of it.
TOP_WISHLISTED_REVIEWS = 1_000_000


class Urgency(IntEnum):
    """Any other row's urgency is the days since its last scan. More reviews add to POPULAR and NEW."""

    WATCHED = 500
    POPULAR = 450
    NEW_ON_SALE = 440
    NEW = 400
    OVERDUE = 350
    CHANGED = 300
    OWN_SUB = 0


def urgency_of(
    last_scanned_on: date,
    needs_scan: bool,
    day: date,
    review_count: int | None = None,
    own_app_id: int | None = None,
) -> int:
    age, reviews = (day - last_scanned_on).days, review_count or 0
    if own_app_id:
        return Urgency.OWN_SUB.value
    if reviews >= POPULAR_REVIEWS and (needs_scan or age >= POPULAR_DAYS):
        return Urgency.POPULAR + reviews.bit_length()
    if last_scanned_on <= NEVER:
        return Urgency.NEW_ON_SALE.value if needs_scan else Urgency.NEW + reviews.bit_length()
    if age >= OVERDUE_DAYS:
        return Urgency.OVERDUE.value
    return Urgency.CHANGED.value if needs_scan else age


def _urgency(row: Mapping[Any, Any], day: date) -> int:
    return urgency_of(
        row["last_scanned_on"], row["needs_scan"], day, row.get("review_count"), row.get("own_app_id")
    )


def _ranking_columns(table: Table) -> list[ColumnElement[Any]]:
    names = ("id", "last_scanned_on", "needs_scan", "review_count", "own_app_id")
    return [table.c[name] for name in names if name in table.c]


class DueRow(NamedTuple):
    id: int
    urgency: int


@dataclass(frozen=True, slots=True, kw_only=True)
class ScanState:
    """What a worker needs to know of a row before it scans it."""

    urgency: int
    is_finished: bool
    """Scanned today, or out of attempts."""
    retry_in: float
    """Seconds until a failed row may be tried again."""
    was_read: bool
    """Its last scan read its own page, and no sweep has found it unknown since."""
    was_priced: bool


UNREGISTERED = ScanState(
    urgency=Urgency.NEW.value, is_finished=False, retry_in=0, was_read=False, was_priced=False
)


def scan_states(
    connection: Connection, kind: Kind, ids: Collection[int], day: date, now: datetime
) -> dict[int, ScanState]:
    # A sub that an app's page has just named is most likely that app's own.
    unknown = replace(UNREGISTERED, urgency=Urgency.OWN_SUB.value) if kind is Kind.SUB else UNREGISTERED
    found = dict.fromkeys(ids, unknown)
    for row in select_in(connection, _scan_state_query(kind), PRODUCTS[kind].c.id, ids):
        failed_today = row["failed_on"] == day
        retry_at = row["retry_at"] if failed_today else None
        found[row["id"]] = ScanState(
            urgency=_urgency(row, day),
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
        its_prices.where(current_prices.c.swept_on.is_not(None)),
        ~its_prices.where(current_prices.c.is_listed == true()),
    )
    return select(
        *_ranking_columns(table),
        table.c.status,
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


class _Group(NamedTuple):
    """Rows that are read in the order of one index."""

    condition: ColumnElement[bool]
    first: Any
    last: Any
    column: str = "last_scanned_on"
    """Runs from `first` to `last`, and ids run the same way among equals."""


def _is_due_if_popular(table: Table, day: date) -> ColumnElement[bool]:
    return or_(
        table.c.last_scanned_on <= day - timedelta(POPULAR_DAYS),
        and_(table.c.needs_scan == true(), table.c.last_scanned_on < day),
    )


def _groups(table: Table, day: date) -> list[_Group]:
    columns = table.c
    is_changed, is_plain = columns.needs_scan == true(), columns.needs_scan == false()
    yesterday, overdue_on = day - timedelta(1), day - timedelta(OVERDUE_DAYS)
    groups = [
        _Group(is_changed, NEVER, NEVER),
        _Group(is_plain, NEVER, NEVER),
        *(_Group(each, NEVER + timedelta(1), overdue_on) for each in (is_changed, is_plain)),
        *(_Group(each, overdue_on + timedelta(1), yesterday) for each in (is_changed, is_plain)),
    ]
    if "review_count" in columns:
        groups.insert(0, _Group(_is_due_if_popular(table, day), MAX_ID, POPULAR_REVIEWS, "review_count"))
        groups.insert(2, _Group(columns.last_scanned_on <= NEVER, POPULAR_REVIEWS - 1, 1, "review_count"))
    if "own_app_id" in columns:
        is_own = columns.own_app_id.is_not(None)
        groups = [each._replace(condition=and_(each.condition, ~is_own)) for each in groups]
        groups += [_Group(and_(each, is_own), NEVER, yesterday) for each in (is_changed, is_plain)]
    return groups


def _most_wishlisted(connection: Connection, day: date) -> list[DueRow]:
    """The due apps of the last week's charts, most urgent first. They are read as often as popular ones."""
    best = (
        select(ranks.c.app_id, func.min(ranks.c.rank).label("rank"))
        .where(ranks.c.chart == StoreChart.MOST_WISHLISTED.value, ranks.c.day > day - timedelta(POPULAR_DAYS))
        .group_by(ranks.c.app_id)
        .subquery()
    )
    query = (
        select(apps.c.id, best.c.rank)
        .join_from(best, apps, apps.c.id == best.c.app_id)
        .where(_is_due_if_popular(apps, day), ~exists().where(_its_failure(Kind.APP)))
        .order_by(best.c.rank, apps.c.id)
    )
    return [
        DueRow(app_id, Urgency.POPULAR + (TOP_WISHLISTED_REVIEWS // rank).bit_length())
        for app_id, rank in connection.execute(query)
    ]


class DueCursor:
    """Walks the due rows that have not failed, in the order of their urgency.

    A watched row is left out only on the day that it failed. Each step is a range read of one index.
    """

    def __init__(self, kind: Kind, day: date) -> None:
        self._table: Table = PRODUCTS[kind]
        self._day = day
        rows = select(*_ranking_columns(self._table))
        has_failed = exists().where(_its_failure(kind))
        self._query = rows.where(~has_failed)
        self._watched = rows.where(
            self._table.c.id.in_(watched_ids(kind)), ~has_failed.where(failures.c.failed_on == day)
        )
        self._groups = _groups(self._table, day)
        self.rewind()

    def rewind(self) -> None:
        self._place = -1
        self._wishlisted: list[DueRow] = []
        self._after: Mapping[Any, Any] | None = None

    def next(self, connection: Connection, count: int) -> list[DueRow]:
        """The next rows, and none once all were given. A row that came early comes again further on."""
        due: list[DueRow] = []
        if self._place < 0:
            watched = connection.execute(self._watched.order_by(self._table.c.id)).all()
            due += [
                DueRow(row.id, Urgency.WATCHED.value) for row in watched if row.last_scanned_on < self._day
            ]
            self._wishlisted = _most_wishlisted(connection, self._day) if self._table is apps else []
            self._place = 0
        while len(due) < count and self._place < len(self._groups):
            rows = self._step(connection, count - len(due))
            due += self._with_wishlisted([DueRow(row["id"], _urgency(row, self._day)) for row in rows])
            self._place, self._after = (self._place, rows[-1]) if rows else (self._place + 1, None)
        return due

    def _with_wishlisted(self, rows: list[DueRow]) -> list[DueRow]:
        """Merges them into the popular rows, which are the first group. Any that are left follow it."""
        least = rows[-1].urgency if rows else 0
        ahead = [each for each in self._wishlisted if each.urgency >= least]
        del self._wishlisted[: len(ahead)]
        return sorted(ahead + rows, key=lambda row: -row.urgency) if ahead else rows

    def _step(self, connection: Connection, count: int) -> Sequence[Mapping[Any, Any]]:
        for query in self._ranges():
            if rows := connection.execute(query.limit(count)).mappings().all():
                return rows
        return []

    def _ranges(self) -> Iterator[Select[*tuple[Any, ...]]]:
        """Two ranges, as SQL Server cannot compare (value, id) as a pair."""
        condition, first, last, name = self._groups[self._place]
        column, ids = self._table.c[name], self._table.c.id
        is_after, order = (lt, desc) if name == "review_count" else (gt, asc)
        query = self._query.where(condition)
        if self._after is None:
            yield query.where(column == first).order_by(order(ids))
        else:
            first = self._after[name]
            yield query.where(column == first, is_after(ids, self._after["id"])).order_by(order(ids))
        if first != last:
            rest = query.where(is_after(column, first), ~is_after(column, last))
            yield rest.order_by(order(column), order(ids))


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
