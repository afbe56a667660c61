"""One request of a sweep, and its form in the day's queue."""

from dataclasses import asdict, dataclass, replace
from typing import Self

from steamstore.backoff import halves
from steamstore.frontier.tasks import Task
from steamstore.items import Kind, ProductKey
from steamstore.steam.sources import SOURCES, Question, Source
from steamstore.sweeping.walks import BUNDLE_IDS, WALKS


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
