"""The base of every spider: take work under a lease, download it, and acknowledge it once it is committed."""

import asyncio
import math
import threading
from collections.abc import AsyncIterator, Sequence
from typing import Any, Self

from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.exceptions import CloseSpider
from scrapy.http import Response
from twisted.python.failure import Failure as DownloadFailure

from steamstore.errors import SteamstoreError
from steamstore.frontier.scheduler import WORK
from steamstore.steam.document import is_complete
from steamstore.storage.database import Database
from steamstore.text import cause
from steamstore.worker import feed_view
from steamstore.worker.base import WorkerBase
from steamstore.worker.lifecycle import PostponedError, StoppedError, wait_for
from steamstore.worker.work import Result, Work

SOON_SECONDS = 10
FIRST_IDLE_SECONDS = 0.05
LONGEST_IDLE_SECONDS = 1.0


class WorkerSpider(WorkerBase):
    """The loop and the life of a worker. WorkerBase lists the methods that subclasses fill in."""

    @classmethod
    def from_crawler(cls, crawler: Crawler, *args: Any, **kwargs: Any) -> Self:
        spider = super().from_crawler(crawler, *args, **kwargs)
        spider.configure()
        feed_view.register()
        crawler.signals.connect(spider._lost_item, signals.item_dropped)
        crawler.signals.connect(spider._lost_item, signals.item_error)
        crawler.signals.connect(spider._note_sending, signals.request_reached_downloader)
        return spider

    def _note_sending(self, request: Request) -> None:
        if work := request.meta.get(WORK):
            work.requested_at = self.config.clock.now()

    def configure(self) -> None:
        super().configure()
        self.held: set[Work] = set()
        self.downloading: set[Work] = set()
        self.progressed = asyncio.Event()
        self._taking = threading.Lock()
        self._postponed: list[tuple[Work, float]] = []
        self.is_connected = False
        self._stopping: asyncio.Task[None] | None = None
        soon = math.ceil((self._duty.rate if self._duty else self.config.rate) * SOON_SECONDS) or math.inf
        self._appetite = int(min(soon, 3 * self.settings.getint("CONCURRENT_REQUESTS"), self.most_held))

    def room(self) -> int:
        """How much to take now: what can soon be downloaded, in batches rather than one by one."""
        if len(self.downloading) > self._appetite // 2:
            return 0
        room = min(self._appetite - len(self.downloading), self.most_held - len(self.held), self.quota.left)
        return max(0, int(room))

    def holds_suspect(self) -> bool:
        return any(work.is_suspect for work in self.held.copy())

    def request(self, work: Work, url: str, **options: Any) -> Request:
        if work not in self.held:
            self.quota.taken += 1
            self.held.add(work)
            self.downloading.add(work)
        meta = {WORK: work, **options.pop("meta", {})}
        return Request(url, self.parse, errback=self._download_failed, meta=meta, dont_filter=True, **options)

    async def connect(self) -> None:
        """A server that is missing at the start is a mistake to report at once, not an outage to wait out."""
        try:
            self.database = await asyncio.to_thread(Database.open, self.config.database_url)
            await asyncio.to_thread(self.redis.open)
        except SteamstoreError as error:
            self.error = error
            raise CloseSpider("error") from None
        self.is_connected = True

    async def start(self) -> AsyncIterator[Any]:
        try:
            await self.lifecycle.call(self.prepare)
            idle_seconds = FIRST_IDLE_SECONDS
            while not self.lifecycle.is_over:
                self.progressed.clear()
                was_busy = bool(self.held)
                requests = await self.lifecycle.call(self._take) if self.room() or self._postponed else []
                for request in requests:
                    yield request
                if requests:
                    idle_seconds = FIRST_IDLE_SECONDS
                    continue
                if not self.downloading:
                    for result in self.release_rest():
                        yield result
                if not was_busy and not (self.quota.left and self.is_waiting_for_others):
                    return
                await wait_for(self.progressed, idle_seconds)
                grown = min(2 * idle_seconds, LONGEST_IDLE_SECONDS)
                idle_seconds = FIRST_IDLE_SECONDS if self.progressed.is_set() else grown
        except Exception as error:
            self.fail(error)

    def _take(self) -> list[Request]:
        with self._taking:
            if self.lifecycle.is_over:
                return []
            while self._postponed:
                work, seconds = self._postponed[0]
                self.held.discard(work)
                self.postpone(work, seconds)
                del self._postponed[0]
                self.quota.taken -= 1
            if self._duty and (opens_at := self._duty.closed_until()):
                self.is_waiting_for_others = opens_at.date() == self.config.clock.today()
                return []
            self.quota.reconcile(self.throttle, self.day, self.name)
            return list(self.start_requests()) if self.room() else []

    def parse(self, response: Response, **_: Any) -> Sequence[Result | Request]:
        work = response.meta[WORK]
        try:
            outcome = self.read(work, response)
        except Exception as error:
            is_bug = not isinstance(error, SteamstoreError)
            if is_bug:
                self.logger.exception("Cannot read %s", response.url)
            is_sound = is_bug and response.status == 200 and is_complete(response.body)
            outcome = (self.unimported if is_sound else self.failed)(work, cause(error))
        return [outcome] if isinstance(outcome, Request) else self._land(outcome, response)

    def _download_failed(self, failure: DownloadFailure) -> list[Result]:
        work, error = failure.request.meta[WORK], failure.value  # type: ignore[attr-defined]
        if isinstance(error, StoppedError) or error is None:
            return []
        if isinstance(error, PostponedError):
            self._postponed.append((work, error.seconds))
            self.downloading.discard(work)
            self.progressed.set()
            return []
        return self._land(self.failed(work, cause(error), is_final=getattr(error, "is_final", False)), None)

    def _land(self, result: Result, response: Response | None) -> list[Result]:
        self.downloading.discard(result.work)
        self.progressed.set()
        return self.release(result, response)

    def _lost_item(self, item: object) -> None:
        """Another pipeline dropped a result, which would otherwise stay leased for ever."""
        if isinstance(item, Result) and item.work in self.held:
            self.fail(SteamstoreError("a pipeline dropped a result; ours must come first in ITEM_PIPELINES"))

    def fail(self, error: Exception) -> None:
        """End the run with an error, unless it is ending anyway."""
        if not isinstance(error, SteamstoreError):
            self.logger.error("Unexpected error", exc_info=error)
            error = SteamstoreError(f"unexpected {type(error).__name__}: {cause(error)}")
        if not self.lifecycle.is_over:
            self.error = error
            self.stop("error")

    def end_day(self) -> None:
        self.stop("day_ended")

    def stop(self, reason: str) -> None:
        """Commit what has arrived, hand back the rest, and end."""
        self.lifecycle.end()
        self._stopping = self._stopping or asyncio.create_task(self._close_engine(reason))

    async def _close_engine(self, reason: str) -> None:
        engine = self.crawler.engine
        if engine.spider is not None:
            await engine.close_spider_async(reason=reason)
        if engine.running:
            # A signal that comes while the spider opens stops the crawler, but not the engine.
            await engine.stop_async()

    def leave(self) -> None:
        """In a thread, after the last commit."""
        if not self.is_connected:
            return
        with self._taking:
            self.hand_back(list(self.held))
            self.quota.taken -= len(self.downloading)
            self.quota.reconcile(self.throttle, self.day, self.name)
