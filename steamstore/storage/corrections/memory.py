"""What the tables no longer say about the past, as they keep only changes and the latest state."""

from collections.abc import Iterable
from datetime import date, datetime
from functools import cache
from typing import NamedTuple

from sqlalchemy import Connection, select

from steamstore.items import ProductKey, Scan, Sweep
from steamstore.storage.schema.crawling import crawl_days
from steamstore.storage.writes.details import columns_of, lists_of
from steamstore.storage.writes.prices import offer_label

SWEEP_QUEUES = ("catalog", "prices")


class Listed(NamedTuple):
    price_day: date
    names: frozenset[str]
    """The columns and lists that the listing stated."""


class Memory:
    """What this replay has committed so far. It takes a few hundred bytes a product."""

    def __init__(self) -> None:
        self.page_offers: dict[ProductKey, tuple[str, str | None]] = {}
        """The country and the offer of the latest page that was read."""
        self.listed: dict[ProductKey, Listed] = {}

    def note_scans(self, scans: Iterable[Scan]) -> None:
        for scan in scans:
            if scan.product:
                offer = scan.product.headline_offer
                self.page_offers[scan.key] = (
                    scan.country,
                    offer_label(offer.kind, offer.id) if offer else None,
                )

    def note_sweep(self, sweep: Sweep) -> None:
        for listing in sweep.listings:
            if listing.product and self.is_first_of_day(listing.key, sweep):
                names = (*columns_of(listing.product), *(table.name for table in lists_of(listing.product)))
                self.listed[listing.key] = _listed(sweep.price_day, names)

    def is_first_of_day(self, key: ProductKey, sweep: Sweep) -> bool:
        """The price day's first reply speaks for all countries."""
        return key not in self.listed or self.listed[key].price_day != sweep.price_day


@cache
def _listed(price_day: date, names: tuple[str, ...]) -> Listed:
    return Listed(price_day, frozenset(names))


class SweepCalendar:
    def __init__(self, connection: Connection) -> None:
        query = select(crawl_days.c.started_at, crawl_days.c.day).where(crawl_days.c.queue.in_(SWEEP_QUEUES))
        self._begun = connection.execute(query).all()

    def last_day(self, latest: date | None, price_day: date, at: datetime) -> date | None:
        """The price day on which a product had last been swept at `at`, given the `latest` as of now."""
        if latest is None or latest < price_day:
            return latest
        return max((day for started_at, day in self._begun if started_at <= at), default=None)
