"""Notes what a request has settled. This is committed with its findings, so a kill cannot leave a gap."""

from datetime import date

from sqlalchemy import Connection

from steamstore.demand.agenda import Ask
from steamstore.items import Findings, ReviewPage
from steamstore.steam.demand import FIRST_CURSOR
from steamstore.storage.due_demand import Download, downloads, note_check, note_download
from steamstore.storage.swept_ranges import SweptRange, note_range


def note_answer(connection: Connection, ask: Ask, day: date, findings: Findings) -> None:
    for sweep in findings.sweeps:
        swept = SweptRange(ask.start, ask.source.size, sweep.total or 0, day, sweep.seen_at)
        note_range(connection, ask.walk, sweep.country, swept)
    # The later pages of a download say nothing of today's new reviews.
    if ask.app_id and ask.cursor in ("", FIRST_CURSOR):
        note_check(connection, ask.source_name, ask.app_id, day, was_answered=True)
    for page in findings.demand:
        if isinstance(page, ReviewPage) and (download := _waiting_for(connection, ask)):
            note_download(connection, ask.app_id, download.after(page))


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
