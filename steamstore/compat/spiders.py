"""Keeps subclasses of the released spider bases working. moved.txt names what is defined here."""

from functools import cache
from operator import attrgetter
from typing import Any

# What a spider once did itself, and its work source does now.
_SOURCE_HOOKS = {
    "flush": "before_commit",
    "acknowledge": "acknowledge",
    "renew": "renew",
    "hand_back": "hand_back",
    "postpone": "postpone",
    "close": "leave",
    "is_waiting": "is_waiting_for_others",
}
_RENAMED_HOOKS = {"release": "let_through", "release_rest": "let_rest_through"}


class ReleasedHooks:
    """A base of WorkerSpider, so that a subclass may override a hook under either name and call `super()`."""

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        for owner in cls.__mro__:
            for old, new in _RENAMED_HOOKS.items():
                if (old in vars(owner)) != (new in vars(owner)):
                    hook = vars(owner).get(old) or vars(owner)[new]
                    setattr(owner, old, hook)
                    setattr(owner, new, hook)


def work_source_of(spider: Any) -> Any:
    """The spider's work source, behind any of the old hooks that the spider's class overrides."""
    spider_class: type = type(spider)
    return _HookedSource(spider) if _overridden(spider_class) else spider.work_source


@cache
def _overridden(spider_class: type) -> dict[str, str]:
    own = [
        vars(each) for each in spider_class.__mro__ if not each.__module__.startswith("steamstore.worker.")
    ]
    return {new: old for new, old in _SOURCE_HOOKS.items() if any(old in names for names in own)}


class _HookedSource:
    def __init__(self, spider: Any) -> None:
        self._spider = spider

    def __getattr__(self, name: str) -> Any:
        spider_class: type = type(self._spider)
        old = _overridden(spider_class).get(name)
        return getattr(self._spider, old) if old else getattr(self._spider.work_source, name)


def _forward(part: str, name: str) -> property:
    return property(attrgetter(f"{part}.{name}"), lambda spider, to: setattr(getattr(spider, part), name, to))


held = _forward("workload", "held")
downloading = _forward("workload", "downloading")
progressed = _forward("workload", "progressed")
holds_suspect = _forward("workload", "holds_quarantined")
before_commit = _forward("work_source", "flush")
acknowledge = _forward("work_source", "acknowledge")
renew = _forward("work_source", "renew")
hand_back = _forward("work_source", "hand_back")
postpone = _forward("work_source", "postpone")
leave = _forward("work_source", "close")
is_waiting_for_others = _forward("work_source", "is_waiting")
settle = _forward("work_source", "settle")
candidates = _forward("work_source", "candidates")


spider = _forward("crawler", "spider")
experimental = False


def lease(self: Any, count: int) -> list[Any]:
    return [self.first_request(work) for work in self.work_source.take(count)]


def note_fault(self: Any, fault: str) -> None:
    self.logger.error("%r", fault)
    self.crawler.stats.inc_value("feed/faults")
    self.work_source.faults.append(fault)


def register() -> None:
    """The item adapter is now registered when its module is imported."""


DUE_LISTING_PRIORITY = 7
DOWNLOADER_STATS = False
STATS_CLASS = "scrapy.statscollectors.MemoryStatsCollector"
