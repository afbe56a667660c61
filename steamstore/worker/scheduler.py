"""scrapy-redis's scheduler, made to lease: it takes, renews, acknowledges and returns a worker's work.

scrapy-redis removes a request from Redis when it pops it, so a worker that is killed loses it. It also makes
a blocking round trip for each request. Here work stays in Redis until its result is committed.
"""

import asyncio
import logging
import threading
from collections import deque
from collections.abc import AsyncIterator, Callable, Iterable, Sequence
from contextlib import suppress
from typing import Any, Self, cast

from scrapy import Request, Spider, signals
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
from steamstore.worker.context import CrawlContext
from steamstore.worker.lifecycle import wait_for
from steamstore.worker.work import WORK, Result, Work
from steamstore.worker.worker import Worker

logger = logging.getLogger(__name__)

FIRST_IDLE_SECONDS = 0.05
LONGEST_IDLE_SECONDS = 1.0
LONGEST_RENEWAL_SECONDS = 2
DAY_CHECK_SECONDS = 0.1


class DailyScheduler(Scheduler):  # type: ignore[misc]
    """Redis and SQL are used in threads and in batches, so the engine sees only two local buffers.

    Requests for leased work wait in `ready`. New ones wait in `outbox` for the dupefilter and the queue.
    """

    worker: Worker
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
        scheduler = cls(CrawlContext.of(crawler).redis)
        scheduler.queue_cls = crawler.settings["SCHEDULER_QUEUE_CLASS"]
        scheduler.dupefilter_cls = crawler.settings["DUPEFILTER_CLASS"]
        crawler.signals.connect(scheduler._begin, signals.spider_opened)
        return scheduler

    # What the engine calls

    def open(self, spider: Spider) -> Deferred[None] | None:
        worker = self.worker = cast(Worker, CrawlContext.of(spider.crawler))
        if worker.queue_name is not None:
            tasks = TaskQueue(self.server, worker.queue_name, worker.day)
            self.queue = load_object(self.queue_cls)(tasks, spider)
            self.df = load_object(self.dupefilter_cls)(tasks, worker.origin)
        return None if worker.is_inspecting else deferred_from_coro(self._connect())

    def close(self, reason: str) -> Deferred[None]:
        return deferred_from_coro(self._close())

    def __len__(self) -> int:
        return len(self.ready) + len(self.outbox)

    def enqueue_request(self, request: Request) -> bool:
        if WORK in request.meta or self.worker.queue_name is None or self.worker.is_inspecting:
            self.ready.append(request)
        else:
            self.outbox.append(task_of(request, self.worker.origin))
        return True

    def next_request(self) -> Request | None:
        return self.ready.popleft() if self.ready else None

    def has_pending_requests(self) -> bool:
        """Work elsewhere keeps `take_until_done` running, which keeps the engine open."""
        return bool(self.ready)

    # The life of leased work

    async def take_until_done(
        self, start_requests: Callable[[], Iterable[Request]]
    ) -> AsyncIterator[Request]:
        """Take work whenever there is room, until no worker has any left. `Spider.start` yields this."""
        worker = self.worker
        workload, lifecycle = worker.workload, worker.lifecycle
        idle_seconds = FIRST_IDLE_SECONDS
        while not lifecycle.is_over:
            workload.progressed.clear()
            was_busy = bool(workload.held or workload.committing)
            may_take = worker.room() or self._postponed
            requests = await lifecycle.call(self._take, start_requests) if may_take else []
            for request in requests:
                yield request
            if requests:
                idle_seconds = FIRST_IDLE_SECONDS
                continue
            if not was_busy and not (worker.quota.left and self.worker.source.is_waiting):
                return
            await wait_for(workload.progressed, idle_seconds)
            grown = min(2 * idle_seconds, LONGEST_IDLE_SECONDS)
            idle_seconds = FIRST_IDLE_SECONDS if workload.progressed.is_set() else grown

    async def flush(self) -> None:
        """Call this before a commit, and `acknowledge` after it."""
        await self.worker.lifecycle.call(self.worker.source.flush)

    async def acknowledge(self, results: Sequence[Result]) -> None:
        workload, works = self.worker.workload, {result.work for result in results}
        # Let go first: once Redis has the acknowledgement, the same work may be taken again as a retry.
        workload.held -= works
        await self.worker.lifecycle.call(self.worker.source.acknowledge, results)
        workload.committing -= works
        workload.progressed.set()

    def postpone(self, work: Work, seconds: float) -> None:
        self._postponed.append((work, seconds))

    def _take(self, start_requests: Callable[[], Iterable[Request]]) -> list[Request]:
        worker = self.worker
        with self._taking:
            if worker.lifecycle.is_over:
                return []
            while self._postponed:
                work, seconds = self._postponed[0]
                worker.workload.held.discard(work)
                self.worker.source.postpone(work, seconds)
                del self._postponed[0]
                worker.quota.taken -= 1
            if worker.run_class and (opens_at := worker.run_class.closed_until()):
                worker.source.is_waiting = opens_at.date() == worker.config.clock.today()
                return []
            worker.quota.reconcile(worker.throttle, worker.day, worker.name)
            return list(start_requests()) if worker.room() else []

    async def _connect(self) -> None:
        try:
            await self.worker.connect()
        except SteamstoreError as error:
            self.worker.error = error

    def _begin(self) -> None:
        if self.worker.error:
            raise CloseSpider("error")
        if not self.worker.is_inspecting:
            self._loops = [asyncio.create_task(loop()) for loop in (self._renew, self._end_with_the_day)]

    async def _renew(self) -> None:
        worker = self.worker
        while True:
            try:
                # Whoever needs Redis to go on reports an outage. This only keeps trying.
                with suppress(UnreachableError):
                    await asyncio.to_thread(self.worker.source.renew, list(worker.workload.held.copy()))
            except Exception as error:
                # A worker that cannot renew would share its work with others, and not know it.
                worker.fail(error)
            await asyncio.sleep(min(worker.config.lease_seconds / 4, LONGEST_RENEWAL_SECONDS))

    async def _end_with_the_day(self) -> None:
        while not self.worker.lifecycle.is_over:
            await asyncio.sleep(DAY_CHECK_SECONDS)
            if self.worker.today() != self.worker.day:
                self.worker.end_day()

    async def _close(self) -> None:
        self.worker.lifecycle.end()
        for loop in self._loops:
            loop.cancel()
        try:
            if self._loops:
                await asyncio.to_thread(self._hand_back)
        except UnreachableError as error:
            logger.info("What this worker holds returns when its lease ends: %s", error)

    def _hand_back(self) -> None:
        worker = self.worker
        with self._taking:
            self.worker.source.hand_back(list(worker.workload.held))
            worker.quota.taken -= len(worker.workload.downloading)
            worker.quota.reconcile(worker.throttle, worker.day, worker.name)
            self.worker.source.close()
