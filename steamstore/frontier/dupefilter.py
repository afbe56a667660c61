"""scrapy-redis's dupefilter, over the day's `seen` set.

The stock `request_seen` marks a request as it asks, so a crash before the push would lose the page for the
day. Here the queue marks a request and queues it in one step.
"""

from collections.abc import Sequence

from scrapy import Request
from scrapy_redis.dupefilter import RFPDupeFilter

from steamstore.frontier.queue import FINGERPRINT, task_of
from steamstore.frontier.task_queue import TaskQueue

REMEMBERED = 200_000


class DailyDupeFilter(RFPDupeFilter):  # type: ignore[misc]
    """Override `request_seen` or `request_fingerprint` to decide what is queued. Both run in a thread."""

    def __init__(self, tasks: TaskQueue, origin: str) -> None:
        super().__init__(tasks.server, tasks.keys["seen"])
        self._origin = origin
        self._looked_up: dict[Request, bool] = {}
        self._met: set[object] = set()

    def request_fingerprint(self, request: Request) -> bytes:
        return task_of(request, self._origin).fingerprint()

    def request_seen(self, request: Request) -> bool:
        """Asks, and does not mark the request as seen."""
        if request in self._looked_up:
            return self._looked_up[request]
        return bool(self.server.sismember(self.key, self.request_fingerprint(request)))

    def unseen(self, requests: Sequence[Request]) -> list[Request]:
        """The requests that pass `request_seen`, for one round trip in all."""
        filtered = [request for request in requests if not request.dont_filter]
        fingerprints = [self.request_fingerprint(request) for request in filtered]
        answers = self.server.run("seen", [self.key], *fingerprints) if filtered else []
        for request, fingerprint, is_seen in zip(filtered, fingerprints, answers, strict=True):
            self._looked_up[request] = bool(is_seen)
            # Without a fingerprint, a seen request that a subclass lets pass is queued again.
            request.meta[FINGERPRINT] = b"" if is_seen else fingerprint
        try:
            return [request for request in requests if request.dont_filter or not self.request_seen(request)]
        finally:
            self._looked_up = {}

    def is_first_sighting(self, link: object) -> bool:
        """Whether this worker meets the link for the first time. Most links are on every page."""
        if link in self._met:
            return False
        if len(self._met) >= REMEMBERED:
            self._met.clear()
        self._met.add(link)
        return True

    def forget(self) -> None:
        self._met.clear()

    def close(self, reason: str = "") -> None:
        """The set belongs to all workers, and expires by itself."""
