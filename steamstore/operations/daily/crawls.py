"""The crawls that a daily run is made of, run in this process under one limit."""

import asyncio
import math
from collections import Counter
from collections.abc import Mapping
from contextlib import closing, suppress
from functools import partial
from typing import NamedTuple, Protocol, cast

from scrapy.crawler import AsyncCrawlerRunner, Crawler
from scrapy.settings import Settings

from steamstore.errors import EndpointError, SteamstoreError
from steamstore.guard import state as guard
from steamstore.spiders.audit import AuditSpider
from steamstore.spiders.rates import are_rates_due
from steamstore.spiders.sweeps.agenda import Agenda
from steamstore.spiders.sweeps.health import MissingRouteError, SourceHealth
from steamstore.spiders.sweeps.plan import SWEEP_SHARE, allowance_for
from steamstore.steam.routes.sources import ITEMS, QUERY
from steamstore.storage.database import Database
from steamstore.storage.runs import DAILY_RUN
from steamstore.worker.context import config_from
from steamstore.worker.lifecycle import wait_for
from steamstore.worker.spider import WorkerSpider


class Step(NamedTuple):
    title: str
    spider: str
    arguments: Mapping[str, str] = {}

    @property
    def is_sweep(self) -> bool:
        return self.spider in ("catalog", "prices")

    def given(self, **arguments: object) -> "Step":
        return self._replace(
            arguments={**self.arguments, **{name: str(each) for name, each in arguments.items()}}
        )


AUDIT = Step("Audit", "audit")
RATES = Step("Exchange rates", "rates")
WATCHED_PRICES = Step("Watched prices", "prices", {"part": "watched"})
SALES = Step("Sales", "catalog", {"part": "sales"})
SALE_PRICES = Step("Sale prices", "prices", {"part": "sales"})
CATALOGUE = Step("Catalogue", "catalog")
PRICES = Step("Prices", "prices")
DEMAND = Step("Demand", "demand")
PAGES_MEANWHILE = Step("Pages", "apps")

SWEEPS = (CATALOGUE, PRICES)
PAGES = (
    Step("Pages", "store", {"due": "true"}),
    # For rows that are off the allowlist, or were in other workers' hands when the explorer met them.
    *(Step(f"Other {name}", name) for name in ("apps", "bundles", "subs")),
)


class Observer(Protocol):
    def began(self, step: Step, crawler: Crawler) -> None: ...

    def ended(self, step: Step, crawler: Crawler) -> None: ...

    def warn(self, message: str) -> None: ...


WATCH_SECONDS = 0.2
# When pages have run out during a search, new ones are looked for this often.
PAGES_AGAIN_SECONDS = 10


def project_settings(overrides: Mapping[str, object]) -> Settings:
    settings = Settings()
    settings.setmodule("steamstore.settings", priority="project")
    settings.setdict(dict(overrides), priority="cmdline")
    return settings


