"""The lists that are walked page by page, and the pages of each that are due."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, replace
from datetime import date, timedelta
from typing import NamedTuple, Self

from sqlalchemy import Connection, func, select

from steamstore.backoff import halves
from steamstore.frontier.tasks import Task
from steamstore.items import NEVER, UNKNOWN_TITLE, Kind, ProductKey, SweptRange
from steamstore.steam.routes.sources import (
    APP_TYPES,
    BUNDLES,
    MAX_LIST_LENGTH,
    QUERY,
    SEARCH,
    SOURCES,
    TAGS,
    Question,
    Source,
)
from steamstore.storage.schema.crawling import swept_ranges
from steamstore.storage.schema.products import bundles


class Walk(NamedTuple):
    name: str
    source: Source
    filters: str = ""
    most_rows: int = MAX_LIST_LENGTH
    is_never_empty: bool = False

    @property
    def page_size(self) -> int:
        """A request for ids keeps one place for a control."""
        return self.source.size - (self.source is BUNDLES)


# Of the sort orders, only the one by name keeps every row.
_BY_NAME = "sort_by=Name_ASC"

TAG_NAMES = Walk("tags", TAGS)
SALES = Walk("sales", SEARCH, f"specials=1&{_BY_NAME}")
TOP_SELLERS = Walk("top sellers", SEARCH, "filter=topsellers", most_rows=500)
CATALOGUE = tuple(
    Walk(name, SEARCH, f"category1={category}&{_BY_NAME}", is_never_empty=name == "game")
    for category, name in APP_TYPES.items()
)
API_CATALOGUE = Walk("query", QUERY, is_never_empty=True)
# Search may list no bundles. Row n of this list is the id n + 1, whether or not a bundle has it.
BUNDLE_IDS = Walk("bundle ids", BUNDLES, most_rows=1_000_000)

WALKS = {walk.name: walk for walk in (TAG_NAMES, SALES, TOP_SELLERS, *CATALOGUE, API_CATALOGUE, BUNDLE_IDS)}

BUNDLE_WALK_DAYS = 7
# The store's highest bundle id in November 2026.
RECORDED_BUNDLE_ID = 94_275
# Asked even far beyond the highest known bundle, so that a long gap does not end the walk.
_PROBED_IDS = [RECORDED_BUNDLE_ID // 2**halvings for halvings in range(6)]


def ranges_of(connection: Connection, walk: str, country: str) -> list[SweptRange]:
    query = select(*swept_ranges.c[SweptRange._fields]).filter_by(walk=walk, country=country)
    return [SweptRange(*row) for row in connection.execute(query.order_by(swept_ranges.c.first_row))]


def highest_bundle_id(connection: Connection, most: int) -> int:
    """Of those that the store has described, as an id in a link or a watch may be a slip."""
    query = select(func.max(bundles.c.id)).where(bundles.c.id <= most, bundles.c.title != UNKNOWN_TITLE)
    return connection.scalar(query) or 0


class WalkProgress:
    """How far one country's walk of one list has come."""

    def __init__(self, walk: Walk, country: str, day: date, ranges: Sequence[SweptRange]) -> None:
        self.walk, self.country = walk, country
        # A clock that ran fast may have left ranges in the future, which prove nothing.
        self._ranges = [each for each in ranges if each.swept_on <= day]
        self.today = [each for each in self._ranges if each.swept_on == day]
        self._day = day
        latest = max(self._ranges, key=lambda each: (each.swept_on, each.seen_at), default=None)
        self.total = latest.total if latest else None
        """The length of the list when it was last seen."""

    def due_pages(self) -> list[tuple[date, int]]:
        """The day of its last sweep and the first row of each page that today still lacks."""
        end = max(1, min(self.total or 0, self.walk.most_rows))
        days = self._last_sweeps(range(0, end, self.walk.page_size), end)
        return [(day, start) for day, start in days if day < self._day]

    def _last_sweeps(self, starts: Iterable[int], end: int = MAX_LIST_LENGTH) -> list[tuple[date, int]]:
        size = self.walk.page_size
        oldest = dict.fromkeys(starts, self._day)
        covered = dict.fromkeys(oldest, 0)
        for each in self._ranges:
            start = each.first_row // size * size
            if start in oldest and each.first_row <= start + covered[start]:
                covered[start] = max(covered[start], each.first_row + each.row_count - start)
                oldest[start] = min(oldest[start], each.swept_on)
        return [
            (oldest[start] if covered[start] >= min(size, end - start) else NEVER, start) for start in oldest
        ]

    def lacks_only_its_end(self) -> bool:
        """Whether today's ranges run from the first row without a gap."""
        ends = [0, *(each.first_row + each.row_count for each in self.today)]
        return bool(self.today) and all(
            each.first_row <= end for each, end in zip(self.today, ends, strict=False)
        )

    def was_ever_finished(self) -> bool:
        return self.total is not None and sum(each.row_count for each in self._ranges) >= 0.99 * self.total


