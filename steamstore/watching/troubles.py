"""Stores operational problems, such as a full disk. Each queues one notice, and later one all-clear."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta
from secrets import token_hex

from sqlalchemy import ColumnElement, Connection, func, select

from steamstore.storage.schema.columns import NAME_LENGTH, REASON_LENGTH, fit
from steamstore.storage.schema.history import current_prices
from steamstore.storage.schema.operating import troubles
from steamstore.watching.alerts import queue_notification

TROUBLE_KEYS = "trouble/"


@dataclass(frozen=True, slots=True)
class Trouble:
    name: str
    summary: str
    detail: str
    command: str | None = None
    told_after: timedelta = timedelta()
    """How long it must last to be worth a notice."""


def report_trouble(connection: Connection, trouble: Trouble, now: datetime) -> None:
    name = fit(trouble.name, NAME_LENGTH)
    known = connection.execute(select(troubles).filter_by(name=name)).first()
    row = troubles.update().filter_by(name=name)
    if known:
        connection.execute(row.values(seen_at=now))
    else:
        facts = {"summary": fit(trouble.summary, REASON_LENGTH), "command": trouble.command}
        connection.execute(troubles.insert().values(name=name, began_at=now, seen_at=now, **facts))
    if now - (known.began_at if known else now) >= trouble.told_after:
        notice = token_hex(16)
        # If several workers see the same trouble, only one updates the row and queues the notice.
        if connection.execute(row.where(troubles.c.notice.is_(None)).values(notice=notice)).rowcount:
            queue_notification(connection, f"{TROUBLE_KEYS}{notice}", trouble.summary, trouble.detail, now)


def clear_troubles(connection: Connection, now: datetime, *conditions: ColumnElement[bool]) -> None:
    for row in connection.execute(select(troubles).where(*conditions)).all():
        connection.execute(troubles.delete().filter_by(name=row.name))
        if row.notice:
            body = f"This has passed: {row.summary}. It began at {row.began_at:%Y-%m-%d %H:%M} UTC."
            queue_notification(
                connection, f"{TROUBLE_KEYS}{row.notice}/passed", f"All clear: {row.summary}", body, now
            )


def present_troubles(connection: Connection) -> list[dict[str, str]]:
    """Those that were worth a notice, as JSON."""
    told = select(troubles).where(troubles.c.notice.is_not(None)).order_by(troubles.c.began_at)
    return [
        {"summary": row.summary, "began_at": f"{row.began_at.isoformat()}Z"}
        for row in connection.execute(told)
    ]


def stale_countries(connection: Connection, countries: Iterable[str], since: datetime) -> dict[str, datetime]:
    """The countries whose newest price is older than `since`, each with the time of that price."""
    seen_at, stale = current_prices.c.seen_at, {}
    for country in countries:
        prices = select(seen_at).where(current_prices.c.country == country)
        # One fresh price is found at once, where finding the newest reads them all.
        if connection.scalar(prices.where(seen_at >= since).limit(1)):
            continue
        if newest := connection.scalar(prices.with_only_columns(func.max(seen_at))):
            stale[country] = newest
    return stale
