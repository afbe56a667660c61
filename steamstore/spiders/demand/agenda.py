"""The requests that the demand spider still has to make today, most valuable first, from SQL alone."""

from collections.abc import Collection, Sequence
from dataclasses import asdict, dataclass, fields
from datetime import date, timedelta
from typing import NamedTuple, Self

from sqlalchemy import Connection

from steamstore.frontier.tasks import Task
from steamstore.items import NEVER, Findings, Kind, ProductKey, ReviewPage
from steamstore.spiders.demand.due import (
    DemandCheck,
    Download,
    checks_of,
    count_review_texts,
    downloads,
    note_check,
    note_download,
    popular_apps,
    reviewed_apps,
    watched_apps,
)
from steamstore.spiders.sweeps.swept_ranges import SweptRange, note_range, ranges_of
from steamstore.spiders.sweeps.walks import TOP_SELLERS, Walk, WalkProgress
from steamstore.steam.routes.demand import FIRST_CURSOR
from steamstore.steam.routes.sources import HISTOGRAM, PLAYERS, REVIEWS, SEARCH, SOURCES, Question, Source

DEMAND_SHARE = 0.03
MOST_WISHLISTED = Walk("most wishlisted", SEARCH, "filter=popularwishlist", most_rows=500)
# The catalogue's sweep usually walks the top sellers, and then none of their pages is due here.
CHART_WALKS = {walk.name: walk for walk in (TOP_SELLERS, MOST_WISHLISTED)}


class Round(NamedTuple):
    """How many of the most reviewed apps a source is asked about, and every how many days."""

    apps: int
    days: int


ROUNDS = {HISTOGRAM: Round(5000, 7), PLAYERS: Round(500, 1), REVIEWS: Round(500, 7)}
# When the budget is short, popular apps get this many histories for each page of review texts.
HISTORIES_A_REVIEW_PAGE = 3
CONTROLS = 3
CONTROLS_AMONG = 500


@dataclass(frozen=True, kw_only=True)
class Ask:
    """One request: about an app, or for a page of a chart."""

    source_name: str
    app_id: int = 0
    cursor: str = ""
    """Set for a page of a download of all reviews. Without it, the newest reviews are a sample."""
    pass_began_at: str = ""
    """Tells the same cursor in two passes apart."""
    walk: str = ""
    start: int = 0
    control_for: str = ""
    """The worker that asks about this app, which the source ought to know, to learn if the route is gone."""

    @classmethod
    def of(cls, task: Task) -> Self:
        known = {each.name: task.data[each.name] for each in fields(cls) if each.name in task.data}
        return cls(source_name=task.url, **known)

    def task(self, priority: int) -> Task:
        data = asdict(self)
        return Task(data.pop("source_name"), data, priority)

    @property
    def source(self) -> Source:
        return SOURCES[self.source_name]

    @property
    def keys(self) -> list[ProductKey]:
        return [ProductKey(Kind.APP, self.app_id)] if self.app_id else []

    def path(self, country: str, language: str) -> str:
        question = Question(
            country=country,
            language=language,
            keys=self.keys,
            filters=CHART_WALKS[self.walk].filters if self.walk else "",
            start=self.start,
            count=self.source.size,
            cursor=self.cursor or FIRST_CURSOR,
        )
        return self.source.path(question)


