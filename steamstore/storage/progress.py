"""How far the day's work has come."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime
from typing import cast

from sqlalchemy import Connection, exists, false, func, or_, select, true

from steamstore.items import Kind
from steamstore.storage.schema.crawling import crawl_days, failures
from steamstore.storage.schema.history import current_prices
from steamstore.storage.schema.products import PRODUCTS


@dataclass(frozen=True, slots=True, kw_only=True)
class ScanCounts:
    """`due`, `done` and `failed` add up to `total`. A row that will be retried today is still due."""

    total: int
    due: int
    done: int
    failed: int
    inactive: int


def scan_counts(connection: Connection, kind: Kind, day: date) -> ScanCounts:
    table = PRODUCTS[kind]
    count = select(func.count()).select_from(table)
    # Naming both values lets the count use the index that begins with this column.
    is_done = [
        or_(table.c.needs_scan == false(), table.c.needs_scan == true()),
        table.c.last_scanned_on >= day,
    ]
    given_up = select(failures.c.product_id).where(
        failures.c.kind == kind.value, failures.c.failed_on == day, failures.c.retry_at.is_(None)
    )
    total, done, failed, inactive = (
        connection.execute(count.where(*conditions)).scalar_one()
        for conditions in (
            [],
            is_done,
            [table.c.id.in_(given_up), table.c.last_scanned_on < day],
            [table.c.is_active == false()],
        )
    )
    return ScanCounts(
        total=total, due=max(0, total - done - failed), done=done, failed=failed, inactive=inactive
    )


def note_crawl(connection: Connection, queue: str, day: date, now: datetime) -> bool:
    """Record that a day's queue was begun, and say whether it had been before."""
    was_begun = crawl_began_at(connection, queue, day) is not None
    if not was_begun:
        connection.execute(crawl_days.insert().values(queue=queue, day=day, started_at=now))
    return was_begun


def crawl_began_at(connection: Connection, queue: str, day: date) -> datetime | None:
    began = select(crawl_days.c.started_at).filter_by(queue=queue, day=day)
    return cast(datetime | None, connection.scalar(began))


def crawled_days(connection: Connection, queue: str) -> set[date]:
    return set(connection.scalars(select(crawl_days.c.day).where(crawl_days.c.queue == queue)))


def unswept_ids(connection: Connection, kind: Kind, country: str, price_day: date) -> Sequence[int]:
    """Known products that no batch reply of this price day has covered for the country."""
    table = PRODUCTS[kind]
    is_swept = exists().where(
        current_prices.c.kind == kind.value,
        current_prices.c.product_id == table.c.id,
        current_prices.c.country == country,
        current_prices.c.swept_on >= price_day,
    )
    return connection.scalars(select(table.c.id).where(~is_swept).order_by(table.c.id)).all()
