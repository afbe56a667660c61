"""The day's whole job: the catalogue, prices, and then pages with what is left of the budget."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from scrapy.crawler import AsyncCrawlerRunner, Crawler
from scrapy.settings import Settings

from steamstore.errors import EndpointError, StoreUnreachableError
from steamstore.worker.spider import WorkerSpider


class Step(NamedTuple):
    title: str
    spider: str
    arguments: Mapping[str, str] = {}


SWEEPS = (Step("Catalogue", "catalog"), Step("Prices", "prices"))
PAGES = (
    Step("Pages", "store", {"due": "true"}),
    # For rows that are off the allowlist, or were in other workers' hands when the explorer met them.
    *(Step(f"Other {name}", name) for name in ("apps", "bundles", "subs")),
)


class Observer(Protocol):
    def began(self, step: Step, crawler: Crawler) -> None: ...

    def ended(self, step: Step, crawler: Crawler) -> None: ...

    def warn(self, message: str) -> None: ...


@dataclass
class DailyJob:
    observer: Observer
    stats: Counter[str] = field(default_factory=Counter)
    ending: str | None = None
    """Why it stopped early: `interrupted`, `limit` or `day_ended`."""
    _crawler: Crawler | None = None

    async def run(
        self,
        overrides: Mapping[str, object],
        *,
        steps: tuple[Step, ...] = SWEEPS + PAGES,
        limit: int | None = None,
    ) -> None:
        """Of a limit, the sweeps get half at most, so that a short trial shows both."""
        settings = Settings()
        settings.setmodule("steamstore.settings", priority="project")
        settings.setdict(dict(overrides), priority="cmdline")
        runner = AsyncCrawlerRunner(settings)
        taken = 0
        is_cut_short = False
        for step in steps:
            allowed = None if limit is None else (limit // 2 if step in SWEEPS else limit) - taken
            if self.ending:
                return
            if allowed != 0:
                spider = await self._crawl(runner, step, allowed)
                taken += spider.quota.taken
                allowed = None if allowed is None else allowed - spider.quota.taken
            is_cut_short |= allowed == 0
        if is_cut_short:
            self.ending = self.ending or "limit"

    def interrupt(self) -> None:
        self.ending = "interrupted"
        if self._crawler:
            # What Scrapy's own signal handler does first. The worker's heartbeat does the rest.
            self._crawler.crawling = False

    async def _crawl(self, runner: AsyncCrawlerRunner, step: Step, limit: int | None) -> WorkerSpider:
        crawler = self._crawler = runner.create_crawler(step.spider)
        self.observer.began(step, crawler)
        await crawler.crawl_async(limit=limit, **step.arguments)
        self.observer.ended(step, crawler)
        spider = crawler.spider
        assert isinstance(spider, WorkerSpider)
        stats = crawler.stats.get_stats()
        self.stats.update({name: value for name, value in stats.items() if isinstance(value, int)})
        if stats.get("finish_reason") == "day_ended" and step not in SWEEPS:
            self.ending = self.ending or "day_ended"
        is_api_down = (
            isinstance(spider.error, StoreUnreachableError) and spider.origin != spider.config.store_url
        )
        if isinstance(spider.error, EndpointError) or is_api_down:
            self.observer.warn(str(spider.error))
        elif spider.error:
            raise spider.error
        return spider
