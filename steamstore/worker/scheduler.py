"""scrapy-redis's scheduler, made to lease: it takes, renews, acknowledges and returns a worker's work."""

import asyncio
import threading
from collections import deque
from collections.abc import AsyncIterator, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any, Self

from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.exceptions import CloseSpider
from scrapy.utils.defer import deferred_from_coro
from scrapy.utils.misc import load_object
from scrapy_redis.scheduler import Scheduler
from twisted.internet.defer import Deferred

from steamstore.errors import SteamstoreError, UnreachableError
from steamstore.frontier.dupefilter import DailyDupeFilter
from steamstore.frontier.queue import LeasedQueue, task_of
from steamstore.frontier.task_queue import TaskQueue
from steamstore.frontier.tasks import Task
from steamstore.worker.lifecycle import wait_for
from steamstore.worker.work import WORK, Result, Work, WorkSource

if TYPE_CHECKING:
    from steamstore.worker.spider import WorkerSpider

FIRST_IDLE_SECONDS = 0.05
LONGEST_IDLE_SECONDS = 1.0
LONGEST_RENEWAL_SECONDS = 2
DAY_CHECK_SECONDS = 0.1


class DailyScheduler(Scheduler):  # type: ignore[misc]
    """Redis and SQL are used in threads and in batches, so the engine sees only two local buffers.

    Requests for leased work wait in `ready`. New ones wait in `outbox` for the dupefilter and the queue.
    """

    spider: "WorkerSpider"
    queue: LeasedQueue
    df: DailyDupeFilter

    def __init__(self, server: Any, **options: Any) -> None:
        super().__init__(server, persist=True, **options)
        self.ready: deque[Request] = deque()
        self.outbox: deque[Task] = deque()
        self._postponed: list[tuple[Work, float]] = []
        self._taking = threading.Lock()
        self._loops: list[asyncio.Task[None]] = []

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        scheduler = cls(getattr(crawler.spider, "redis", None))
        scheduler.queue_cls = crawler.settings["SCHEDULER_QUEUE_CLASS"]
        scheduler.dupefilter_cls = crawler.settings["DUPEFILTER_CLASS"]
        crawler.signals.connect(scheduler._begin, signals.spider_opened)
        return scheduler

    @property
    def _source(self) -> WorkSource:
        return self.spider.work_source

    # What the engine calls

    def open(self, spider: "WorkerSpider") -> Deferred[None] | None:
        self.spider = spider
        if spider.queue_name is not None:
            tasks = TaskQueue(self.server, spider.queue_name, spider.day)
            self.queue = load_object(self.queue_cls)(tasks, spider)
            self.df = load_object(self.dupefilter_cls)(tasks, spider.origin)
        return None if spider.is_inspecting else deferred_from_coro(self._connect())

    def close(self, reason: str) -> Deferred[None]:
        return deferred_from_coro(self._close())

    def __len__(self) -> int:
        return len(self.ready) + len(self.outbox)

    def enqueue_request(self, request: Request) -> bool:
        if WORK in request.meta or self.spider.queue_name is None or self.spider.is_inspecting:
            self.ready.append(request)
        else:
            self.outbox.append(task_of(request, self.spider.origin))
        return True

    def next_request(self) -> Request | None:
        return self.ready.popleft() if self.ready else None

    def has_pending_requests(self) -> bool:
        """Work elsewhere keeps `take_until_done` running, which keeps the engine open."""
        return bool(self.ready)

    # The life of leased work

    async def take_until_done(self) -> AsyncIterator[Request]:
        """Take work whenever there is room, until no worker has any left. `Spider.start` yields this."""
        spider = self.spider
        workload, lifecycle = spider.workload, spider.lifecycle
        await lifecycle.call(spider.prepare)
        idle_seconds = FIRST_IDLE_SECONDS
        while not lifecycle.is_over:
            workload.progressed.clear()
            was_busy = bool(workload.held or workload.committing)
            requests = await lifecycle.call(self._take) if spider.room() or self._postponed else []
            for request in requests:
                yield request
            if requests:
                idle_seconds = FIRST_IDLE_SECONDS
                continue
            if not was_busy and not (spider.quota.left and self._source.is_waiting):
                await lifecycle.call(spider.finish)
                return
            await wait_for(workload.progressed, idle_seconds)
            grown = min(2 * idle_seconds, LONGEST_IDLE_SECONDS)
            idle_seconds = FIRST_IDLE_SECONDS if workload.progressed.is_set() else grown

    async def flush(self) -> None:
        """Call this before a commit, and `acknowledge` after it."""
        await self.spider.lifecycle.call(self._source.flush)

    async def acknowledge(self, results: Sequence[Result]) -> None:
        workload, works = self.spider.workload, {result.work for result in results}
        # Let go first: once Redis has the acknowledgement, the same work may be taken again as a retry.
        workload.held -= works
        await self.spider.lifecycle.call(self._source.acknowledge, results)
        workload.committing -= works
        workload.progressed.set()

    def postpone(self, work: Work, seconds: float) -> None:
        self._postponed.append((work, seconds))

    def _take(self) -> list[Request]:
        spider = self.spider
        with self._taking:
            if spider.lifecycle.is_over:
                return []
            while self._postponed:
                work, seconds = self._postponed[0]
                spider.workload.held.discard(work)
                self._source.postpone(work, seconds)
                del self._postponed[0]
                spider.quota.taken -= 1
            if spider.run_class and (opens_at := spider.run_class.closed_until()):
                spider.work_source.is_waiting = opens_at.date() == spider.config.clock.today()
                return []
            spider.quota.reconcile(spider.throttle, spider.day, spider.name)
            return list(spider.start_requests()) if spider.room() else []

    async def _connect(self) -> None:
        try:
            await self.spider.connect()
        except SteamstoreError as error:
            self.spider.error = error

    def _begin(self) -> None:
        if self.spider.error:
            raise CloseSpider("error")
        if not self.spider.is_inspecting:
            self._loops = [asyncio.create_task(loop()) for loop in (self._renew, self._end_with_the_day)]

    async def _renew(self) -> None:
        spider = self.spider
        while True:
            try:
                # Whoever needs Redis to go on reports an outage. This only keeps trying.
                with suppress(UnreachableError):
                    await asyncio.to_thread(self._source.renew, list(spider.workload.held.copy()))
            except Exception as error:
                # A worker that cannot renew would share its work with others, and not know it.
                spider.fail(error)
            await asyncio.sleep(min(spider.config.lease_seconds / 4, LONGEST_RENEWAL_SECONDS))

    async def _end_with_the_day(self) -> None:
        while not self.spider.lifecycle.is_over:
            await asyncio.sleep(DAY_CHECK_SECONDS)
            if self.spider.today() != self.spider.day:
                self.spider.end_day()

    async def _close(self) -> None:
        self.spider.lifecycle.end()
        for loop in self._loops:
            loop.cancel()
        try:
            if self._loops:
                await asyncio.to_thread(self._hand_back)
        except UnreachableError as error:
            self.spider.logger.info("What this worker holds returns when its lease ends: %s", error)

    def _hand_back(self) -> None:
        spider = self.spider
        with self._taking:
            self._source.hand_back(list(spider.workload.held))
            spider.quota.taken -= len(spider.workload.downloading)
            spider.quota.reconcile(spider.throttle, spider.day, spider.name)
            self._source.close()
