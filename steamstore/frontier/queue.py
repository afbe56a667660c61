"""scrapy-redis's priority queue, with dated keys, JSON in place of pickles, and pops that lease.

The stock `pop` deletes a request from Redis, so a worker that is killed loses what it has popped.
"""

import json
from collections import deque
from dataclasses import replace
from typing import Any

from scrapy import Request
from scrapy_redis.queue import PriorityQueue

from steamstore.frontier.task_queue import QueueEntry, Taken, TaskQueue
from steamstore.frontier.tasks import Task

# Keys of `Request.meta`.
TASK = "steamstore_task"
FINGERPRINT = "steamstore_fingerprint"


def request_of(task: Task, origin: str) -> Request:
    """A task as the queue and the dupefilter see it. The spider builds the request that is sent."""
    return Request(
        _url_of(task, origin),
        priority=task.priority,
        cb_kwargs=task.data,
        dont_filter=task.identity == "",
        meta={TASK: task, "verbatim_url": True},
    )


def task_of(request: Request, origin: str) -> Task:
    """A queued request keeps its address, its priority and its `cb_kwargs`, which become the task's data."""
    if request.method != "GET":
        raise ValueError(f"only GET requests can be queued, not {request}")
    task: Task | None = request.meta.get(TASK)
    if task and _url_of(task, origin) == request.url and task.data == request.cb_kwargs:
        return task if task.priority == request.priority else replace(task, priority=request.priority)
    url = request.url.removeprefix(origin) if request.url.startswith(f"{origin}/") else request.url
    return Task(url, dict(request.cb_kwargs), request.priority, "" if request.dont_filter else None)


def _url_of(task: Task, origin: str) -> str:
    is_absolute = task.url.startswith(("http://", "https://"))
    return task.url if is_absolute else f"{origin}/{task.url.removeprefix('/')}"


class LeasedQueue(PriorityQueue):  # type: ignore[misc]
    """Override `push` or `pop` to decide what is crawled. Both run in a thread.

    They work on local batches, which `flush` and `lease` exchange with Redis in one atomic step each.
    """

    def __init__(self, tasks: TaskQueue, spider: Any) -> None:
        super().__init__(tasks.server, spider, tasks.keys["queue"], serializer=json)
        self.tasks = tasks
        self._pushed: list[QueueEntry] = []
        self._leased: deque[Task] = deque()

    def push(self, request: Request) -> None:
        task = task_of(request, self.spider.origin)
        self._pushed.append(QueueEntry(request.meta.get(FINGERPRINT, b""), task.priority, task.encode()))

    def flush(self, *, only_if_idle: bool = False) -> int:
        """Send what was pushed, and return how much of it no other worker had queued meanwhile."""
        pushed, self._pushed = self._pushed, []
        return self.tasks.add(pushed, only_if_idle=only_if_idle)

    def lease(self, worker: str, count: int, seconds: float, *, allow_quarantined: bool) -> Taken:
        """Lease the best tasks, for `pop` to give out."""
        taken = self.tasks.take(worker, count, seconds, allow_quarantined=allow_quarantined)
        self._leased = deque(taken.tasks)
        return taken

    def pop(self, timeout: float = 0) -> Request | None:
        return request_of(self._leased.popleft(), self.spider.origin) if self._leased else None

    def clear(self) -> None:
        self.server.delete(*self.tasks.keys.values())
