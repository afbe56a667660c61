"""Work that follows from what is committed, done beside the crawl and never in its way."""

import asyncio
import logging
import time

from scrapy import signals
from scrapy.crawler import Crawler

from steamstore.errors import SteamstoreError
from steamstore.text import cause
from steamstore.worker.component import Component
from steamstore.worker.lifecycle import wait_for

logger = logging.getLogger(__name__)

MAX_BACKOFF_SECONDS = 30


class BackgroundTask(Component):
    """A pipeline or extension whose `step` runs in a thread while the spider is open.

    What is left to do must be kept in SQL, as the worker may end at any time. After the last commit the
    steps go on until none is left, one fails, or the time for closing is up.
    """

    interval = 1.0
    closing_seconds = 60.0
    closing_seconds_on_shutdown = 2.0

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._deadline = float("inf")
        self._closing = asyncio.Event()
        self._task: asyncio.Task[None] | None = None
        crawler.signals.connect(self._open, signals.spider_opened)
        crawler.signals.connect(self._close, signals.spider_closed)

    def step(self) -> bool:
        """Do a bounded amount of work, and say whether more is waiting."""
        raise NotImplementedError

    def _open(self) -> None:
        if self.spider.error is None:
            self._task = asyncio.create_task(self._run())

    async def _close(self, reason: str) -> None:
        seconds = self.closing_seconds_on_shutdown if reason == "shutdown" else self.closing_seconds
        self._deadline = time.monotonic() + seconds
        self._closing.set()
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
            await wait_for(self._closing, min(self.interval * 2 ** min(failures, 10), MAX_BACKOFF_SECONDS))
