"""Which apps' demand is due, and where each download of reviews stands."""

from collections.abc import Iterable
from datetime import date, datetime
from typing import NamedTuple

from sqlalchemy import Connection, func, select

from steamstore.items import NEVER, Kind, Status
from steamstore.storage.bulk import replace_rows, select_in
from steamstore.storage.schema.demand import demand_checks, review_downloads, review_texts
from steamstore.storage.schema.products import apps
from steamstore.watching.watches import watched_ids
from steamstore.worker.due import POPULAR_REVIEWS


class DemandCheck(NamedTuple):
    asked_on: date = NEVER
    answered_on: date | None = None


class Download(NamedTuple):
    """A pass goes from the last edited review back to `complete_until`, or to the end of the list."""

    next_cursor: str | None = None
    newest_edit: datetime | None = None
    complete_until: datetime | None = None
    began_at: datetime | None = None
    total: int | None = None
    """Steam's count of the reviews when the pass began."""


def watched_apps(connection: Connection) -> list[int]:
    return sorted(set(connection.scalars(watched_ids(Kind.APP))))


def popular_apps(connection: Connection, most: int) -> list[int]:
    """Most reviewed first."""
    query = select(apps.c.id).where(apps.c.review_count >= POPULAR_REVIEWS)
    return list(connection.scalars(query.order_by(apps.c.review_count.desc(), apps.c.id.desc()).limit(most)))


def reviewed_apps(connection: Connection, most: int) -> list[int]:
    """Those that the store lists, most reviewed first."""
    query = select(apps.c.id).where(
        apps.c.review_count > 0, apps.c.status.in_([Status.NEW.value, Status.OK.value])
    )
    return list(connection.scalars(query.order_by(apps.c.review_count.desc(), apps.c.id.desc()).limit(most)))


def count_review_texts(connection: Connection, app_id: int, seen_since: datetime | None = None) -> int:
    query = select(func.count()).where(review_texts.c.app_id == app_id)
    return connection.scalar(query.where(review_texts.c.seen_at >= seen_since) if seen_since else query) or 0


def checks_of(connection: Connection, source: str, app_ids: Iterable[int]) -> dict[int, DemandCheck]:
    rows = select_in(
        connection, select(demand_checks).filter_by(source=source), demand_checks.c.app_id, app_ids
    )
    return {row["app_id"]: DemandCheck(row["asked_on"], row["answered_on"]) for row in rows}


def note_check(connection: Connection, source: str, app_id: int, day: date, *, was_answered: bool) -> None:
    answered_on = (
        day if was_answered else checks_of(connection, source, [app_id]).get(app_id, DemandCheck())[1]
    )
    row = {"source": source, "app_id": app_id, "asked_on": day, "answered_on": answered_on}
    replace_rows(connection, demand_checks, [row])


def downloads(connection: Connection, app_ids: Iterable[int] | None = None) -> dict[int, Download]:
    """Of these apps, or of all that have one."""
    query = select(review_downloads)
    if app_ids is None:
        rows = [row._asdict() for row in connection.execute(query)]
    else:
        rows = select_in(connection, query, review_downloads.c.app_id, app_ids)
    return {row.pop("app_id"): Download(**row) for row in rows}


def note_download(connection: Connection, app_id: int, download: Download) -> None:
    replace_rows(connection, review_downloads, [{"app_id": app_id, **download._asdict()}])
