"""The base of the spiders whose work is leased. A subclass says what to fetch, and what an answer means."""

import asyncio
import math
import os
import secrets
import socket
import time
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from datetime import datetime, timedelta
from functools import cached_property
from typing import Any, Self, cast

from scrapy import Request, Spider, signals
from scrapy.crawler import Crawler
from scrapy.http import Response
from scrapy.settings import BaseSettings
from sqlalchemy import Connection
from twisted.python.failure import Failure as DownloadFailure

from steamstore import settings as project
from steamstore.errors import InputError, SteamstoreError
from steamstore.frontier.tasks import Task
from steamstore.guard import state as guard
from steamstore.guard.guard import GuardError
from steamstore.items import Comparison, Failure
from steamstore.steam.consistency import PAGE
from steamstore.steam.document import is_complete
from steamstore.steam.response import Page, Purpose
from steamstore.storage.database import Database
from steamstore.storage.runs import DAILY_RUN
from steamstore.storage.writes import RetryPolicy, Saved
from steamstore.text import cause
from steamstore.worker import items
from steamstore.worker.arguments import RunClass, read_count, read_share, take_class_arguments
from steamstore.worker.context import CrawlContext, config_from
from steamstore.worker.lifecycle import PostponedError, StoppedError
from steamstore.worker.priority import MAX_IMPORTS, PriorityClass
from steamstore.worker.scheduler import DailyScheduler
from steamstore.worker.work import WORK, RequestQuota, Result, Work, Workload, WorkSource

# A worker takes what it can download in about this time.
SOON_SECONDS = 10
# scrapyd passes these to every spider.
_SCRAPYD_ARGUMENTS = {"_job", "_version"}


