"""What the sweeps still have to ask on a price day, most valuable first. It is read from SQL alone."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from enum import StrEnum
from functools import cache, partial
from typing import NamedTuple

from sqlalchemy import Connection

from steamstore.config import Config
from steamstore.guard.state import failed_prices
from steamstore.items import NEVER, Kind
from steamstore.spiders.sweeps.due_prices import DuePrices, count_swept
from steamstore.spiders.sweeps.walks import (
    API_CATALOGUE,
    BUNDLE_IDS,
    CATALOGUE,
    SALES,
    TAG_NAMES,
    TOP_SELLERS,
    Batch,
    IdProgress,
    Walk,
    WalkProgress,
    highest_bundle_id,
    ranges_of,
)
from steamstore.steam.routes.sources import ITEMS, STORE_PRICES, Source
from steamstore.storage.bulk import chunks
from steamstore.storage.database import Database
from steamstore.storage.first_imports import note_imports
from steamstore.storage.provenance import RESOLVE

# Search pages a day, for all the other countries together, to find the apps that the first does not sell.
ROTATION_PAGES = 200
# A list may have grown by this many pages since its end was read.
GROWTH_PAGES = 2
# Bundles are few, so they are done first among prices of the same age. An app's own sub follows its app.
_KINDS = (Kind.BUNDLE, Kind.APP, Kind.SUB)

Steps = Iterator[list[Batch]]
"""Each step is planned only when the one before it has been stored."""
_PriceSteps = Iterator[tuple[DuePrices, Callable[[Connection], Sequence[int]]]]


class SweepPart(StrEnum):
    """Each part includes those above it."""

    WATCHED = "watched"
    SALES = "sales"
    MAIN = "main"
    ALL = "all"

    def includes(self, other: "SweepPart") -> bool:
        return list(SweepPart).index(self) >= list(SweepPart).index(other)


class Allowance(NamedTuple):
    """What the day's plan lets the sweeps ask of the countries after the first."""

    follows_first: bool = False
    """They are asked about what has changed in the first."""
    walks_sales: bool = True
    requests: float = math.inf
    """After this many in a day, only watched products and changes are asked about."""
    rotation_pages: int | None = None


