"""The base of every spider: take work under a lease, download it, and acknowledge it once it is committed."""

import asyncio
import math
import os
import secrets
import socket
import threading
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from datetime import date, datetime
from typing import Any, Self

from scrapy import Request, Spider, signals
from scrapy.crawler import Crawler
from scrapy.exceptions import CloseSpider
from scrapy.http import Response
from sqlalchemy import Connection
from twisted.python.failure import Failure as DownloadFailure

from steamstore.errors import InputError, SteamstoreError
from steamstore.frontier.scheduler import WORK
from steamstore.frontier.throttle import Throttle
from steamstore.items import Failure
from steamstore.jobs.classes import MAX_IMPORTS, PriorityClass
from steamstore.steam.document import is_complete
from steamstore.storage.database import Database
from steamstore.storage.writes import RetryPolicy, Saved, save
from steamstore.text import cause
from steamstore.worker.allowance import Allowance
from steamstore.worker.arguments import read_count, read_share
from steamstore.worker.backends import config_from, redis_for
from steamstore.worker.duty import Duty, take_duty_arguments
from steamstore.worker.shift import Shift, StoppedError, wait_for
from steamstore.worker.work import Result, Work

SOON_SECONDS = 10
FIRST_IDLE_SECONDS = 0.05
LONGEST_IDLE_SECONDS = 1.0
# scrapyd passes these to every spider.
_SCRAPYD_ARGUMENTS = {"_job", "_version"}


