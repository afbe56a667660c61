"""The daily run: the audit, watched products, sales, the catalogue and prices, demand, and then pages."""

import asyncio
import math
from collections import Counter
from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass, field

from scrapy.crawler import Crawler

from steamstore.errors import SteamstoreError
from steamstore.guard.state import is_audit_due
from steamstore.items import Kind
from steamstore.operations.daily.crawls import (
    CATALOGUE,
    DEMAND,
    PAGES,
    PRICES,
    RATES,
    SALE_PRICES,
    SALES,
    SWEEPS,
    WATCHED_PRICES,
    Crawls,
    Observer,
    Step,
)
from steamstore.spiders.demand.agenda import DEMAND_SHARE, ROUNDS, popular_apps
from steamstore.spiders.sweeps.health import MissingRouteError
from steamstore.spiders.sweeps.plan import LEAST_FULL_SWEEP_SHARE, SWEEP_SHARE, Plan, audit_cost, plan_for
from steamstore.steam.routes.sources import HISTOGRAM
from steamstore.storage.progress import count_products, scan_counts
from steamstore.worker.due import DueCursor, Urgency
from steamstore.worker.work import SECONDS_A_DAY

# A long watch list must not keep the sales waiting. The rest of it leads the other pages.
FIRST_WATCHED_PAGES = 100
# Of what a tight limit leaves, the lists of sales get this much, and the prices in doubt the rest.
SALES_LIST_SHARE = 0.75


@dataclass
class DailyRun:
    observer: Observer
    stats: Counter[str] = field(default_factory=Counter)
    ending: str | None = None
    """Why something is left: `interrupted`, `limit`, `day_ended`, `early`, `failed` or `incomplete`."""
    left: dict[str, int] = field(default_factory=dict)
    """How many of each `catalogue request`, `price` and `page` are still due."""
    failure: SteamstoreError | None = None
    """Of a sweep that failed for good. Pages were read all the same."""
    _crawls: Crawls | None = field(default=None, init=False)

    async def run(
        self,
        overrides: Mapping[str, object],
        *,
        steps: tuple[Step, ...] | None = None,
        limit: int | None = None,
    ) -> None:
        """Follow the day's plan, or else run just `steps`, whose sweeps get half of a limit at most."""
        if self.ending:
            return
        with closing(Crawls(overrides, self.observer, self.stats, limit)) as crawls:
            self._crawls = crawls
            if steps is not None:
                for step in steps:
                    await crawls.run(
                        step, SWEEP_SHARE * crawls.limit - crawls.taken if step.is_sweep else math.inf
                    )
                self.ending = crawls.ending or (None if crawls.left else "limit")
                crawls.report()
                crawls.finish()
                return
            await _follow_plan(crawls)
            # New prices are worth more than any page.
            while not crawls.ending and crawls.begin_new_price_day():
                await _follow_plan(crawls)
            crawls.finish()
            self._conclude(crawls)

    def interrupt(self) -> None:
        self.ending = "interrupted"
        if self._crawls:
            self._crawls.interrupt()

    def stats_so_far(self) -> Counter[str]:
        """With those of the crawls that are running."""
        running: list[Crawler] = list(self._crawls.running) if self._crawls else []
        return sum(map(Crawls.counts_of, running), self.stats.copy())

    def _conclude(self, crawls: Crawls) -> None:
        left = {
            "catalogue request": _due(crawls, CATALOGUE),
            "price": _due(crawls, PRICES),
            "page": sum(_due(crawls, step) for step in PAGES[1:]),
        }
        self.left = {name: count for name, count in left.items() if count}
        errors = [error for name, error in crawls.errors.items() if _due(crawls, Step("", name))]
        self.failure = next((error for error in errors if not isinstance(error, MissingRouteError)), None)
        crawls.report()
        if crawls.ending == "interrupted":
            self.ending, self.failure = crawls.ending, None
        elif self.failure:
            self.ending = "failed"
        elif self.left:
            unfinished = "early" if crawls.is_early and "price" in self.left else "incomplete"
            self.ending = crawls.ending or (unfinished if crawls.left else "limit")


async def _follow_plan(crawls: Crawls) -> None:
    swept_before, limit = crawls.swept, crawls.left
    crawls.day_limit = limit
    await _audit(crawls)
    await crawls.run(RATES)
    await _watched_products(crawls)
    await _sales(crawls)
    plan = await asyncio.to_thread(plan_for, crawls.agenda(), limit)
    room = max(SWEEP_SHARE * limit - (crawls.swept - swept_before), LEAST_FULL_SWEEP_SHARE * limit)
    await (_first_then_abroad if plan.sweeps_first_daily else _full_sweeps)(crawls, plan, room)
    crawls.report()
    # A first run has a second currency only now.
    await crawls.run(RATES)
    popular = await _popular_apps(crawls)
    demand_room = await _demand(crawls, DEMAND_SHARE * limit)
    await crawls.run(PAGES[0])
    # With the pages read, what is left of the budget goes to new finds and to sweeps that were cut short.
    crawls.health.forgive()
    for step in (*PAGES[1:], *SWEEPS, *PAGES[1:], PRICES):
        is_hopeless = isinstance(crawls.errors.get(step.spider), MissingRouteError) and step is CATALOGUE
        if crawls.may_go_on() and not is_hopeless and await asyncio.to_thread(_due, crawls, step) > 0:
            await crawls.run(step)
    # Pages count the reviews of apps that no sweep lists.
    if crawls.may_go_on() and await _popular_apps(crawls) - popular:
        await _demand(crawls, demand_room)


