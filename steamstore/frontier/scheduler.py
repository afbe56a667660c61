"""scrapy-redis's scheduler, with no Redis call on the event loop.

The engine talks only to two local buffers. Requests that the spider has leased wait in `ready`; new ones wait
in `outbox` until the spider pushes them, a batch at a time, from a thread.
"""

from collections import deque
from typing import Any, Self

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy_redis.scheduler import Scheduler

from steamstore.frontier.dupefilter import DailyDupeFilter
from steamstore.frontier.ledger import Ledger
from steamstore.frontier.queue import LeasedQueue, task_of
from steamstore.frontier.tasks import Task

WORK = "steamstore_work"
"""The key in `Request.meta` of the lease or reservation that a request is made under."""


class DailyScheduler(Scheduler):  # type: ignore[misc]
    queue: LeasedQueue
    df: DailyDupeFilter

    def __init__(self, server: Any) -> None:
        super().__init__(server, persist=True)
        self.ready: deque[Request] = deque()
        self.outbox: deque[Task] = deque()

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(getattr(crawler.spider, "redis", None))

    def open(self, spider: Any) -> None:
        self.spider = spider
        self._is_shared = getattr(spider, "queue_name", None) is not None
        if self._is_shared:
            ledger = Ledger(self.server, spider.queue_name, spider.day)
            self.queue = LeasedQueue(ledger, spider)
            self.df = DailyDupeFilter(ledger, spider.origin)

    def __len__(self) -> int:
        return len(self.ready) + len(self.outbox)

    def enqueue_request(self, request: Request) -> bool:
        if WORK in request.meta or not self._is_shared:
            self.ready.append(request)
        else:
            self.outbox.append(task_of(request, self.spider.origin))
        return True

    def next_request(self) -> Request | None:
        return self.ready.popleft() if self.ready else None

    def has_pending_requests(self) -> bool:
        """Work elsewhere keeps the spider's `start` running, which keeps the engine open."""
        return bool(self.ready)
