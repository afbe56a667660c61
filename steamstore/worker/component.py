"""The bases of middlewares, pipelines and extensions."""

import asyncio
import logging
import time
from collections.abc import Callable
from typing import Self, TypeVar

from scrapy import signals
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured

from steamstore.backoff import backoff
from steamstore.errors import SteamstoreError
from steamstore.text import cause
from steamstore.worker.context import CrawlContext
from steamstore.worker.lifecycle import wait_for
from steamstore.worker.spider import WorkerSpider

logger = logging.getLogger(__name__)

T = TypeVar("T")

MAX_BACKOFF_SECONDS = 30


class ContextComponent:
    """It serves any spider."""

    def __init__(self, crawler: Crawler) -> None:
        self.crawler = crawler
        self.context = CrawlContext.of(crawler)
        self.config = self.context.config

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    async def ask(self, question: Callable[[], T]) -> T:
        return await self.context.ask(question)


class Component(ContextComponent):
    """It serves a WorkerSpider's crawl. It is off for a plain spider, and when only inspecting a page."""

    def __init__(self, crawler: Crawler) -> None:
        if not isinstance(crawler.spider, WorkerSpider) or crawler.spider.worker.is_inspecting:
            raise NotConfigured
        super().__init__(crawler)
        self.spider, self.worker = crawler.spider, crawler.spider.worker


class BackgroundTask(Component):
    """A pipeline or extension whose `step` runs in a thread while the spider is open.

    What is left to do must be kept in SQL, as the worker may end at any time. After the last commit the
    steps go on until none is left, one fails, or the time for closing is up.
    """

    interval = 1.0
    """The least time between steps that find nothing more to do."""
    idle_seconds = 0.0
    """How much longer to rest, unless `wake` is called."""
    closing_seconds = 60.0
    closing_seconds_on_shutdown = 2.0

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._deadline = float("inf")
        self._closing, self._woken = asyncio.Event(), asyncio.Event()
        self._task: asyncio.Task[None] | None = None
        crawler.signals.connect(self._open, signals.spider_opened)
        crawler.signals.connect(self._close, signals.spider_closed)

    def step(self) -> bool:
        """Do a bounded amount of work, and say whether more is waiting."""
        raise NotImplementedError

    def wake(self) -> None:
        self._woken.set()

    def _open(self) -> None:
        if self.worker.error is None:
            self._task = asyncio.create_task(self._run())

    async def _close(self, reason: str) -> None:
        seconds = self.closing_seconds_on_shutdown if reason == "shutdown" else self.closing_seconds
        self._deadline = time.monotonic() + seconds
        self._closing.set()
        self.wake()
        if self._task:
            await self._task

    async def _run(self) -> None:
        failures = 0
        while time.monotonic() < self._deadline:
            is_closing = self._closing.is_set()
            try:
                has_more = await asyncio.to_thread(self.step)
                failures = 0
            except Exception as error:
                has_more = False
                failures += 1
                if failures == 1 or is_closing:
                    is_bug = not isinstance(error, SteamstoreError)
                    logger.warning(
                        "%s will catch up later: %s", type(self).__name__, cause(error), exc_info=is_bug
                    )
            if has_more:
                continue
            if is_closing:
                return
            if self.idle_seconds and not failures:
                await wait_for(self._woken, self.idle_seconds)
                self._woken.clear()
            await wait_for(
                self._closing, backoff(failures + 1, self.interval, factor=2, longest=MAX_BACKOFF_SECONDS)
            )