@dataclass(kw_only=True)
class Agenda:
    database: Database
    config: Config
    day: date
    uses_api: bool
    countries: Sequence[str]
    part: SweepPart = SweepPart.ALL
    allowance: Callable[["Agenda"], Allowance] = field(default=lambda _: Allowance())
    """Called late, as it depends on how many sales the first country has today."""
    _is_early: bool = field(default=False, init=False)
    """Whether `appdetails` could still be behind when the prices were last planned."""

    def catalogue(self) -> Steps:
        is_complete = {country: self._was_imported(country) for country in self.countries}
        self.database.write(note_imports, is_complete, self.config.clock.now())
        for step in self._walk_steps():
            # The first step may only learn how long a list is.
            yield step()
            yield step()

    def catalogue_left(self) -> list[Batch]:
        return [batch for step in self._walk_steps(is_counting=True) for batch in step()]

    def prices(self) -> Steps:
        """While `appdetails` may be behind, it is asked only about apps that have no price at all."""
        self._is_early = self.config.clock.is_early() and not self.uses_api
        for due, select in self._price_steps():
            yield self._batches(due, ids := self.database.read(select))
            if due.only_first_prices:
                continue
            if ids and (left_out := sorted(set(ids).intersection(self.database.read(select)))):
                yield self._batches(due, left_out, is_recheck=True)

    def prices_left(self) -> Counter[Source]:
        """How many prices each source still has to give, but for those that `prices` has put off."""
        left = Counter[Source]()
        allowance = self.allowance(self)
        has_room = self._room_abroad(allowance) > 0
        for due in self._all_due(allowance):
            if due.only_first_prices:
                continue
            if self.part.includes(SweepPart.MAIN) and (has_room or not due.follows_first):
                left[self._source_of(due)] += sum(self.database.read(due.count_by_day).values())
            else:
                ids = {each for select in self._urgent(due) for each in self.database.read(select)}
                left[self._source_of(due)] += len(ids)
        return +left

    def progress(self, walk: Walk, country: str) -> WalkProgress:
        ranges = self.database.read(ranges_of, walk.name, country)
        if walk is BUNDLE_IDS:
            return IdProgress(
                country, self.day, ranges, self.database.read(highest_bundle_id, walk.most_rows)
            )
        return WalkProgress(walk, country, self.day, ranges)

    def _was_imported(self, country: str) -> bool:
        """Whether sweeps before today's have covered the country's catalogue, from either source."""

        def is_covered(walk: Walk) -> bool:
            found = self.progress(walk, country)
            unread = sum(day == NEVER for day, _ in found.due_pages())
            return found.was_ever_finished() and unread <= GROWTH_PAGES and not found.today

        return all(map(is_covered, CATALOGUE)) or is_covered(API_CATALOGUE)

    def _walk_steps(self, *, is_counting: bool = False) -> Iterator[Callable[[], list[Batch]]]:
        first = [country for country in self.countries if country == self.config.country]
        others = [country for country in self.countries if country != self.config.country]
        if self.uses_api:
            if self.part.includes(SweepPart.MAIN):
                yield partial(self._stalest_pages, [API_CATALOGUE], self.countries)
            return
        if self.part.includes(SweepPart.SALES):
            yield partial(self._stalest_pages, [TAG_NAMES], first)
            yield partial(self._changing_pages, [SALES, TOP_SELLERS], first, is_counting)
            if others and self.allowance(self).walks_sales:
                for country in sorted(others, key=self._sales_swept_on):
                    yield partial(self._changing_pages, [SALES], [country], is_counting)
        if self.part.includes(SweepPart.MAIN):
            yield partial(self._stalest_pages, [*CATALOGUE, BUNDLE_IDS], first)
        if self.part.includes(SweepPart.ALL):
            yield partial(self._rotation, others)

    def _sales_swept_on(self, country: str) -> date:
        return min(self.progress(SALES, country).due_pages(), default=(self.day, 0))[0]

    def _stalest_pages(self, walks: Iterable[Walk], countries: Sequence[str]) -> list[Batch]:
        pages = _pages([self.progress(walk, country) for country in countries for walk in walks])
        control = cache(
            lambda country: self.database.read(DuePrices(Kind.BUNDLE, country, self.day).control, RESOLVE)
        )
        return [
            replace(page, kind=Kind.BUNDLE, control=control(page.country))
            if page.walk == BUNDLE_IDS.name
            else page
            for page in pages
        ]

    def _changing_pages(
        self, walks: Iterable[Walk], countries: Sequence[str], is_counting: bool
    ) -> list[Batch]:
        """Yesterday's length says little about these lists, so the first page is asked for alone."""
        found = [self.progress(walk, country) for country in countries for walk in walks]
        begun = {each.walk.name for each in found if each.today or is_counting}
        return [page for page in _pages(found) if page.walk in begun or page.start == 0]

    def _rotation(self, countries: Sequence[str]) -> list[Batch]:
        found = [self.progress(walk, country) for country in countries for walk in CATALOGUE]
        most = self.allowance(self).rotation_pages or ROTATION_PAGES
        return _pages(found)[: max(0, most - sum(len(each.today) for each in found))]

    def _price_steps(self) -> _PriceSteps:
        allowance = self.allowance(self)
        all_due = self._all_due(allowance)
        yield from self._urgent_steps(all_due)
        if not self.part.includes(SweepPart.MAIN):
            return
        if allowance.requests == math.inf:
            yield from self._stalest_steps(all_due)
            return
        yield from self._stalest_steps([due for due in all_due if not due.follows_first])
        abroad = [due for due in all_due if due.follows_first]
        yield from self._urgent_steps(abroad)
        yield from self._stalest_steps(abroad, self._room_abroad(allowance))

    def _urgent_steps(self, all_due: Sequence[DuePrices]) -> _PriceSteps:
        for selects in zip(*map(self._urgent, all_due), strict=True):
            yield from zip(all_due, selects, strict=True)

    def _stalest_steps(self, all_due: Sequence[DuePrices], room: float = math.inf) -> _PriceSteps:
        """Whatever was missed longest goes first, in any country, so that a short budget starves none."""
        groups = [
            (swept_on, _KINDS.index(due.kind), place, count)
            for place, due in enumerate(all_due)
            for swept_on, count in self.database.read(due.count_by_day).items()
        ]
        # A batch is filled up with the next stalest, which their own group then need not ask about.
        ahead = Counter[int]()
        for *_, place, count in sorted(groups):
            due = all_due[place]
            size = self._source_of(due).size
            requests = int(min(math.ceil((count - ahead[place]) / size), room))
            ahead[place] += requests * size - count
            if requests > 0:
                room -= requests
                yield due, partial(due.stalest, count=requests * size)

    def _room_abroad(self, allowance: Allowance) -> float:
        """Requests. What is spent is worked out from the prices, so it holds for all workers and runs."""
        if allowance.requests == math.inf:
            return math.inf
        swept = self.database.read(count_swept, self.day, self.config.countries[1:])
        spent = sum(math.ceil(count / STORE_PRICES[kind].size) for kind, count in swept)
        return max(0, allowance.requests - spent)

    def _urgent(self, due: DuePrices) -> list[Callable[[Connection], Sequence[int]]]:
        wants_sales = self.part.includes(SweepPart.SALES) and not self.uses_api
        return [due.watched, due.about_sales] if wants_sales else [due.watched]

    def _all_due(self, allowance: Allowance) -> list[DuePrices]:
        first = None if self.uses_api else self.config.country
        all_due = (
            DuePrices(
                kind,
                country,
                self.day,
                first,
                only_first_prices=self._is_early and kind is Kind.APP,
                follows_first=allowance.follows_first and country != first,
                sales_ended_by=None if allowance.walks_sales or country == first else self.config.clock.now(),
            )
            for country in self.countries
            for kind in Kind
        )
        failed = self.database.read(failed_prices, self.day)
        return [
            due
            for due in all_due
            if failed.isdisjoint((self._source_of(due).name, country) for country in ("", due.country))
        ]

    def _source_of(self, due: DuePrices) -> Source:
        return ITEMS if self.uses_api else STORE_PRICES[due.kind]

    def _batches(self, due: DuePrices, ids: Sequence[int], *, is_recheck: bool = False) -> list[Batch]:
        source = self._source_of(due)
        control = self.database.read(due.control) if is_recheck else None
        return [
            Batch(
                source_name=source.name,
                country=due.country,
                kind=due.kind,
                ids=tuple(chunk),
                control=control,
                is_recheck=is_recheck,
                is_early=due.only_first_prices,
            )
            for chunk in chunks(ids, source.size - bool(control))
        ]


def _pages(found: Sequence[WalkProgress]) -> list[Batch]:
    """Stalest first. A list of unknown length goes ahead, as its other pages cannot be planned yet."""
    due = [
        (day, each.total is not None, place, start)
        for place, each in enumerate(found)
        for day, start in each.due_pages()
    ]
    return [
        Batch(
            source_name=(each := found[place]).walk.source.name,
            country=each.country,
            walk=each.walk.name,
            start=start,
            count=each.walk.page_size,
            last_total=each.total,
        )
        for *_, place, start in sorted(due)
    ]