class IdProgress(WalkProgress):
    """The list of bundle ids states no length, so it is taken to end some way past the `highest` known."""

    def __init__(self, country: str, day: date, ranges: Sequence[SweptRange], highest: int) -> None:
        super().__init__(BUNDLE_IDS, country, day, ranges)
        self.total = highest

    def due_pages(self) -> list[tuple[date, int]]:
        """A weekly page counts as swept on the last day that its sweep held for."""
        daily, weekly = bundle_id_pages(self.total or 0)
        held = timedelta(BUNDLE_WALK_DAYS - 1)
        days = self._last_sweeps(daily)
        days += [(day if day == NEVER else day + held, start) for day, start in self._last_sweeps(weekly)]
        return [(day, start) for day, start in days if day < self._day]


def bundle_id_pages(highest: int) -> tuple[range, list[int]]:
    """The first rows of the pages that are asked daily, and of the others, which are asked weekly.

    A bundle gets its id before it is published, so new ones also appear a little below the highest.
    """
    size, margin = BUNDLE_IDS.page_size, max(1000, highest // 25)
    daily = range(max(0, highest - margin) // size * size, highest + margin, size)
    probes = {(each - 1) // size * size for each in _PROBED_IDS}
    return daily, [*range(0, daily.start, size), *sorted(each for each in probes if each >= daily.stop)]


@dataclass(frozen=True, kw_only=True)
class Batch:
    """Either some products of one kind, or a range of a walk."""

    source_name: str
    country: str
    kind: str = Kind.APP
    ids: tuple[int, ...] = ()
    control: int | None = None
    walk: str = ""
    start: int = 0
    count: int = 0
    last_total: int | None = None
    """The length of the walk's list when this was planned."""
    is_recheck: bool = False
    is_early: bool = False
    """The answer will be provisional, so the same question may be queued again later that day."""

    @classmethod
    def of(cls, task: Task) -> Self:
        batch = cls(source_name=task.url, **task.data)
        return replace(batch, ids=tuple(batch.ids))

    def task(self, priority: int = 0) -> Task:
        data = asdict(self)
        # What helps to judge the reply does not make it another request.
        identity = repr(replace(self, control=None, last_total=None))
        return Task(data.pop("source_name"), data, priority, identity)

    @property
    def source(self) -> Source:
        return SOURCES[self.source_name]

    @property
    def size(self) -> int:
        return len(self.ids) or self.count

    @property
    def keys(self) -> list[ProductKey]:
        ids = range(self.start + 1, self.start + self.count + 1) if self.walk == BUNDLE_IDS.name else self.ids
        return [ProductKey(Kind(self.kind), each) for each in ids if each != self.control]

    @property
    def controls(self) -> list[ProductKey]:
        return [ProductKey(Kind(self.kind), self.control)] if self.control else []

    def overlaps(self, other: Self) -> bool:
        return self.start < other.start + other.count and other.start < self.start + self.count

    def path(self, language: str) -> str:
        question = Question(
            country=self.country,
            language=language,
            keys=self.keys + self.controls,
            filters=WALKS[self.walk].filters if self.walk else "",
            start=self.start,
            count=self.count,
        )
        return self.source.path(question)

    def halves(self) -> list[Self]:
        if self.ids:
            return [replace(self, ids=tuple(half)) for half in halves(self.ids)]
        rows = range(self.start, self.start + self.count)
        return [replace(self, start=half[0], count=len(half)) for half in halves(rows)]
