"""One transaction's worth of findings."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import TypeVar

from sqlalchemy import Connection, select

from steamstore.backoff import backoff
from steamstore.items import (
    DemandAttempt,
    Failure,
    Findings,
    Kind,
    Listing,
    ProductKey,
    Scan,
    SweptRange,
    WalkedPage,
)
from steamstore.storage.bulk import replace_rows, select_in
from steamstore.storage.schema.columns import REASON_LENGTH, fit
from steamstore.storage.schema.crawling import failures, swept_ranges
from steamstore.storage.schema.products import PRODUCTS
from steamstore.storage.writes.demand import save_attempt, save_demand
from steamstore.storage.writes.listings import save_tag_names
from steamstore.storage.writes.price_rules import PriceChange
from steamstore.storage.writes.registry import register
from steamstore.storage.writes.revisions import recording_revisions
from steamstore.storage.writes.scans import save_scans
from steamstore.storage.writes.sweeps import add_named_tags, save_listings


@dataclass(frozen=True, slots=True)
class RetryPolicy:
    max_attempts: int
    first_delay: float

    def delay_after(self, attempts: int) -> float | None:
        """Seconds until the next attempt, or None when the day's attempts are used up."""
        return backoff(attempts, self.first_delay) if attempts < self.max_attempts else None


def save_failures(connection: Connection, kind: Kind, failed: Sequence[Failure], policy: RetryPolicy) -> None:
    ids = [failure.key.id for failure in failed]
    table = PRODUCTS[kind]
    scans = select_in(connection, select(table.c.id, table.c.scanned_at), table.c.id, ids)
    scanned_at = {row["id"]: row["scanned_at"] for row in scans}
    stored = select_in(
        connection, select(failures).where(failures.c.kind == kind.value), failures.c.product_id, ids
    )
    earlier = {row["product_id"]: row for row in stored}
    rows = []
    for failure in failed:
        before = earlier.get(failure.key.id)
        newer = (scanned_at.get(failure.key.id), before and before["failed_at"])
        if any(moment and moment > failure.seen_at for moment in newer):
            continue
        attempts = before["attempts"] + 1 if before and before["failed_on"] == failure.day else 1
        delay = None if failure.is_final else policy.delay_after(attempts)
        if delay is None and failure.is_unimported and not failure.is_final:
            delay = policy.first_delay * attempts
        rows.append(
            {
                "kind": kind.value,
                "product_id": failure.key.id,
                "failed_on": failure.day,
                "failed_at": failure.seen_at,
                "attempts": attempts,
                "retry_at": None if delay is None else failure.seen_at + timedelta(seconds=round(delay)),
                "reason": fit(failure.reason, REASON_LENGTH),
            }
        )
    replace_rows(connection, failures, rows)


Observation = TypeVar("Observation", Scan, Failure, Listing)


@dataclass(slots=True)
class Saved:
    registered: int = 0
    price_changes: list[PriceChange] = field(default_factory=list)
    held: int = 0
    """How many values the guard has put off, or has now stored."""
    alarm: str | None = None
    """Why the guard wants the worker to stop."""
    shortfalls: dict[int, str | None] = field(default_factory=dict)
    """By app whose download of reviews went on: what is missing, if the download has ended short."""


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
    with recording_revisions(connection, now):
        for kind, scan_round in _rounds(scans):
            saved.price_changes += save_scans(connection, kind, scan_round)
        for sweep in sweeps:
            for kind, listing_round in _rounds(sweep.listings):
                saved.price_changes += save_listings(connection, kind, listing_round, sweep)
    add_named_tags(connection)
    return saved


def save_progress(connection: Connection, batch: Sequence[Findings]) -> dict[int, str | None]:
    """Call this after `save`, as it counts stored reviews. Returns `Saved.shortfalls`."""
    shortfalls = {}
    for findings in batch:
        for step in findings.progress:
            if isinstance(step, WalkedPage):
                _save_range(connection, *step)
            elif isinstance(step, DemandAttempt):
                shortfall = save_attempt(connection, step, findings.demand)
                if step.cursor and not step.has_failed:
                    shortfalls[step.app_id] = shortfall
    return shortfalls


def _save_range(connection: Connection, walk: str, country: str, swept: SweptRange) -> None:
    inside = swept_ranges.c.first_row.between(swept.first_row, swept.first_row + swept.row_count - 1)
    connection.execute(swept_ranges.delete().filter_by(walk=walk, country=country).where(inside))
    connection.execute(swept_ranges.insert().values(walk=walk, country=country, **swept._asdict()))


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
