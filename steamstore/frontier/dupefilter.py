"""scrapy-redis's dupefilter over the day's `seen` set, which the queue fills as it pushes."""

from scrapy import Request
from scrapy_redis.dupefilter import RFPDupeFilter

from steamstore.frontier.ledger import Ledger
from steamstore.frontier.queue import task_of
from steamstore.frontier.tasks import Task

REMEMBERED = 200_000


class DailyDupeFilter(RFPDupeFilter):  # type: ignore[misc]
    def __init__(self, ledger: Ledger, origin: str) -> None:
        super().__init__(ledger.server, ledger.keys["seen"])
        self._origin = origin
        self._met: set[object] = set()

    def is_news(self, link: object) -> bool:
        """Whether this worker has yet to offer the link to Redis. Most links are on every page."""
        if link in self._met:
            return False
        if len(self._met) >= REMEMBERED:
            self._met.clear()
        self._met.add(link)
        return True

    def forget(self) -> None:
        self._met.clear()

    def request_fingerprint(self, request: Request) -> bytes:
        task = task_of(request, self._origin)
        return Task(task.url, task.data).fingerprint()

    def request_seen(self, request: Request) -> bool:
        """Only asks. To mark it here, apart from queueing it, would lose the request in a crash."""
        return bool(self.server.sismember(self.key, self.request_fingerprint(request)))

    def close(self, reason: str = "") -> None:
        """The set belongs to all workers, and expires by itself."""
