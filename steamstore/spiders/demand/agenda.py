"""The requests that the demand spider still has to make today, most valuable first, from SQL alone."""

from collections.abc import Collection, Sequence
from dataclasses import asdict, dataclass, fields
from datetime import date, timedelta
from typing import NamedTuple, Self

from sqlalchemy import Connection, select

from steamstore.catalogue.search.conditions import watched_ids
from steamstore.frontier.tasks import Task
from steamstore.items import NEVER, Kind, ProductKey, Status
from steamstore.spiders.sweeps.walks import TOP_SELLERS, Walk, WalkProgress, ranges_of
from steamstore.steam.routes.demand import FIRST_CURSOR
from steamstore.steam.routes.sources import HISTOGRAM, PLAYERS, REVIEWS, SEARCH, SOURCES, Question, Source
from steamstore.storage.schema.products import apps
from steamstore.storage.writes.demand import DemandCheck, Download, checks_of, downloads
from steamstore.worker.due import POPULAR_REVIEWS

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

    @property
    def meta(self) -> dict[str, bool]:
        """For its request."""
        return {
            "is_batch": self.source.is_on_api_host,
            "is_optional": True,
            # Scrapy's cache would keep the authors.
            "dont_cache": self.source is REVIEWS,
        }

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
