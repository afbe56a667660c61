"""Shows a living worker in `steamstore status` and on the dashboard."""

import asyncio
import logging
import time
from collections import deque
from collections.abc import Callable

from scrapy import Request, signals
from scrapy.crawler import Crawler

from steamstore.errors import UnreachableError
from steamstore.frontier.fleet import Fleet
from steamstore.text import cause
from steamstore.worker.component import Component
from steamstore.worker.lifecycle import wait_for

logger = logging.getLogger(__name__)

LONGEST_BEAT_SECONDS = 2
RATE_BEATS = 30
# A store that hangs is shown as an outage after this long. The time-outs that prove one take minutes.
SILENCE_SECONDS = 10


class Heartbeat(Component):
    """It outlives any error, as a missed report harms no work. The scheduler renews the leases."""

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._fleet = Fleet(self.worker.redis)
        self._started_at = self.config.clock.now().isoformat() + "Z"
        self._progress: deque[tuple[float, int]] = deque(maxlen=RATE_BEATS)
        self._closing = asyncio.Event()
        self._beating: asyncio.Task[None] | None = None
        self._has_warned = False
        self._unanswered_since: float | None = None
        crawler.signals.connect(self._note_request, signals.request_reached_downloader)
        crawler.signals.connect(self._note_answer, signals.response_downloaded)
        crawler.signals.connect(self._open, signals.spider_opened)
        crawler.signals.connect(self._close, signals.spider_closed)

    def _note_request(self, request: Request) -> None:
        if request.url.startswith((f"{self.config.store_url}/", f"{self.config.api_url}/")):
            self._unanswered_since = self._unanswered_since or time.monotonic()

    def _note_answer(self) -> None:
        self._unanswered_since = None

    def _open(self) -> None:
        if self.worker.error is None:
            self._beating = asyncio.create_task(self._beat())

    async def _close(self) -> None:
        self._closing.set()
        if self._beating:
            await self._beating

    async def _beat(self) -> None:
        worker, lease = self.worker.id, self.config.lease_seconds
        while not self._closing.is_set():
            await self._tell(
                lambda: self._fleet.report(worker, self._report(), min(lease, 5 * LONGEST_BEAT_SECONDS))
            )
            await wait_for(self._closing, min(lease / 4, LONGEST_BEAT_SECONDS))
        await self._tell(lambda: self._fleet.leave(worker))

    async def _tell(self, message: Callable[[], None]) -> None:
        try:
            await asyncio.to_thread(message)
        except Exception as error:
            # An outage is reported by whoever needs Redis to go on.
            if not (self._has_warned or isinstance(error, UnreachableError)):
                self._has_warned = True
                logger.warning("This worker may be missing from the status: %s", cause(error))

    def _report(self) -> dict[str, object]:
        stats = self.crawler.stats
        now, done = time.monotonic(), stats.get_value("work/done", 0) + stats.get_value("work/failed", 0)
        self._progress.append((now, done))
        then, done_then = self._progress[0]
        return {
            "id": self.worker.id,
            "spider": self.worker.name,
            "day": self.worker.day.isoformat(),
            "started_at": self._started_at,
            "requests": done,
            "rate": round((done - done_then) / (now - then), 3) if now > then else 0.0,
            "egress": self.config.egress,
            "configured_rate": self.config.rate,
            "state": self._state(now),
        }

    def _state(self, now: float) -> str:
        has_work = bool(self.worker.workload.held)
        if not (has_work or self.crawler.engine.downloader.active):
            self._unanswered_since = None
        if self.worker.lifecycle.outages or now - (self._unanswered_since or now) > SILENCE_SECONDS:
            return "outage"
        return "working" if has_work else "waiting"
