"""One transaction's worth of findings."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import TypeVar

from sqlalchemy import Connection

from steamstore.items import Failure, Findings, Kind, Listing, ProductKey, Scan
from steamstore.storage import alerts
from steamstore.storage.writes.demand import save_demand
from steamstore.storage.writes.failures import RetryPolicy, save_failures
from steamstore.storage.writes.prices import PriceChange
from steamstore.storage.writes.registry import register
from steamstore.storage.writes.scans import save_scans
from steamstore.storage.writes.sweeps import save_listings
from steamstore.storage.writes.tags import save_tag_names

Observation = TypeVar("Observation", Scan, Failure, Listing)


@dataclass(slots=True)
class Saved:
    registered: int = 0
    price_changes: list[PriceChange] = field(default_factory=list)
    held: int = 0
    """How many values the guard has put off, or has now stored."""
    alarm: str | None = None
    """Why the guard wants the worker to stop."""


def save(connection: Connection, batch: Sequence[Findings], now: datetime, policy: RetryPolicy) -> Saved:
    scans = sorted((scan for findings in batch for scan in findings.scans), key=lambda scan: scan.seen_at)
    failed = [failure for findings in batch for failure in findings.failures]
    sweeps = [sweep for findings in batch for sweep in findings.sweeps]
    keys = {key for findings in batch for key in findings.discovered}
    keys.update(scan.key for scan in scans)
    keys.update(failure.key for failure in failed)
    keys.update(listing.key for sweep in sweeps for listing in sweep.listings)

    saved = Saved(registered=register(connection, keys, now))
    save_tag_names(connection, batch)
    save_demand(connection, batch)
    for kind, failure_round in _rounds(failed):
        save_failures(connection, kind, failure_round, policy)
    for kind, scan_round in _rounds(scans):
        saved.price_changes += save_scans(connection, kind, scan_round)
    for sweep in sweeps:
        for kind, listing_round in _rounds(sweep.listings):
            saved.price_changes += save_listings(connection, kind, listing_round, sweep)
    alerts.queue_alerts(connection, saved.price_changes)
    return saved


def _rounds(observations: Iterable[Observation]) -> Iterator[tuple[Kind, list[Observation]]]:
    """Groups of one kind in which no product appears twice. A repeat comes in a later group."""
    met: dict[ProductKey, int] = {}
    rounds = defaultdict(list)
    for observation in observations:
        key = observation.key
        met[key] = repeats = met.get(key, 0) + 1
        rounds[repeats, key.kind].append(observation)
    for (_, kind), group in sorted(rounds.items(), key=lambda entry: entry[0]):
        yield kind, group
