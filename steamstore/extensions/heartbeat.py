"""Keeps a living worker's leases, shows it in `steamstore status`, and ends it with its day."""

import asyncio
import time
from collections import deque
from contextlib import suppress

from scrapy import signals
from scrapy.crawler import Crawler

from steamstore.errors import UnreachableError
from steamstore.frontier.fleet import Fleet
from steamstore.worker.component import Component

WATCH_SECONDS = 0.1
LONGEST_BEAT_SECONDS = 2
RATE_BEATS = 30


class Heartbeat(Component):
    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._fleet = Fleet(self.spider.redis)
        self._started_at = self.config.clock.now().isoformat() + "Z"
        self._progress: deque[tuple[float, int]] = deque(maxlen=RATE_BEATS)
        self._tasks: list[asyncio.Task[None]] = []
        self._beating: asyncio.Task[None] | None = None
        crawler.signals.connect(self._open, signals.spider_opened)
        crawler.signals.connect(self._close, signals.spider_closed)

    def _open(self) -> None:
        if self.spider.error is None:
            self._tasks = [asyncio.create_task(self._watch()), asyncio.create_task(self._beat())]

    async def _close(self) -> None:
        for task in self._tasks:
            task.cancel()
        if self._beating:
            with suppress(UnreachableError):
                await self._beating
                await asyncio.to_thread(self._fleet.leave, self.spider.worker)

    async def _watch(self) -> None:
        """Scrapy sends no signal when it is told to stop, only after the last download has ended."""
        while not self.spider.lifecycle.is_over:
            await asyncio.sleep(WATCH_SECONDS)
            if not self.crawler.crawling:
                self.spider.stop("shutdown")
            elif self.spider.today() != self.spider.day:
                self.spider.end_day()

    async def _beat(self) -> None:
        while True:
            # Whoever needs Redis to go on reports an outage. This only keeps trying.
            with suppress(UnreachableError):
                self._beating = asyncio.create_task(asyncio.to_thread(self._renew_and_report, self._report()))
                await asyncio.shield(self._beating)
            await asyncio.sleep(min(self.config.lease_seconds / 4, LONGEST_BEAT_SECONDS))

    def _renew_and_report(self, report: dict[str, object]) -> None:
        self.spider.renew(list(self.spider.held.copy()))
        self._fleet.report(
            self.spider.worker, report, min(self.config.lease_seconds, 5 * LONGEST_BEAT_SECONDS)
        )

    def _report(self) -> dict[str, object]:
        spider, stats = self.spider, self.crawler.stats
        now, done = time.monotonic(), stats.get_value("work/done", 0) + stats.get_value("work/failed", 0)
        self._progress.append((now, done))
        then, done_then = self._progress[0]
        return {
            "id": spider.worker,
            "spider": spider.name,
            "day": spider.day.isoformat(),
            "started_at": self._started_at,
            "requests": done,
            "rate": round((done - done_then) / (now - then), 3) if now > then else 0.0,
            "configured_rate": self.config.rate,
            "state": "outage" if spider.lifecycle.outages else "working" if spider.held else "waiting",
        }
