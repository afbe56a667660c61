"""Stores demand, and how far its crawl has come: when each app was asked about, and each review download.

Writing a reply again, or after a newer one, does no harm, so `reparse` uses `save_demand` too.
"""

from collections.abc import Iterable, Sequence
from dataclasses import asdict
from datetime import date, datetime
from typing import NamedTuple

from sqlalchemy import Connection, func, select

from steamstore.items import (
    NEVER,
    Demand,
    DemandAttempt,
    Findings,
    Kind,
    PlayerCount,
    Ranking,
    ReviewHistory,
    ReviewPage,
)
from steamstore.steam.routes.demand import FIRST_CURSOR
from steamstore.storage.bulk import insert_dicts, insert_rows, replace_rows, select_in
from steamstore.storage.schema.columns import fit
from steamstore.storage.schema.demand import (
    LANGUAGE_LENGTH,
    demand_checks,
    player_counts,
    ranks,
    review_days,
    review_downloads,
    review_months,
    review_texts,
)

# Steam's own limit is 8,000.
MAX_REVIEW_LENGTH = 100_000
# Steam's total counts some reviews that it hides.
LEAST_SHARE_OF_TOTAL = 0.9
HIDDEN_REVIEWS = 2


def save_demand(connection: Connection, batch: Iterable[Findings]) -> None:
    for found in (each for findings in batch for each in findings.demand):
        match found:
            case Ranking():
                _save_ranking(connection, found)
            case ReviewHistory():
                _save_months(connection, found)
                _save_days(connection, found)
            case PlayerCount():
                replace_rows(connection, player_counts, [asdict(found)])
            case ReviewPage():
                _save_reviews(connection, found)


def _save_ranking(connection: Connection, ranking: Ranking) -> None:
    chart = {"chart": ranking.chart.value, "country": ranking.country, "day": ranking.day}
    is_on_page = ranks.c.rank.between(ranking.first_rank, ranking.first_rank + len(ranking.keys) - 1)
    connection.execute(ranks.delete().filter_by(**chart).where(is_on_page))
    ranked = enumerate(ranking.keys, ranking.first_rank)
    rows = [chart | {"rank": rank, "app_id": key.id} for rank, key in ranked if key.kind is Kind.APP]
    insert_dicts(connection, ranks, rows)


def _save_months(connection: Connection, history: ReviewHistory) -> None:
    """Steam revises past months, so a reply replaces them all. An empty one is likelier a fault."""
    app_id, seen_at = history.app_id, history.seen_at
    stored_at = connection.scalar(select(func.max(review_months.c.seen_at)).filter_by(app_id=app_id))
    if history.months and seen_at >= (stored_at or seen_at):
        connection.execute(review_months.delete().filter_by(app_id=app_id))
        rows = [(app_id, each.month, each.up, each.down, seen_at) for each in history.months]
        insert_rows(connection, review_months, rows)


def _save_days(connection: Connection, history: ReviewHistory) -> None:
    """Replies overlap, and each day keeps the latest one's counts. Nothing but zeros is likelier a fault."""
    if not (history.months or any(each.up or each.down for each in history.days)):
        return
    stamp = {"app_id": history.app_id, "seen_at": history.seen_at}
    days = select(review_days.c.day).filter_by(app_id=history.app_id)
    newer = set(connection.scalars(days.where(review_days.c.seen_at > history.seen_at)))
    rows = [asdict(each) | stamp for each in history.days if each.day not in newer]
    replace_rows(connection, review_days, rows)


def _save_reviews(connection: Connection, page: ReviewPage) -> None:
    reviews = {review.id: review for review in page.reviews}
    newer = (
        select(review_texts.c.id).filter_by(app_id=page.app_id).where(review_texts.c.seen_at > page.seen_at)
    )
    for row in select_in(connection, newer, review_texts.c.id, reviews):
        del reviews[row["id"]]
    rows = [
        asdict(review)
        | {"language": fit(review.language, LANGUAGE_LENGTH), "text": fit(review.text, MAX_REVIEW_LENGTH)}
        | {"app_id": page.app_id, "seen_at": page.seen_at}
        for review in reviews.values()
    ]
    replace_rows(connection, review_texts, rows)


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


def save_attempt(connection: Connection, attempt: DemandAttempt, found: Sequence[Demand]) -> str | None:
    """Returns what is missing, if this was the last page of a download that is not complete."""
    app_id, cursor = attempt.app_id, attempt.cursor
    # The later pages of a download say nothing of today's new reviews.
    if attempt.has_failed or cursor in ("", FIRST_CURSOR):
        note_check(connection, attempt.source, app_id, attempt.day, was_answered=bool(found))
    if not cursor or (attempt.has_failed and not attempt.is_cursor_refused):
        return None
    download = downloads(connection, [app_id]).get(app_id, Download())
    if cursor != (download.next_cursor or FIRST_CURSOR):
        # Another worker has already moved it on.
        return None
    for page in found:
        if isinstance(page, ReviewPage):
            return _advance(connection, download, page)
    if download.next_cursor:
        # The app is gone or the cursor has expired. The first page will tell which.
        note_download(connection, app_id, download._replace(next_cursor=None))
    return None


def _advance(connection: Connection, download: Download, page: ReviewPage) -> str | None:
    """Move a download past a page that has just been stored."""
    app_id, edits = page.app_id, [review.edited_at for review in page.reviews]
    if not download.next_cursor:
        download = download._replace(began_at=page.seen_at, total=page.total or 0, newest_edit=None)
    if not download.newest_edit:
        # Only the top counts: an edit further down does not vouch for what is newer than the top.
        download = download._replace(newest_edit=max(edits, default=None))
    is_complete, shortfall = False, None
    if download.complete_until and edits and edits[-1] < download.complete_until:
        is_complete = _is_near(count_review_texts(connection, app_id), download.total)
        # If earlier passes have left much out, this one goes on to the end of the list.
        download = download._replace(complete_until=None)
    if not (is_complete or page.next_cursor):
        fetched = count_review_texts(connection, app_id, download.began_at)
        is_complete = _is_near(fetched, download.total)
        if download.total and not is_complete:
            shortfall = f"the list for app {app_id} ends after {fetched:,} of {download.total:,} reviews"
    if is_complete:
        download = download._replace(next_cursor=None, complete_until=download.newest_edit)
    else:
        download = download._replace(next_cursor=page.next_cursor)
    note_download(connection, app_id, download)
    return shortfall


def _is_near(count: int, total: int | None) -> bool:
    return total is not None and count + HIDDEN_REVIEWS >= LEAST_SHARE_OF_TOTAL * total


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
