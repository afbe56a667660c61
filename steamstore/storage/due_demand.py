"""Which apps' demand is due, and where each download of reviews stands."""

from collections.abc import Iterable
from datetime import date, datetime
from typing import NamedTuple

from sqlalchemy import Connection, select

from steamstore.items import NEVER, Kind, ReviewPage
from steamstore.storage.bulk import replace_rows, select_in
from steamstore.storage.due import POPULAR_REVIEWS
from steamstore.storage.schema.demand import demand_checks, review_downloads
from steamstore.storage.schema.products import apps
from steamstore.storage.watches import watched_ids


class Check(NamedTuple):
    asked_on: date = NEVER
    answered_on: date | None = None


class Download(NamedTuple):
    """A pass goes from the last edited review back to `complete_until`, or to the end of the list."""

    next_cursor: str | None = None
    newest_edit: datetime | None = None
    complete_until: datetime | None = None

    def after(self, page: ReviewPage) -> "Download":
        edits = [review.edited_at for review in page.reviews]
        # Only the first page counts: an edit on a later one does not vouch for what is newer than the first.
        newest = self.newest_edit if self.next_cursor else max(edits, default=self.complete_until)
        has_caught_up = self.complete_until and edits and edits[-1] < self.complete_until
        if page.next_cursor and not has_caught_up:
            return Download(page.next_cursor, newest, self.complete_until)
        return Download(None, newest, newest)


def watched_apps(connection: Connection) -> list[int]:
    return sorted(set(connection.scalars(watched_ids(Kind.APP))))


def popular_apps(connection: Connection, most: int) -> list[int]:
    """Most reviewed first."""
    query = select(apps.c.id).where(apps.c.review_count >= POPULAR_REVIEWS)
    return list(connection.scalars(query.order_by(apps.c.review_count.desc(), apps.c.id.desc()).limit(most)))


def checks_of(connection: Connection, source: str, app_ids: Iterable[int]) -> dict[int, Check]:
    rows = select_in(
        connection, select(demand_checks).filter_by(source=source), demand_checks.c.app_id, app_ids
    )
    return {row["app_id"]: Check(row["asked_on"], row["answered_on"]) for row in rows}


def note_check(connection: Connection, source: str, app_id: int, day: date, *, was_answered: bool) -> None:
    answered_on = day if was_answered else checks_of(connection, source, [app_id]).get(app_id, Check())[1]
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
