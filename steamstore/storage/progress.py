"""Counts of the day's progress, and the record of which crawls began on which day."""

from dataclasses import dataclass
from datetime import date, datetime
from typing import cast

from sqlalchemy import Connection, case, false, func, or_, select, true

from steamstore.items import Kind
from steamstore.storage.schema.crawling import crawl_days, failures
from steamstore.storage.schema.history import current_prices
from steamstore.storage.schema.products import PRODUCTS
from steamstore.storage.schema.watching import watches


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


def count_products(connection: Connection) -> int:
    return sum(
        connection.execute(select(func.count()).select_from(each)).scalar_one() for each in PRODUCTS.values()
    )


def count_catalogue(connection: Connection, country: str) -> dict[str, int]:
    apps, bundles, subs = (select(func.count()).select_from(table) for table in PRODUCTS.values())
    prices = select(func.count()).select_from(current_prices).filter_by(kind=Kind.APP.value, country=country)
    queries = {
        "apps": apps,
        "paid_apps": prices.where(current_prices.c.regular > 0),
        "apps_on_sale": prices.where(current_prices.c.discount_percent > 0),
        "bundles": bundles,
        "subs": subs.where(PRODUCTS[Kind.SUB].c.own_app_id.is_(None)),
        "own_subs": subs.where(PRODUCTS[Kind.SUB].c.own_app_id.is_not(None)),
        "watched": select(func.count()).select_from(
            select(watches.c.kind, watches.c.product_id).distinct().subquery()
        ),
    }
    return {name: connection.execute(query).scalar_one() for name, query in queries.items()}


@dataclass(frozen=True, slots=True)
class PriceAges:
    prices: int
    today: int
    oldest: datetime | None


def price_ages(connection: Connection, country: str, price_day: date, turned_at: datetime) -> PriceAges:
    """Of the paid prices on offer. An app's own sub is left out, as its price is its app's."""
    price = current_prices.c
    is_from_today = or_(price.swept_on == price_day, price.seen_at >= turned_at)
    figures = select(func.count(), func.count(case((is_from_today, 1))), func.min(price.seen_at)).where(
        price.country == country,
        price.regular > 0,
        price.is_available == true(),
        or_(price.swept_on.is_(None), price.is_listed == true()),
    )
    found = []
    for kind, table in PRODUCTS.items():
        is_left_out = table.c.is_active == false()
        if kind is Kind.SUB:
            is_left_out = or_(is_left_out, table.c.own_app_id.is_not(None))
        left_out = select(table.c.id).where(is_left_out)
        found.append(
            connection.execute(
                figures.where(price.kind == kind.value, price.product_id.not_in(left_out))
            ).one()
        )
    prices, today, oldest = zip(*found, strict=True)
    return PriceAges(sum(prices), sum(today), min(filter(None, oldest), default=None))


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
