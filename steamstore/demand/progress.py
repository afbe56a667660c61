"""Notes what a request has settled. This is committed with its findings, so a kill cannot leave a gap."""

from datetime import date

from sqlalchemy import Connection

from steamstore.demand.agenda import Ask
from steamstore.items import Findings, ReviewPage
from steamstore.steam.demand import FIRST_CURSOR
from steamstore.storage.due_demand import Download, count_review_texts, downloads, note_check, note_download
from steamstore.storage.swept_ranges import SweptRange, note_range

# Steam's total counts some reviews that it hides.
LEAST_SHARE_OF_TOTAL = 0.9
HIDDEN_REVIEWS = 2


def note_answer(connection: Connection, ask: Ask, day: date, findings: Findings) -> str | None:
    """Returns what is missing, if this was the last page of a download that is not complete."""
    for sweep in findings.sweeps:
        swept = SweptRange(ask.start, ask.source.size, sweep.total or 0, day, sweep.seen_at)
        note_range(connection, ask.walk, sweep.country, swept)
    # The later pages of a download say nothing of today's new reviews.
    if ask.app_id and ask.cursor in ("", FIRST_CURSOR):
        note_check(connection, ask.source_name, ask.app_id, day, was_answered=bool(findings.demand))
    if not (ask.cursor and (download := _waiting_for(connection, ask))):
        return None
    for page in findings.demand:
        if isinstance(page, ReviewPage):
            return _advance(connection, download, page)
    if download.next_cursor:
        # The app is gone or the cursor has expired. The first page will tell which.
        note_download(connection, ask.app_id, download._replace(next_cursor=None))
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


def note_failure(connection: Connection, ask: Ask, day: date, *, is_refused: bool) -> None:
    if ask.app_id:
        note_check(connection, ask.source_name, ask.app_id, day, was_answered=False)
    if is_refused and ask.cursor != FIRST_CURSOR and (download := _waiting_for(connection, ask)):
        # The cursor has expired, so the pass begins again.
        note_download(connection, ask.app_id, download._replace(next_cursor=None))


def _waiting_for(connection: Connection, ask: Ask) -> Download | None:
    """The download whose next page this is, unless another worker has already moved it on."""
    download = downloads(connection, [ask.app_id]).get(ask.app_id, Download())
    return download if ask.cursor == (download.next_cursor or FIRST_CURSOR) else None
