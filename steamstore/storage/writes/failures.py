"""Pages that taught nothing. They are kept apart, so a product's own row stays untouched."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta

from sqlalchemy import Connection, select

from steamstore.backoff import backoff
from steamstore.items import Failure, Kind
from steamstore.storage.bulk import replace_rows, select_in
from steamstore.storage.schema.columns import REASON_LENGTH, fit
from steamstore.storage.schema.crawling import failures
from steamstore.storage.schema.products import PRODUCTS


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