class WorkerSpider(Spider, CrawlContext):
    """Set `work_source` in `configure`, and fill in `first_request` and `read`.

    Methods under "In a thread" may block on Redis and SQL. They raise UnreachableError in an outage, and are
    then called again.
    """

    database: Database
    needs_database = True
    is_connected = False
    most_held = 400
    """No more work is taken while this much is downloading or waiting to be committed."""
    commit_size = 100
    queue_name: str | None = None
    probes_second_fault = False
    """Look for an outage of the store as soon as one page has failed twice."""
    keeps_unimported = False
    """Retry a failed import without a download even when the archive is off."""
    keep_unimported: Callable[[Sequence[Result]], None] | None = None
    """Set by ArchiveMiddleware, and called in a thread before results are acknowledged."""

    def __init__(self, *, limit: object = None, share: object = None, **others: Any) -> None:
        self._class_arguments = take_class_arguments(others)
        if unknown := sorted(others.keys() - _SCRAPYD_ARGUMENTS):
            raise InputError(f"the {self.name} spider has no argument {unknown[0]!r}")
        super().__init__(**others)
        self._limit = None if limit is None else read_count("limit", limit)
        self._share = None if share is None else read_share("share", share)
        self.worker = f"{socket.gethostname().replace(' ', '-')}-{os.getpid()}-{secrets.token_hex(3)}"
        self.work_source = WorkSource()
        self.workload = Workload()

    @classmethod
    def update_settings(cls, settings: BaseSettings) -> None:
        for name, paths in project.OFF_FOR_WORKERS.items():
            settings[name].update(dict.fromkeys(paths), "spider")
            # Without the higher priority, a crawler process would put the defaults back.
            settings.set(name, settings[name], "spider")
        # Without it, a dropped item would stay leased. Settings that were copied from ours may lack it.
        settings.set("ITEM_PROCESSOR", project.ITEM_PROCESSOR, "addon")
        super().update_settings(settings)

    @classmethod
    def from_crawler(cls, crawler: Crawler, *args: Any, **kwargs: Any) -> Self:
        spider = super().from_crawler(crawler, *args, **kwargs)
        spider.configure()
        crawler.signals.connect(spider._note_sending, signals.request_reached_downloader)
        return spider

    def configure(self) -> None:
        """Everything that follows from the settings, with no I/O."""
        config = config_from(self.settings)
        self.run_class = RunClass(config, *self._class_arguments) if self._class_arguments else None
        self.set_up(self.crawler, self.run_class.config if self.run_class else config)
        self.day = self.today()
        self.policy = RetryPolicy(self.config.max_attempts, self.config.retry_seconds)
        self.quota = RequestQuota(limit=self._limit, share=self._share, rate=config.rate)
        soon = math.ceil((self.run_class or config).rate * SOON_SECONDS) or math.inf
        self._command = DAILY_RUN if self.settings.getbool("PART_OF_DAILY_RUN") else self.name
        self._distrusted: dict[str, list[str]] = {}
        self._batch_size = int(min(soon, 3 * self.settings.getint("CONCURRENT_REQUESTS"), self.most_held))
        self._yields_listings = bool(self.settings["FEEDS"]) or items.has_other_pipelines(self.settings)

    async def connect(self) -> None:
        if self.needs_database and not self.is_connected:
            self.database = await asyncio.to_thread(Database.open, self.config.database_url)
        await self.open_redis()
        self.is_connected = True

    @cached_property
    def scheduler(self) -> DailyScheduler:
        return cast(DailyScheduler, self.crawler.engine.scheduler)

    async def start(self) -> AsyncIterator[Any]:
        try:
            async for output in self.scheduler.take_until_done():
                yield output
        except Exception as error:
            self.fail(error)

    def end_day(self) -> None:
        self.stop("day_ended")

    def class_of(self, work: Work) -> PriorityClass | None:
        return self.run_class.rules if self.run_class else None

    def has_delays(self) -> bool:
        return bool(self.run_class and self.run_class.rules.delay)

    def room(self) -> int:
        """How much to take now: what can soon be downloaded, in batches rather than one by one."""
        downloading, held = len(self.workload.downloading), len(self.workload.held)
        if downloading > self._batch_size // 2:
            return 0
        return max(0, int(min(self._batch_size - downloading, self.most_held - held, self.quota.left)))

    def request(self, work: Work, url: str, **options: Any) -> Request:
        """A request whose answer goes to `read`, and whose failure goes to `failed`."""
        if work not in self.workload.held:
            self.quota.taken += 1
            self.workload.held.add(work)
            self.workload.downloading.add(work)
        meta = {WORK: work, **options.pop("meta", {})}
        return Request(url, self.parse, errback=self._download_failed, meta=meta, dont_filter=True, **options)

    def lone_request(self, url: str) -> Request:
        """For an address that no work source gave, as in `scrapy parse`."""
        return self.request(Work(task=Task(url.removeprefix(self.origin))), url)

    # In a thread

    def prepare(self) -> None:
        """Once, before the first batch."""
        if self.needs_database:
            self._distrusted = self.database.read(guard.distrusted_fields)
        self.work_source.open()

    def start_requests(self) -> Iterator[Request]:
        """Lease or reserve a batch. The scheduler calls this whenever there is room."""
        for work in self.work_source.take(self.room()):
            yield self.first_request(work)

    def first_request(self, work: Work) -> Request:
        """Return `self.request(work, url)`."""
        raise NotImplementedError

    def commit(self, connection: Connection, results: Sequence[Result]) -> Saved:
        return guard.save_screened(connection, results, self.config, self._command)

    def route_comparisons(self) -> list[Comparison]:
        """What this crawl has learnt of whether its routes still work."""
        return []

    def finish(self) -> None:
        """Once, when no work is left. What the guard still holds is stored, unless the daily run goes on."""
        if self.needs_database and (routes := self.route_comparisons()):
            self.database.write(guard.record_routes, routes, self.config)
        if self.needs_database and self._command != DAILY_RUN:
            self.database.write(guard.release_held, self.config, self._command)

    def work_left(self) -> int:
        """For all workers together, as far as is known."""
        return 0

    # On the event loop

    def read(self, work: Work, response: Response) -> Result | Request:
        """The result, or the next request of the same work."""
        raise NotImplementedError

    def parse(self, response: Response, **_: Any) -> Sequence[Result | Request]:
        work = response.meta.get(WORK) or self.lone_request(response.url).meta[WORK]
        if "cached" in response.flags and (cached_at := response.meta.get("cache_timestamp")):
            # A page from Scrapy's HTTP cache is as old as its download.
            work.requested_at = self.config.clock.now() - timedelta(seconds=round(time.time() - cached_at))
        try:
            outcome = self.read(work, response)
        except Exception as error:
            is_bug = not isinstance(error, SteamstoreError)
            if is_bug:
                self.logger.exception("Cannot read %s", response.url)
            is_sound = is_bug and response.status == 200 and is_complete(response.body)
            outcome = (self.unimported if is_sound else self.failed)(work, cause(error))
        return [outcome] if isinstance(outcome, Request) else self._arrived(outcome)

    def page_of(self, work: Work, response: Response, **described: Any) -> Page:
        """The response as the interpreter reads it and the archive keeps it."""
        config, seen_at = self.config, self.seen_at(work)
        is_store = response.url.startswith(f"{config.store_url}/")
        usual = {
            "day": self.day,
            "price_day": config.clock.price_day(seen_at),
            "purpose": (Purpose.SCAN if work.row else Purpose.PAGE) if is_store else Purpose.FOREIGN,
            "asked": [work.row] if work.row and is_store else [],
            "country": config.country,
            "spider": self.name,
            "worker": self.worker,
            "is_early": config.clock.is_early(seen_at),
            "guard_share": config.guard_share,
            "was_read": work.scan_state.was_read,
            "was_priced": work.scan_state.was_priced,
        }
        headers, body = response.headers.to_tuple_list(), response.body
        fields: dict[str, Any] = usual | described
        source = PAGE if fields["purpose"] is Purpose.SCAN else fields["purpose"]
        fields["distrusted"] = self._distrusted.get(source, [])
        return Page(
            url=response.url, status=response.status, headers=headers, body=body, fetched_at=seen_at, **fields
        )

    def seen_at(self, work: Work) -> datetime:
        """When the request was sent: a worker that sleeps before it reads the answer must not seem newer."""
        return work.page.fetched_at if work.page else work.requested_at or self.config.clock.now()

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
            # Use the page's fetch time, so that a later import of this page clears the failure.
            failure.seen_at, failure.is_unimported = work.page.fetched_at, True
        return result

    def max_imports(self, work: Work) -> int:
        """Attempts to import one download, the first among them."""
        rules = self.class_of(work)
        return rules.max_imports if rules else MAX_IMPORTS

    def raise_alarm(self, reason: str) -> None:
        self.fail(GuardError(f"stopped to protect the catalogue: {reason}"))

    def _note_sending(self, request: Request) -> None:
        if work := request.meta.get(WORK):
            work.requested_at = self.config.clock.now()

    def _download_failed(self, failure: DownloadFailure) -> list[Result]:
        work, error = failure.request.meta[WORK], failure.value  # type: ignore[attr-defined]
        if isinstance(error, StoppedError) or error is None:
            return []
        if isinstance(error, PostponedError):
            self.scheduler.postpone(work, error.seconds)
            self.workload.end_download(work)
            return []
        return self._arrived(self.failed(work, cause(error), is_final=getattr(error, "is_final", False)))

    def _arrived(self, result: Result) -> list[Result]:
        self.workload.end_download(result.work)
        self.workload.committing.add(result.work)
        return list(items.items_of(result, self._yields_listings))