@dataclass(kw_only=True)
class DemandAgenda:
    """Without `app_ids` it is about the watched and the popular apps, and leaves out what is fresh."""

    day: date
    country: str
    app_ids: Sequence[int] = ()
    wants_all_reviews: bool = True
    """Of the apps in `app_ids`, or only their newest."""

    def first_asks(self, connection: Connection, sources: Collection[Source]) -> list[Ask]:
        """The charts, and the histories and players of the named or the watched apps."""
        chosen = self.app_ids or watched_apps(connection)
        lists = [self._about(connection, each, chosen) for each in (HISTOGRAM, PLAYERS) if each in sources]
        about, charts = _interleave([(1, each) for each in lists]), self.chart_pages(connection, sources)
        return about + charts if self.app_ids else charts + about

    def later_asks(self, connection: Connection, sources: Collection[Source]) -> list[Ask]:
        """The newest reviews of the named or the watched apps, in turn with all about the popular ones."""
        chosen = self.app_ids or watched_apps(connection)
        lists = []
        if REVIEWS in sources:
            lists.append((1, self._about(connection, REVIEWS, chosen)))
        for source, (most, days) in ROUNDS.items():
            if source in sources and not self.app_ids:
                asks = self._about(connection, source, popular_apps(connection, most), days)
                lists.append((HISTORIES_A_REVIEW_PAGE if source is REVIEWS else 1, asks))
        return _interleave(lists)

    def controls(self, connection: Connection, source: Source, worker: str) -> list[Ask]:
        """Apps that the source ought to know: those it has answered about, if it has, and of any size."""
        listed = reviewed_apps(connection, CONTROLS_AMONG)
        checks = checks_of(connection, source.name, listed)
        answered = [each for each in listed if checks.get(each, DemandCheck()).answered_on]
        ids = answered if len(answered) >= CONTROLS else listed
        if len(ids) < CONTROLS:
            return []
        spread = (ids[place * (len(ids) - 1) // (CONTROLS - 1)] for place in range(CONTROLS))
        return [Ask(source_name=source.name, app_id=each, control_for=worker) for each in spread]

    def _about(self, connection: Connection, source: Source, ids: Sequence[int], days: int = 1) -> list[Ask]:
        downloading = self._full_downloads(connection) if source is REVIEWS else {}
        due = self._due(connection, source, [each for each in ids if each not in downloading], days)
        return [Ask(source_name=source.name, app_id=each) for each in due]

    def _full_downloads(self, connection: Connection) -> dict[int, Download]:
        """The apps whose every review is wanted, now or by an earlier request."""
        if not self.wants_all_reviews and self.app_ids:
            return {}
        return dict.fromkeys(self.app_ids, Download()) | downloads(connection, self.app_ids or None)

    def _due(self, connection: Connection, source: Source, ids: Sequence[int], days: int) -> list[int]:
        """Those asked about longest ago go first, so that neither a short budget nor a fault starves any."""
        if self.app_ids:
            return list(ids)
        checks = dict.fromkeys(ids, DemandCheck()) | checks_of(connection, source.name, ids)
        stale_on = self.day - timedelta(days)
        due = [each for each in ids if (checks[each].answered_on or NEVER) <= stale_on]
        return sorted(due, key=lambda each: checks[each].asked_on)

    def review_pages(self, connection: Connection, sources: Collection[Source]) -> list[Ask]:
        """The next page of each download. Passes begin before others go on, as most need only one page."""
        downloading = self._full_downloads(connection) if REVIEWS in sources else {}
        resting = [app_id for app_id, each in downloading.items() if not each.next_cursor]
        due = self._due(connection, REVIEWS, resting, 1)
        pages = [Ask(source_name=REVIEWS.name, app_id=each, cursor=FIRST_CURSOR) for each in due]
        return pages + [
            Ask(source_name=REVIEWS.name, app_id=app_id, cursor=cursor, pass_began_at=str(each.began_at))
            for app_id, each in downloading.items()
            if (cursor := each.next_cursor)
        ]

    def chart_pages(self, connection: Connection, sources: Collection[Source]) -> list[Ask]:
        if SEARCH not in sources:
            return []
        pages = []
        for name, walk in CHART_WALKS.items():
            chart = WalkProgress(walk, self.country, self.day, ranges_of(connection, name, self.country))
            # Yesterday's length says little, so the first page is asked for alone.
            starts = [start for _, start in chart.due_pages()] if chart.today else [0]
            pages += [Ask(source_name=SEARCH.name, walk=name, start=start) for start in starts]
        return pages


def _interleave(lists: list[tuple[int, list[Ask]]]) -> list[Ask]:
    """Each list comes with its stride: one of its asks goes into every so many rounds."""
    placed = [(stride * place, ask) for stride, asks in lists for place, ask in enumerate(asks, 1)]
    return [ask for _, ask in sorted(placed, key=lambda each: each[0])]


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
