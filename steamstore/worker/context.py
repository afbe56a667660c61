"""What the components of one crawl share, whatever its spider: settings, Redis, and the way to end it."""

import asyncio
import logging
from collections.abc import Callable, Iterable
from datetime import date
from typing import TypeVar

from scrapy import signals
from scrapy.crawler import Crawler
from scrapy.settings import SETTINGS_PRIORITIES, BaseSettings

from steamstore.config import DEFAULTS, Config
from steamstore.errors import SteamstoreError, UnreachableError
from steamstore.frontier.connection import redis_for
from steamstore.frontier.throttle import Throttle
from steamstore.text import cause
from steamstore.worker.lifecycle import Lifecycle, StoppedError

logger = logging.getLogger(__name__)

T = TypeVar("T")

WATCH_SECONDS = 0.1


def config_from(settings: BaseSettings) -> Config:
    """What is set for this run comes before the environment, and the defaults come after it."""
    project = SETTINGS_PRIORITIES["project"]
    given = {
        name: settings[name]
        for name, default in DEFAULTS.items()
        if (settings.getpriority(name) or 0) > project or settings.get(name, default) != default
    }
    return Config.load(given)


def turn_off(settings: BaseSettings, name: str, paths: Iterable[str]) -> None:
    """Leave some of Scrapy's own components out of a spider's crawl. `name` is a `_BASE` setting."""
    settings[name].update(dict.fromkeys(paths), "spider")
    # Without the higher priority, a crawler process would put the defaults back.
    settings.set(name, settings[name], "spider")


class CrawlContext:
    """A WorkerSpider makes its own, a Worker. Any other spider's is made when a component first asks."""

    error: SteamstoreError | None = None
    """Why the crawl could not go on."""
    waits_out_pauses = True
    """If not, work for a paused host is postponed."""

    def __init__(self, crawler: Crawler, config: Config) -> None:
        """It does no I/O."""
        vars(crawler)["steamstore_context"] = self
        self.crawler, self.config = crawler, config
        self.origin = config.store_url
        """The server that this crawl cannot work without."""
        self.redis = redis_for(config)
        self.throttle = Throttle(self.redis, config)
        self.lifecycle = Lifecycle(config.outage_seconds)
        self.is_inspecting = crawler.settings.getbool("INSPECTING")
        self._opening_redis: asyncio.Task[None] | None = None
        self._stopping: asyncio.Task[None] | None = None
        if not self.is_inspecting:
            crawler.signals.connect(self._begin_watching, signals.spider_opened)
            crawler.signals.connect(self.lifecycle.end, signals.spider_closed)

    @staticmethod
    def of(crawler: Crawler) -> "CrawlContext":
        return vars(crawler).get("steamstore_context") or CrawlContext(crawler, config_from(crawler.settings))

    def today(self) -> date:
        return self.config.clock.today()

    async def open_redis(self) -> None:
        """Raises at once: a server that is missing at the start is a mistake, not an outage to wait out."""
        self._opening_redis = self._opening_redis or asyncio.create_task(asyncio.to_thread(self.redis.open))
        await asyncio.shield(self._opening_redis)

    async def ask(self, question: Callable[[], T]) -> T:
        """A blocking call on behalf of a request, which is given up if the server stays away."""
        try:
            await self.open_redis()
            return await self.lifecycle.call(question)
        except UnreachableError as error:
            self.fail(error)
            raise StoppedError from error

    def fail(self, error: Exception) -> None:
        """End the crawl with an error, unless it is ending anyway."""
        if isinstance(error, StoppedError):
            return
        if not isinstance(error, SteamstoreError):
            logger.error("Unexpected error", exc_info=error)
            error = SteamstoreError(f"unexpected {type(error).__name__}: {cause(error)}")
        if self.is_inspecting:
            # A shell stays open for the next try.
            logger.error("%s", error)
            self._opening_redis = None
        elif not self.lifecycle.is_over:
            logger.info("Stopping: %s", error)
            self.error = error
            self.stop("error")

    def stop(self, reason: str) -> None:
        """Commit what has arrived, hand back the rest, and end."""
        self.lifecycle.end()
        self._stopping = self._stopping or asyncio.create_task(self._close_engine(reason))

    async def _close_engine(self, reason: str) -> None:
        engine = self.crawler.engine
        if engine.spider is not None:
            await engine.close_spider_async(reason=reason)
        while engine.spider is not None:
            # It was closing already.
            await asyncio.sleep(WATCH_SECONDS)
        if engine.running:
            # A stop that comes while the spider opens or closes reaches the crawler, but not the engine.
            await engine.stop_async()

    def _begin_watching(self) -> None:
        if self.error is None:
            self._watching = asyncio.create_task(self._watch_for_shutdown())
            self.crawler.signals.connect(self._end_watching, signals.engine_stopped)

    def _end_watching(self) -> None:
        self._watching.cancel()

    async def _watch_for_shutdown(self) -> None:
        """Scrapy sends no signal when it is told to stop, only after the last download has ended."""
        while self.crawler.crawling:
            await asyncio.sleep(WATCH_SECONDS)
        self.stop("shutdown")
