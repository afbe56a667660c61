"""Empties the outbox: which worker sends which notification to which target, and when to try again."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from sqlalchemy import ColumnElement, Connection, and_, false, func, literal, literal_column, or_, select

from steamstore.storage.schema.columns import REASON_LENGTH, fit
from steamstore.storage.schema.operating import troubles
from steamstore.storage.schema.watching import deliveries, notifications, notify_targets
from steamstore.watching.alerts import worded_now
from steamstore.watching.troubles import TROUBLE_KEYS

# A newly configured target also gets the notifications queued this long before it was first seen.
NEW_TARGET_BACKLOG = timedelta(hours=1)
KEPT_TRYING = timedelta(days=7)
# Longer than a delivery can take, so only a worker that died loses its claim.
CLAIM_LIFE = timedelta(minutes=2)


@dataclass(frozen=True, slots=True)
class Notification:
    key: str
    title: str
    body: str
    attempts: int
    """How many were made before it was read."""


def open_target(connection: Connection, target: str, now: datetime) -> datetime:
    """Begin a run, in which failed deliveries are due at once. Returns its earliest notification time."""
    first_seen = connection.scalar(select(notify_targets.c.first_seen_at).filter_by(target=target))
    if first_seen is None:
        connection.execute(notify_targets.insert().values(target=target, first_seen_at=now))
    failed = deliveries.update().filter_by(target=target).where(deliveries.c.retry_at.is_not(None))
    connection.execute(failed.values(retry_at=None))
    return (first_seen or now) - NEW_TARGET_BACKLOG


def number_target(connection: Connection, target: str, number: int) -> None:
    """Note its place in the list, which it takes from any URL that it has replaced."""
    connection.execute(notify_targets.update().filter_by(number=number).values(number=None))
    connection.execute(notify_targets.update().filter_by(target=target).values(number=number))


def record_result(connection: Connection, target: str, error: str | None, now: datetime) -> None:
    """Keep the outcome of the last try, for a target that has been opened."""
    result = {"tried_at": now, "error": fit(error, REASON_LENGTH) if error else None}
    connection.execute(notify_targets.update().filter_by(target=target).values(result))


def wanted_since(connection: Connection, now: datetime) -> datetime:
    """No target would be sent a notification that is older."""
    first_seen = connection.scalar(select(func.min(notify_targets.c.first_seen_at)))
    return max((first_seen or now) - NEW_TARGET_BACKLOG, now - KEPT_TRYING)


def next_notification(
    connection: Connection, target: str, since: datetime, now: datetime
) -> Notification | None:
    """The oldest that is due. One that keeps failing waits behind the others."""
    note = notifications.c
    is_recent = note.created_at >= max(since, now - KEPT_TRYING)
    is_present_trouble = note.key.in_(select(literal(TROUBLE_KEYS) + troubles.c.notice))
    attempts = func.coalesce(deliveries.c.attempts, literal_column("0"))
    query = (
        select(note.key, note.title, note.body, attempts)
        .outerjoin_from(notifications, deliveries, _is_of(target, note.key))
        .where(or_(is_recent, is_present_trouble), note.is_held == false(), _is_due(now))
        .order_by(attempts, note.created_at, note.key)
    )
    row = connection.execute(query.limit(1)).first()
    if row is None:
        return None
    return Notification(row.key, *worded_now(connection, row.key, row.title, row.body), row[-1])


def claim(connection: Connection, target: str, notification: Notification, now: datetime) -> bool:
    """Whether this worker may send the notification. Only one of several competing workers gets True."""
    is_ours = _is_of(target, notification.key)
    if connection.scalar(select(deliveries.c.attempts).where(is_ours)) is None:
        connection.execute(deliveries.insert().values(target=target, key=notification.key, attempts=0))
    unclaimed = deliveries.update().where(
        is_ours, deliveries.c.attempts == notification.attempts, _is_due(now)
    )
    taken = unclaimed.values(
        attempts=notification.attempts + 1, claimed_until=now + CLAIM_LIFE, retry_at=None
    )
    return connection.execute(taken).rowcount == 1


def mark_delivered(connection: Connection, target: str, notification: Notification, now: datetime) -> None:
    statement = deliveries.update().where(_is_of(target, notification.key))
    connection.execute(statement.values(delivered_at=now, claimed_until=None, retry_at=None, error=None))
    record_result(connection, target, None, now)


def mark_failed(
    connection: Connection,
    target: str,
    notification: Notification,
    error: str,
    now: datetime,
    retry_at: datetime,
) -> None:
    record_result(connection, target, error, now)
    is_still_ours = deliveries.c.attempts == notification.attempts + 1
    statement = deliveries.update().where(_is_of(target, notification.key), is_still_ours)
    connection.execute(
        statement.values(claimed_until=None, retry_at=retry_at, error=fit(error, REASON_LENGTH))
    )


def _is_of(target: str, key: object) -> ColumnElement[bool]:
    return and_(deliveries.c.target == target, deliveries.c.key == key)


def _is_due(now: datetime) -> ColumnElement[bool]:
    waits = (deliveries.c.claimed_until, deliveries.c.retry_at)
    return and_(deliveries.c.delivered_at.is_(None), *(or_(wait.is_(None), wait <= now) for wait in waits))