class WorkerSpider(Spider):
    """Subclasses say where work comes from and what a response means.

    Methods under "In a thread" may block on Redis and SQL. They raise UnreachableError in an outage, and are
    then called again.
    """

    most_held = 400
    """The back-pressure: no more is taken while this much is downloading or waiting to be committed."""
    commit_size = 100
    queue_name: str | None = None
    is_waiting_for_others = False
    """Set by `start_requests` when it finds nothing now, but work is leased elsewhere or due later."""
    keeps_unimported = False
    """Retry a failed import without a download even when the archive is off."""
    keep_unimported: Callable[[Sequence[Result]], None] | None = None
    """Set by ArchiveMiddleware, and called in a thread before results are acknowledged."""

    def __init__(self, *, limit: object = None, share: object = None, **others: Any) -> None:
        self._duty_arguments = take_duty_arguments(others)
        if unknown := sorted(others.keys() - _SCRAPYD_ARGUMENTS):
            raise InputError(f"the {self.name} spider has no argument {unknown[0]!r}")
        super().__init__(**others)
        self._limit = None if limit is None else read_count("limit", limit)
        self._share = None if share is None else read_share("share", share)
        self.worker = f"{socket.gethostname().replace(' ', '-')}-{os.getpid()}-{secrets.token_hex(3)}"
        self.error: SteamstoreError | None = None
        self.held: set[Work] = set()
        self.downloading: set[Work] = set()
        self.progressed = asyncio.Event()
        self._taking = threading.Lock()
        self._is_connected = False
        self._stopping: asyncio.Task[None] | None = None

    @classmethod
    def from_crawler(cls, crawler: Crawler, *args: Any, **kwargs: Any) -> Self:
        spider = super().from_crawler(crawler, *args, **kwargs)
        spider.configure()
        crawler.signals.connect(spider._lost_item, signals.item_dropped)
        crawler.signals.connect(spider._lost_item, signals.item_error)
        return spider

    def configure(self) -> None:
        """Everything that follows from the settings, with no I/O."""
        config = config_from(self.settings)
        self._duty = Duty(config, *self._duty_arguments) if self._duty_arguments else None
        self.config = self._duty.config if self._duty else config
        self.day = self.today()
        self.redis = redis_for(self.config)
        self.throttle = Throttle(self.redis, self.config)
        self.shift = Shift(self.config.outage_seconds)
        self.policy = RetryPolicy(self.config.max_attempts, self.config.retry_seconds)
        self.allowance = Allowance(limit=self._limit, share=self._share, rate=self.config.rate)
        soon = math.ceil((self._duty.rate if self._duty else self.config.rate) * SOON_SECONDS) or math.inf
        self._appetite = int(min(soon, 3 * self.settings.getint("CONCURRENT_REQUESTS"), self.most_held))

    @property
    def origin(self) -> str:
        """The server that this spider cannot work without."""
        return self.config.store_url

    def today(self) -> date:
        return self.config.clock.today()

    def class_of(self, work: Work) -> PriorityClass | None:
        return self._duty.rules if self._duty else None

    def has_delays(self) -> bool:
        return bool(self._duty and self._duty.rules.delay)

    # In a thread

    def prepare(self) -> None:
        """Once, before the first batch."""

    def start_requests(self) -> Iterator[Request]:
        """Lease up to `room()` pieces of work, and yield `self.request(work, url)` for each."""
        raise NotImplementedError

    def before_commit(self) -> None:
        """Make durable whatever a committed result would be taken to imply."""

    def commit(self, connection: Connection, results: Sequence[Result]) -> Saved:
        return save(connection, results, self.config.clock.now(), self.policy)

    def acknowledge(self, results: Sequence[Result]) -> None:
        raise NotImplementedError

    def renew(self, works: Sequence[Work]) -> None:
        raise NotImplementedError

    def hand_back(self, works: Sequence[Work]) -> None:
        raise NotImplementedError

    def work_left(self) -> int:
        """For all workers together, as far as is known."""
        return 0

    # On the event loop

    def read(self, work: Work, response: Response) -> Result | Request:
        """The result, or the next request of the same work."""
        raise NotImplementedError

    def failed(self, work: Work, reason: str, *, is_final: bool = False) -> Result:
        result = Result(work=work, error=reason, is_final=is_final)
        if work.row:
            now = self.config.clock.now()
            result.failures.append(
                Failure(key=work.row, day=self.day, seen_at=now, reason=reason, is_final=is_final)
            )
        return result

    def unsaved(self, result: Result, reason: str) -> Result:
        """What to commit in place of a result that the database refuses."""
        fail = self.failed if result.error else self.unimported
        return fail(result.work, f"cannot be stored: {reason}")

    def unimported(self, work: Work, reason: str) -> Result:
        """The failure of a page that arrived whole, so that another download would not help."""
        if work.page is None:
            return self.failed(work, reason)
        work.page.imports += 1
        result = self.failed(work, reason, is_final=work.page.imports >= self.max_imports(work))
        result.is_unimported = True
        for failure in result.failures:
            # Dated as the scan will be that clears it.
            failure.seen_at, failure.is_unimported = work.page.fetched_at, True
        return result

    def max_imports(self, work: Work) -> int:
        """Attempts to import one download, the first among them."""
        rules = self.class_of(work)
        return rules.max_imports if rules else MAX_IMPORTS

    def seen_at(self, work: Work) -> datetime:
        """The very second that the archive has, so that a reparse recognises its own observation."""
        return work.page.fetched_at if work.page else self.config.clock.now()

    def release(self, result: Result, response: Response | None) -> list[Result]:
        """The results that may go to the pipelines now that this one is in."""
        return [result]

    def release_rest(self) -> list[Result]:
        """Results that were kept back, now that nothing more is coming."""
        return []

    # The machinery

    def room(self) -> int:
        """How much to take now: what can soon be downloaded, in batches rather than one by one."""
        if len(self.downloading) > self._appetite // 2:
            return 0
        room = min(
            self._appetite - len(self.downloading), self.most_held - len(self.held), self.allowance.left
        )
        return max(0, int(room))

    def holds_suspect(self) -> bool:
        return any(work.is_suspect for work in self.held.copy())

    def request(self, work: Work, url: str, **options: Any) -> Request:
        if work not in self.held:
            self.allowance.taken += 1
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
        self._is_connected = True

    async def start(self) -> AsyncIterator[Any]:
        try:
            await self.shift.call(self.prepare)
            idle_seconds = FIRST_IDLE_SECONDS
            while not self.shift.is_over:
                self.progressed.clear()
                was_busy = bool(self.held)
                requests = await self.shift.call(self._take) if self.room() else []
                for request in requests:
                    yield request
                if requests:
                    idle_seconds = FIRST_IDLE_SECONDS
                    continue
                if not self.downloading:
                    for result in self.release_rest():
                        yield result
                if not was_busy and not (self.allowance.left and self.is_waiting_for_others):
                    return
                await wait_for(self.progressed, idle_seconds)
                grown = min(2 * idle_seconds, LONGEST_IDLE_SECONDS)
                idle_seconds = FIRST_IDLE_SECONDS if self.progressed.is_set() else grown
        except Exception as error:
            self.fail(error)

    def _take(self) -> list[Request]:
        with self._taking:
            if self.shift.is_over:
                return []
            if self._duty and (opens_at := self._duty.closed_until()):
                self.is_waiting_for_others = opens_at.date() == self.config.clock.today()
                return []
            self.allowance.reconcile(self.throttle, self.day, self.name)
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
        if not self.shift.is_over:
            self.error = error
            self.stop("error")

    def end_day(self) -> None:
        self.stop("day_ended")

    def stop(self, reason: str) -> None:
        """Commit what has arrived, hand back the rest, and end."""
        self.shift.end()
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
        if not self._is_connected:
            return
        with self._taking:
            self.hand_back(list(self.held))
            self.allowance.taken -= len(self.downloading)
            self.allowance.reconcile(self.throttle, self.day, self.name)