async def _audit(crawls: Crawls) -> None:
    """It comes first, so that a source that has changed is known before anything of it is stored."""
    config, database = crawls.config, crawls.database
    budget = min(config.rate * SECONDS_A_DAY or math.inf, crawls.left)
    most = audit_cost(budget, database.read(count_products))
    if most and config.guard_share < 1 and database.read(is_audit_due, config.clock.price_day()):
        await crawls.audit(most)


async def _watched_products(crawls: Crawls) -> None:
    for kind in Kind:
        rows = crawls.database.read(DueCursor(kind, crawls.config.clock.today()).next, 0)
        if ids := [row.id for row in rows if row.urgency == Urgency.WATCHED][:FIRST_WATCHED_PAGES]:
            step = Step("Watched pages", f"{kind}s").given(ids=",".join(map(str, ids)))
            await crawls.run(step, max(1, SWEEP_SHARE * crawls.left))
    await crawls.run(WATCHED_PRICES)


async def _sales(crawls: Crawls) -> None:
    """The first country's are complete before the others' begin, so that there is soon something to see."""
    first, *others = crawls.config.countries
    for countries in filter(None, (first, ",".join(others))):
        if not crawls.uses_api:
            await crawls.run(
                SALES.given(countries=countries),
                SALES_LIST_SHARE * crawls.left,
                with_pages=countries != first,
            )
            await crawls.run(SALE_PRICES.given(countries=countries))


async def _full_sweeps(crawls: Crawls, plan: Plan, room: float) -> None:
    """When they do not fit, each gets the same share of its cost, and what one leaves goes to the next."""
    end = crawls.swept + room
    rotation = plan.coverage * plan.rotation_cost
    catalogue, prices = CATALOGUE, PRICES
    if plan.coverage < 1 and room == math.inf:
        # Without a limit, the day's shares are kept by all workers together.
        catalogue = CATALOGUE.given(share=(plan.coverage * plan.catalogue_cost + rotation) / plan.budget)
        prices = PRICES.given(share=plan.coverage * plan.prices_cost / plan.budget)
    first_turn = room if plan.coverage == 1 else min(room, math.ceil(plan.coverage * plan.catalogue_cost))
    await crawls.run(
        catalogue.given(part="main"), math.inf if room == math.inf else first_turn, with_pages=True
    )
    await crawls.run(prices, end - crawls.swept - math.floor(rotation))
    if "catalog" not in crawls.errors and await asyncio.to_thread(_due, crawls, CATALOGUE) > 0:
        await crawls.run(catalogue, end - crawls.swept, with_pages=True)
        await crawls.run(prices, end - crawls.swept)


async def _first_then_abroad(crawls: Crawls, plan: Plan, room: float) -> None:
    """The first country's sweep finds the changes that are not sales, which cannot wait for room abroad."""
    end = crawls.swept + room
    first, others = crawls.config.country, ",".join(crawls.config.countries[1:])
    await crawls.run(CATALOGUE.given(part="main"), room, with_pages=True)
    await crawls.run(PRICES.given(countries=first), end - crawls.swept)
    await crawls.run(SALE_PRICES.given(countries=others))
    if "catalog" not in crawls.errors:
        rotation = CATALOGUE.given(countries=others, planned=True)
        await crawls.run(rotation, (end - crawls.swept) / 2, with_pages=True)
    # Without a limit, the day's share is kept by all workers together.
    await crawls.run(PRICES.given(countries=others, planned=room == math.inf), end - crawls.swept)


async def _demand(crawls: Crawls, most: float) -> float:
    """Returns how much of `most` it has left."""
    taken_before = crawls.taken
    # Sweeps that left the API host without a fault to note have read its robots.txt, which forbids it.
    is_api_forbidden = not (crawls.uses_api or crawls.health.notes) and crawls.config.api_obeys_robots
    await crawls.run(DEMAND.given(skip="players") if is_api_forbidden else DEMAND, most)
    return most - (crawls.taken - taken_before)


async def _popular_apps(crawls: Crawls) -> set[int]:
    return set(await asyncio.to_thread(crawls.database.read, popular_apps, ROUNDS[HISTOGRAM].apps))


def _due(crawls: Crawls, step: Step) -> int:
    if step.spider == CATALOGUE.spider:
        return len(crawls.agenda().catalogue_left())
    if step.spider == PRICES.spider:
        return crawls.agenda().prices_left().total()
    return crawls.database.read(scan_counts, Kind(step.spider.removesuffix("s")), crawls.day).due
