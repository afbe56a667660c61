"""scrapy-redis's priority queue, with dated keys, JSON in place of pickles, and pops that lease."""

import json
from typing import Any

from scrapy import Request
from scrapy_redis.queue import PriorityQueue

from steamstore.frontier.ledger import Ledger
from steamstore.frontier.tasks import Task


def task_of(request: Request, origin: str) -> Task:
    """A queued request keeps its address, its priority and its `cb_kwargs`, which become the task's data."""
    if request.method != "GET":
        raise ValueError(f"only GET requests can be queued, not {request}")
    url = request.url.removeprefix(origin) if request.url.startswith(f"{origin}/") else request.url
    return Task(url, dict(request.cb_kwargs), request.priority, "" if request.dont_filter else None)


class LeasedQueue(PriorityQueue):  # type: ignore[misc]
    """The stock interface, a request at a time. Spiders move whole batches through `ledger`."""

    def __init__(self, ledger: Ledger, spider: Any) -> None:
        super().__init__(ledger.server, spider, ledger.keys["queue"], serializer=json)
        self.ledger = ledger

    def push(self, request: Request) -> None:
        task = task_of(request, self.spider.origin)
        task.identity = ""
        self.ledger.push([task])

    def pop(self, timeout: float = 0) -> Request | None:
        """The best request, leased to the spider until it acknowledges it."""
        return next(iter(self.spider.lease(1)), None)

    def clear(self) -> None:
        self.server.delete(*self.ledger.keys.values())
