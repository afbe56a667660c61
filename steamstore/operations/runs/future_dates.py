"""Finds and repairs the dates that a fast clock left in the database.

The latest observation wins, so a row dated in the future would block every update until that date.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import date, datetime, timedelta
from typing import Any

from sqlalchemy import Column, Connection, Date, DateTime, Table, func, select

from steamstore.clock import price_day_of
from steamstore.errors import SteamstoreError
from steamstore.storage.bulk import Row, delete_rows, insert_dicts
from steamstore.storage.imported import IMPORT, is_observed
from steamstore.storage.schema.crawling import crawl_days
from steamstore.storage.schema.declared import declared_tables
from steamstore.storage.schema.history import current_prices, prices
from steamstore.storage.schema.imports import imported_prices
from steamstore.storage.schema.products import PRODUCTS
from steamstore.storage.writes.price_rules import SALE_GAP

# The clocks of a fleet's machines may differ by this much.
TOLERANCE = timedelta(minutes=10)
# The columns that hold a time to come, and how far off that can be.
DEADLINES = dict.fromkeys(("retry_at", "claimed_until"), timedelta(days=2))
# The store sets these, and not our clock.
STORE_DATES = (
    *("release_date", "sale_ends_at", "first_day", "last_day"),
    *("written_at", "edited_at", "newest_edit", "complete_until", "month"),
)
LONGEST_SALE = timedelta(days=180)

_SECOND = timedelta(seconds=1)


class SlowClockError(SteamstoreError):
    """The dates are probably right, and this machine's clock wrong."""


def future_dates(connection: Connection, now: datetime) -> dict[str, int]:
    """How many dates lie in the future, for each `table.column` that has any."""
    found = {}
    for column in _clock_columns():
        limit = now + DEADLINES.get(column.name, TOLERANCE)
        is_future = column > (limit if isinstance(column.type, DateTime) else limit.date())
        if count := connection.scalar(select(func.count()).where(is_future)):
            found[f"{column.table.name}.{column.name}"] = count
    return found


def is_clock_slow(connection: Connection, now: datetime) -> bool:
    """Whether the crawls dated in the future are too many to have run since the last one that is not."""
    begun = set(connection.scalars(select(crawl_days.c.started_at)))
    future = {moment.date() for moment in begun if moment > now + TOLERANCE}
    last_past = max((moment for moment in begun if moment <= now + TOLERANCE), default=now)
    return len(future) > 1 + max(0, (now.date() - last_past.date()).days)


def repair_future_dates(connection: Connection, now: datetime, *, force: bool = False) -> dict[str, int]:
    """Move future dates to just before `now`, and return what `future_dates` found.

    Every observation is kept, in its order. Unless forced, raises SlowClockError rather than move good dates.
    """
    found = future_dates(connection, now)
    if not found:
        return found
    if not force and is_clock_slow(connection, now):
        latest = connection.scalar(select(func.max(crawl_days.c.started_at)))
        raise SlowClockError(
            f"the clock says {now:%Y-%m-%d %H:%M} UTC, but the database has crawls up to {latest:%Y-%m-%d}, "
            "so nothing was changed. Set the clock, or unset STEAMSTORE_TODAY. If it is the stored dates "
            "that are wrong, run `steamstore doctor --repair-dates`"
        )
    for table in (prices, current_prices):
        # A sale's end that names no year was given the wrong clock's.
        is_too_far = table.c.sale_ends_at > now + LONGEST_SALE
        connection.execute(table.update().where(is_too_far).values(sale_ends_at=None))
    _join_split_sales(connection, now)
    for column in _clock_columns():
        if isinstance(column.type, Date):
            _repair_days(connection, column, now)
        elif not column.primary_key:
            is_future = column >= now + DEADLINES.get(column.name, timedelta())
            connection.execute(column.table.update().where(is_future).values({column: now - _SECOND}))
        elif column.table is not imported_prices:
            _repair_history(connection, column, now - _SECOND)
    for table in PRODUCTS.values():
        connection.execute(table.update().values(document_is_stale=True, revision=table.c.revision + 1))
    return found


def _join_split_sales(connection: Connection, now: datetime) -> None:
    """By the wrong clock a running sale had ended long ago, so its next sighting was taken for a new one."""
    future = select(prices).where(prices.c.valid_from > now, prices.c.final < prices.c.regular, is_observed())
    for row in connection.execute(future.order_by(prices.c.valid_from)).all():
        series = {"kind": row.kind, "product_id": row.product_id, "country": row.country}
        before = select(prices).filter_by(**series).where(prices.c.valid_from < row.valid_from, is_observed())
        last = connection.execute(before.order_by(prices.c.valid_from.desc()).limit(1)).first()
        is_same = last and (last.currency, last.regular, last.final) == (row.currency, row.regular, row.final)
        if last and is_same and (last.sale_ends_at or now) + SALE_GAP >= now:
            connection.execute(prices.delete().filter_by(**series, valid_from=row.valid_from))
            current = current_prices.update().filter_by(**series, valid_from=row.valid_from)
            connection.execute(current.values(valid_from=last.valid_from, sale_ends_at=last.sale_ends_at))


def _clock_columns() -> Iterator[Column[Any]]:
    for table in declared_tables():
        for column in table.c:
            if isinstance(column.type, Date | DateTime) and column.name not in STORE_DATES:
                yield column


def _repair_days(connection: Connection, column: Column[date], now: datetime) -> None:
    """Make work that is dated on a future day due again, and delete rows that are keyed by such a day."""
    table: Table = column.table
    if column.primary_key:
        connection.execute(table.delete().where(column > now.date()))
    else:
        price_day = price_day_of(now)
        connection.execute(
            table.update().where(column > price_day).values({column: price_day - timedelta(1)})
        )


def _repair_history(connection: Connection, column: Column[datetime], latest: datetime) -> None:
    """Give each history's future rows the seconds up to `latest`, pushing back any row in the way."""
    table: Table = column.table
    key = table.primary_key.columns.keys()
    owner = key[: key.index(column.name)]
    histories = defaultdict(list)
    recent = select(table).where(column > latest - TOLERANCE).order_by(column.desc())
    for row in connection.execute(recent).mappings():
        histories[tuple(row[name] for name in owner)].append(dict(row))
    old, new = [], []
    for rows in histories.values():
        for place, moment in enumerate(dict.fromkeys(row[column.name] for row in rows)):
            if moment <= latest - place * _SECOND:
                break
            moved = [row for row in rows if row[column.name] == moment]
            old += moved
            new += [{**row, column.name: latest - place * _SECOND} for row in moved]
    delete_rows(connection, table, old)
    insert_dicts(connection, table, new)
    if table is prices:
        _move_imported(connection, old, new)


def _move_imported(connection: Connection, old: Sequence[Row], new: Sequence[Row]) -> None:
    """An import lists its rows by their keys, so each entry must move to the same second as its price."""
    # Oldest first, so that no entry moves to a second that another has yet to leave.
    for before, after in reversed(list(zip(old, new, strict=True))):
        if before["source"] == IMPORT:
            key = {column.name: before[column.name] for column in imported_prices.primary_key}
            entry = imported_prices.update().filter_by(**key)
            connection.execute(entry.values(valid_from=after["valid_from"]))
