"""Facts about the past that corrections need. The tables lack them, as they keep only changes."""

from collections.abc import Iterable
from datetime import date, datetime
from functools import cache
from typing import NamedTuple

from sqlalchemy import Connection, select

from steamstore.items import NEVER, Findings, ProductKey, Scan, Sweep
from steamstore.storage.provenance import stored_source
from steamstore.storage.schema.crawling import crawl_days
from steamstore.storage.writes.details import SWEPT
from steamstore.storage.writes.price_rules import offer_label
from steamstore.storage.writes.reviews import may_count

SWEEP_QUEUES = ("catalog", "prices")


class Listed(NamedTuple):
    """What the replayed sweeps have said about one product."""

    price_day: date
    names: frozenset[str]
    """The fields without a history that listings have stated."""
    counted_by: str | None = None
    counted_on: date | None = None
    """Which sweep last gave the review count, and on which price day."""


_UNLISTED = Listed(NEVER, frozenset())


class Memory:
    """What this replay has committed so far. It needs a few hundred bytes for each product."""

    def __init__(self) -> None:
        self.page_offers: dict[ProductKey, tuple[str, str | None]] = {}
        """The country and the offer of the latest page that was read."""
        self.listed: dict[ProductKey, Listed] = {}

    def note(self, findings: Findings) -> None:
        self._note_scans(findings.scans)
        for sweep in findings.sweeps:
            self._note_sweep(sweep)

    def _note_scans(self, scans: Iterable[Scan]) -> None:
        for scan in scans:
            if scan.product and "price_final" not in scan.unread:
                offer = scan.product.headline_offer
                self.page_offers[scan.key] = (
                    scan.country,
                    offer_label(offer.kind, offer.id) if offer else None,
                )

    def _note_sweep(self, sweep: Sweep) -> None:
        for listing in sweep.listings:
            if (product := listing.product) and product.title:
                earlier = self.listed.get(listing.key, _UNLISTED)
                names = earlier.names | {
                    name for name in SWEPT[product.kind] if getattr(product, name) is not None
                }
                counted = earlier.counted_by, earlier.counted_on
                is_counted = product.review_count is not None and not listing.has_partial_reviews
                if is_counted and self.is_first_of_day(listing.key, sweep):
                    counted = stored_source(sweep.source), sweep.price_day
                self.listed[listing.key] = _shared(Listed(sweep.price_day, names, *counted))

    def is_first_of_day(self, key: ProductKey, sweep: Sweep) -> bool:
        """Whether this is the reply that gives the price day's review count."""
        earlier = self.listed.get(key, _UNLISTED)
        return may_count(stored_source(sweep.source), sweep.price_day, earlier.counted_by, earlier.counted_on)


@cache
def _shared(listed: Listed) -> Listed:
    """Few values are distinct, so products share one object for each, which saves memory."""
    return listed


class SweepCalendar:
    """When each price day's sweeps began."""

    def __init__(self, connection: Connection) -> None:
        query = select(crawl_days.c.started_at, crawl_days.c.day).where(crawl_days.c.queue.in_(SWEEP_QUEUES))
        self._begun = connection.execute(query).all()

    def last_day(self, latest: date | None, price_day: date, at: datetime) -> date | None:
        """The price day on which a product had last been swept at `at`, given the `latest` as of now."""
        if latest is None or latest < price_day:
            return latest
        return max((day for started_at, day in self._begun if started_at <= at), default=None)