class Crawls:
    def __init__(
        self, overrides: Mapping[str, object], observer: Observer, stats: Counter[str], limit: int | None
    ) -> None:
        self._runner = AsyncCrawlerRunner(project_settings({**overrides, "PART_OF_DAILY_RUN": True}))
        self._observer, self._stats = observer, stats
        self._has_reported = False
        self._page_error: SteamstoreError | None = None
        self.config = config_from(self._runner.settings)
        self.database = Database.open(self.config.database_url)
        self.day, self._price_day = self.config.clock.today(), self.config.clock.price_day()
        self.is_early = self.config.clock.is_early()
        self.limit = math.inf if limit is None else limit
        self.day_limit: float | None = None
        """What was left of the limit when the price day's plan began. None if no plan is followed."""
        self.taken = self.swept = 0
        """Requests of all steps, and of the sweeps among them."""
        self.running: set[Crawler] = set()
        self.health = SourceHealth()
        self.errors: dict[str, EndpointError] = {}
        """How each sweeping spider ended last, if badly."""
        self.ending: str | None = None

    def close(self) -> None:
        self.database.close()

    @property
    def left(self) -> float:
        return self.limit - self.taken

    @property
    def uses_api(self) -> bool:
        return self.health.is_usable(QUERY) and self.health.is_usable(ITEMS)

    def agenda(self) -> Agenda:
        config = self.config
        return Agenda(
            database=self.database,
            config=config,
            day=self._price_day,
            uses_api=self.uses_api,
            countries=config.countries,
            allowance=partial(allowance_for, limit=self.day_limit),
        )

    def may_go_on(self) -> bool:
        return self.left > 0 and not self.ending and not self._has_new_prices()

    def _has_new_prices(self) -> bool:
        """Whether the price day has turned, or `appdetails` has since caught up with it."""
        clock = self.config.clock
        return (clock.price_day(), clock.is_early()) != (self._price_day, self.is_early)

    def begin_new_price_day(self) -> bool:
        """Whether there are new prices to ask for."""
        has_new_prices, self.is_early = self._has_new_prices(), self.config.clock.is_early()
        earlier, self._price_day = self._price_day, self.config.clock.price_day()
        if earlier != self._price_day:
            self.health, self.errors = SourceHealth(), {}
        return has_new_prices

    def interrupt(self) -> None:
        self.ending = "interrupted"
        for crawler in self.running:
            # What Scrapy's own signal handler does first. CrawlContext notices, and stops the crawl.
            crawler.crawling = False

    def report(self) -> None:
        """Warn, once, of all that the sweeps have had to do without."""
        missing = [str(error) for error in self.errors.values() if isinstance(error, MissingRouteError)]
        if (notes := [*self.health.notes, *missing]) and not self._has_reported:
            self._has_reported = True
            self._observer.warn(". ".join(notes))

    @staticmethod
    def counts_of(crawler: Crawler) -> Counter[str]:
        stats = crawler.stats.get_stats().copy() if crawler.spider else {}
        return Counter({name: value for name, value in stats.items() if isinstance(value, int)})

    async def run(self, step: Step, most: float = math.inf, *, with_pages: bool = False) -> None:
        """`with_pages` reads pages in the turns that search, with its slower pace, leaves free."""
        most = min(most, self.left)
        if most < 1 or not self.may_go_on():
            return
        if step is RATES:
            if await asyncio.to_thread(self.database.read, are_rates_due, self.config):
                await self._run_crawler(step, most, asyncio.Event())
                self.taken += 1
            return
        if step.spider == DEMAND.spider:
            # Whatever goes wrong with it is no fault of the run.
            await self._crawl(step, most, asyncio.Event())
            return
        if not step.is_sweep:
            await self._read_pages(step, most)
            if self._page_error:
                raise self._page_error
            return
        is_swept = asyncio.Event()
        is_paced = with_pages and self.config.rate and not self.uses_api
        meanwhile = asyncio.create_task(self._read_pages_until(is_swept, most)) if is_paced else None
        try:
            await self._sweep(step, most)
        finally:
            is_swept.set()
            if meanwhile:
                await meanwhile

    async def audit(self, most: int) -> None:
        """Whatever keeps it from reading the store, the sweeps will report."""
        if self.may_go_on():
            crawler = await self._run_crawler(AUDIT, most, asyncio.Event())
            self.taken += cast(AuditSpider, crawler.spider).requests_made

    def finish(self) -> None:
        """Store what the guard still holds, and warn of the fields that it keeps out."""
        if self.ending != "interrupted":
            saved = self.database.write(guard.release_held, self.config, DAILY_RUN)
            self._stats["prices/changed"] += len(saved.price_changes)
            if saved.held and self.config.ravendb_url:
                # No spider is left to write their documents. If RavenDB is away, the next one will.
                with suppress(SteamstoreError):
                    self._write_documents()
        for failing in self.database.read(guard.failing_fields):
            if failing["field"] != "route":
                self._observer.warn("{source}.{field} fails its check: {example}".format(**failing))

    def _write_documents(self) -> None:
        # Imported only here, as most runs have no use for pyravendb.
        from steamstore.storage.documents import Projection
        from steamstore.storage.ravendb import RavenDB

        with closing(RavenDB(self.config)) as ravendb:
            projection = Projection(self.database, ravendb)
            while projection.write_some():
                pass

    async def _sweep(self, step: Step, most: float) -> None:
        spider = await self._crawl(step, most, asyncio.Event(), health=self.health, day_limit=self.day_limit)
        self.swept += spider.worker.quota.taken
        if isinstance(spider.error, EndpointError):
            self.errors[step.spider] = spider.error
            if not isinstance(spider.error, MissingRouteError):
                self._observer.warn(str(spider.error))
        elif spider.error:
            raise spider.error
        elif spider.worker.quota.left:
            self.errors.pop(step.spider, None)

    async def _read_pages(self, step: Step, most: float, until: asyncio.Event | None = None) -> None:
        """An error is kept for the next step of pages, so that the sweeps before it are still done."""
        if self._page_error:
            return
        spider = await self._crawl(step, most, until or asyncio.Event())
        self._page_error, self.day = spider.error, spider.day
        if until is None and spider.crawler.stats.get_value("finish_reason") == "day_ended":
            self.ending = self.ending or "day_ended"

    async def _read_pages_until(self, is_swept: asyncio.Event, sweep_most: float) -> None:
        pages_taken = self.taken - self.swept
        room = min((1 - SWEEP_SHARE) * self.limit - pages_taken, self.left - sweep_most)
        end = math.inf if self.limit == math.inf else pages_taken + room
        while not is_swept.is_set() and self.may_go_on() and (most := end - (self.taken - self.swept)) >= 1:
            await self._read_pages(PAGES_MEANWHILE, most, is_swept)
            await wait_for(is_swept, PAGES_AGAIN_SECONDS)

    async def _crawl(
        self, step: Step, most: float, until: asyncio.Event, **arguments: object
    ) -> WorkerSpider:
        spider = (await self._run_crawler(step, most, until, **arguments)).spider
        assert isinstance(spider, WorkerSpider)
        self.taken += spider.worker.quota.taken
        return spider

    async def _run_crawler(
        self, step: Step, most: float, until: asyncio.Event, **arguments: object
    ) -> Crawler:
        clock = self.config.clock
        if clock.offset and not clock.whole_days:
            # A time of day that was set goes on running from one spider to the next.
            self._runner.settings.set("STEAMSTORE_TODAY", clock.now().isoformat(), priority="cmdline")
        crawler = self._runner.create_crawler(step.spider)
        self.running.add(crawler)
        self._observer.began(step, crawler)
        watching = asyncio.create_task(self._stop_when_due(crawler, until))
        try:
            await crawler.crawl_async(
                limit=None if most == math.inf else int(most), **step.arguments, **arguments
            )
        finally:
            watching.cancel()
            self.running.remove(crawler)
        self._observer.ended(step, crawler)
        self._stats.update(self.counts_of(crawler))
        return crawler

    async def _stop_when_due(self, crawler: Crawler, until: asyncio.Event) -> None:
        while True:
            await asyncio.sleep(WATCH_SECONDS)
            if until.is_set() or self.ending == "interrupted" or self._has_new_prices():
                crawler.crawling = False
