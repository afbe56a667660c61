"""The requests that the demand spider still has to make today, most valuable first, from SQL alone."""

from collections.abc import Collection, Sequence
from dataclasses import asdict, dataclass
from datetime import date, timedelta
from itertools import chain, zip_longest
from typing import NamedTuple, Self

from sqlalchemy import Connection

from steamstore.frontier.tasks import Task
from steamstore.items import NEVER, Kind, ProductKey
from steamstore.steam.demand import FIRST_CURSOR
from steamstore.steam.sources import HISTOGRAM, PLAYERS, REVIEWS, SEARCH, SOURCES, Question, Source
from steamstore.storage.due_demand import Check, Download, checks_of, downloads, popular_apps, watched_apps
from steamstore.storage.swept_ranges import ranges_of
from steamstore.sweeping.walks import TOP_SELLERS, Progress, Walk

DEMAND_SHARE = 0.03
MOST_WISHLISTED = Walk("most wishlisted", SEARCH, "filter=popularwishlist", most_rows=500)
# The catalogue's sweep usually walks the top sellers, and then none of their pages is due here.
CHART_WALKS = {walk.name: walk for walk in (TOP_SELLERS, MOST_WISHLISTED)}


class Round(NamedTuple):
    """How many of the most reviewed apps a source is asked about, and every how many days."""

    apps: int
    days: int


ROUNDS = {HISTOGRAM: Round(5000, 7), PLAYERS: Round(500, 1), REVIEWS: Round(500, 7)}


@dataclass(frozen=True, kw_only=True)
class Ask:
    """One request: about an app, or for a page of a chart."""

    source_name: str
    app_id: int = 0
    cursor: str = ""
    """Set for a page of a download of all reviews. Without it, the newest reviews are a sample."""
    complete_until: str = ""
    """Tells the same cursor in two passes apart."""
    walk: str = ""
    start: int = 0

    @classmethod
    def of(cls, task: Task) -> Self:
        return cls(source_name=task.url, **task.data)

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

    def first_asks(self, connection: Connection, sources: Collection[Source]) -> list[Ask]:
        """About the named or the watched apps, and the charts."""
        chosen = self.app_ids or watched_apps(connection)
        lists = [self._about(connection, each, chosen) for each in (HISTOGRAM, PLAYERS) if each in sources]
        return _interleave(lists) + self.next_pages(connection, sources)

    def next_pages(self, connection: Connection, sources: Collection[Source]) -> list[Ask]:
        """Of charts and of reviews. Each can be planned only once the page before it is stored."""
        charts = self._chart_pages(connection) if SEARCH in sources else []
        return charts + (self._review_pages(connection) if REVIEWS in sources else [])

    def popular_asks(self, connection: Connection, sources: Collection[Source]) -> list[Ask]:
        if self.app_ids:
            return []
        return _interleave([self._popular(connection, each) for each in ROUNDS if each in sources])

    def _about(self, connection: Connection, source: Source, ids: Sequence[int], days: int = 1) -> list[Ask]:
        return [
            Ask(source_name=source.name, app_id=each) for each in self._due(connection, source, ids, days)
        ]

    def _popular(self, connection: Connection, source: Source) -> list[Ask]:
        most, days = ROUNDS[source]
        downloading = self._full_downloads(connection) if source is REVIEWS else ()
        ids = [each for each in popular_apps(connection, most) if each not in downloading]
        return self._about(connection, source, ids, days)

    def _full_downloads(self, connection: Connection) -> dict[int, Download]:
        """The apps whose every review is wanted."""
        chosen = self.app_ids or watched_apps(connection)
        return dict.fromkeys(chosen, Download()) | downloads(connection, self.app_ids or None)

    def _due(self, connection: Connection, source: Source, ids: Sequence[int], days: int) -> list[int]:
        """Those asked about longest ago go first, so that neither a short budget nor a fault starves any."""
        if self.app_ids:
            return list(ids)
        checks = dict.fromkeys(ids, Check()) | checks_of(connection, source.name, ids)
        stale_on = self.day - timedelta(days)
        due = [each for each in ids if (checks[each].answered_on or NEVER) <= stale_on]
        return sorted(due, key=lambda each: checks[each].asked_on)

    def _review_pages(self, connection: Connection) -> list[Ask]:
        downloading = self._full_downloads(connection)
        due = set(self._due(connection, REVIEWS, list(downloading), 1))
        pages = []
        for app_id, (cursor, _, complete_until) in downloading.items():
            if cursor or app_id in due:
                until = str(complete_until) if cursor else ""
                cursor = cursor or FIRST_CURSOR
                pages.append(
                    Ask(source_name=REVIEWS.name, app_id=app_id, cursor=cursor, complete_until=until)
                )
        return pages

    def _chart_pages(self, connection: Connection) -> list[Ask]:
        pages = []
        for name, walk in CHART_WALKS.items():
            chart = Progress(walk, self.country, self.day, ranges_of(connection, name, self.country))
            # Yesterday's length says little, so the first page is asked for alone.
            starts = [start for _, start in chart.due_pages()] if chart.today else [0]
            pages += [Ask(source_name=SEARCH.name, walk=name, start=start) for start in starts]
        return pages


def _interleave(lists: list[list[Ask]]) -> list[Ask]:
    return [ask for ask in chain.from_iterable(zip_longest(*lists)) if ask]
