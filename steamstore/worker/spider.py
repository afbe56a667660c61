"""The base of the spiders whose work is leased. A subclass says what to fetch, and what an answer means."""

import time
from collections.abc import AsyncIterator, Iterator, Sequence
from datetime import date, timedelta
from functools import cached_property
from typing import Any, Self, cast

from scrapy import Request, Spider
from scrapy.crawler import Crawler
from scrapy.http import Response
from scrapy.settings import BaseSettings
from twisted.python.failure import Failure as DownloadFailure

from steamstore import settings as project
from steamstore.config import Config
from steamstore.errors import SteamstoreError
from steamstore.frontier.tasks import Task
from steamstore.items import PAGE, Comparison, Failure, Findings, Progress
from steamstore.steam.consistency import STATUS
from steamstore.steam.document import is_complete
from steamstore.steam.response import Page, Purpose
from steamstore.storage.database import Database
from steamstore.text import cause
from steamstore.worker import items
from steamstore.worker.arguments import refuse_unknown, take_worker_arguments
from steamstore.worker.context import turn_off
from steamstore.worker.lifecycle import PostponedError, StoppedError
from steamstore.worker.priority import MAX_IMPORTS
from steamstore.worker.scheduler import DailyScheduler
from steamstore.worker.work import WORK, Result, Work, WorkSource
from steamstore.worker.worker import Worker


class WorkerSpider(Spider):
    """Set `work_source` in `configure`, and fill in `first_request` and `read`.

    1. The work source leases a batch of work, and `first_request` makes a request of each piece.
    2. `read` turns the answer into a Result, or into the next request of the same work.
    3. SqlPipeline commits the result, and only then is the lease ended.

    Methods under "In a thread" may block on Redis and SQL. They raise UnreachableError in an outage, and are
    then called again. The connections, the workload and the quota are in `self.worker`.
    """

    worker: Worker
    needs_database = True
    most_held = 400
    """No more work is taken while this much is downloading or waiting to be committed."""
    commit_size = 200
    follows_price_day = False
    """Its day ends when Steam changes prices, and not at midnight."""
    probes_second_fault = False
    """Look for an outage of the store as soon as one page has failed twice."""
    keeps_unimported = False
    """Retry a failed import without a download even when the archive is off."""
    queue_name: str | None = None
    _yields_listings: bool

    def __init__(self, **arguments: Any) -> None:
        self._arguments = take_worker_arguments(arguments)
        refuse_unknown(self.name, arguments)
        super().__init__(**arguments)

    @classmethod
    def update_settings(cls, settings: BaseSettings) -> None:
        for name, paths in project.OFF_FOR_WORKERS.items():
            turn_off(settings, name, paths)
        # Without it, a dropped item would stay leased. Settings that were copied from ours may lack it.
        settings.set("ITEM_PROCESSOR", project.ITEM_PROCESSOR, "addon")
        super().update_settings(settings)

    @classmethod
    def from_crawler(cls, crawler: Crawler, *args: Any, **kwargs: Any) -> Self:
        spider = super().from_crawler(crawler, *args, **kwargs)
        spider.worker = Worker(
            crawler,
            spider.name,
            spider._arguments,
            most_held=spider.most_held,
            needs_database=spider.needs_database,
            follows_price_day=spider.follows_price_day,
        )
        spider._yields_listings = bool(crawler.settings["FEEDS"]) or items.has_user_pipelines(
            crawler.settings
        )
        spider.configure()
        spider.worker.origin, spider.worker.queue_name = spider.origin, spider.queue_name
        return spider

    def configure(self) -> None:
        """Everything that follows from the settings, with no I/O."""

    @property
    def origin(self) -> str:
        """The server that this crawl cannot work without."""
        return self.config.store_url

    @property
    def config(self) -> Config:
        return self.worker.config

    @property
    def database(self) -> Database:
        return self.worker.database

    @property
    def day(self) -> date:
        return self.worker.day

    @property
    def error(self) -> SteamstoreError | None:
        """Why the crawl could not go on."""
        return self.worker.error

    @property
    def work_source(self) -> WorkSource:
        return self.worker.source

    @work_source.setter
    def work_source(self, source: WorkSource) -> None:
        self.worker.source = source

    @cached_property
    def scheduler(self) -> DailyScheduler:
        return cast(DailyScheduler, self.crawler.engine.scheduler)

    async def start(self) -> AsyncIterator[Any]:
        worker = self.worker
        try:
            await worker.lifecycle.call(self.prepare)
            async for request in self.scheduler.take_until_done(self.start_requests):
                yield request
            if not worker.lifecycle.is_over:
                await worker.lifecycle.call(worker.finish, self.closing_findings())
        except Exception as error:
            worker.fail(error)

    def request(self, work: Work, url: str, **options: Any) -> Request:
        """A request whose answer goes to `read`, and whose failure goes to `failed`."""
        self.worker.hold(work)
        meta = {**options.pop("meta", {}), WORK: work}
        return Request(url, self.parse, errback=self._download_failed, meta=meta, dont_filter=True, **options)

    def lone_request(self, url: str) -> Request:
        """For an address that no work source gave, as in `scrapy parse`."""
        return self.request(Work(task=Task(url.removeprefix(self.origin))), url)

    # In a thread

    def prepare(self) -> None:
        """Once, before the first batch."""
        self.worker.open()

    def start_requests(self) -> Iterator[Request]:
        """Lease or reserve a batch. Unlike Scrapy's old hook, it is called again whenever there is room."""
        for work in self.work_source.take(self.worker.room()):
            yield self.first_request(work)

    def first_request(self, work: Work) -> Request:
        """Return `self.request(work, url)`."""
        raise NotImplementedError

    def work_left(self) -> int:
        """For all workers together, as far as is known."""
        return 0

    # On the event loop

    def read(self, work: Work, response: Response) -> Result | Request:
        """The result, or the next request of the same work."""
        raise NotImplementedError

    def progress_of(self, result: Result) -> list[Progress]:
        """How far this result, even a failed one, takes the crawl. It is committed with the result."""
        return []

    def closing_findings(self) -> Findings:
        """What the whole crawl has learnt of whether its routes still work."""
        return Findings()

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
            if is_bug and work.row and work.scan_state.was_read:
                outcome.comparisons.append(Comparison(STATUS, work.row, cause(error)))
        return [outcome] if isinstance(outcome, Request) else self._arrived(outcome)

    def page_of(self, work: Work, response: Response, **described: Any) -> Page:
        """The response as the interpreter reads it and the archive keeps it."""
        config, seen_at = self.config, self.worker.seen_at(work)
        is_store = response.url.startswith(f"{config.store_url}/")
        usual = {
            "day": self.day,
            "price_day": config.clock.price_day(seen_at),
            "purpose": (Purpose.SCAN if work.row else Purpose.PAGE) if is_store else Purpose.FOREIGN,
            "asked": [work.row] if work.row and is_store else [],
            "country": config.country,
            "spider": self.name,
            "worker": self.worker.id,
            "is_early": config.clock.is_early(seen_at),
            "guard_share": config.guard_share,
            "was_read": work.scan_state.was_read,
            "was_priced": work.scan_state.was_priced,
        }
        headers, body = response.headers.to_tuple_list(), response.body
        fields: dict[str, Any] = usual | described
        source = PAGE if fields["purpose"] is Purpose.SCAN else fields["purpose"]
        fields["distrusted"] = self.worker.distrusted.get(source, [])
        return Page(
            url=response.url, status=response.status, headers=headers, body=body, fetched_at=seen_at, **fields
        )

    def failed(self, work: Work, reason: str, *, is_final: bool = False) -> Result:
        result = Result(work=work, error=reason, is_final=is_final)
        if work.row:
            now = self.config.clock.now()
            result.failures.append(
                Failure(key=work.row, day=self.day, seen_at=now, reason=reason, is_final=is_final)
            )
        return result

    def unsaved(self, result: Result, reason: str) -> Result:
        """What to commit in place of a result that cannot be stored."""
        fail = self.failed if result.error else self.unimported
        return fail(result.work, f"cannot be stored: {reason}")

    def unimported(self, work: Work, reason: str) -> Result:
        """The failure of a page that arrived whole, so that another download would not help."""
        if work.page is None:
            return self.failed(work, reason)
        work.page.imports += 1
        rules = self.worker.class_of(work)
        is_last = work.page.imports >= (rules.max_imports if rules else MAX_IMPORTS)
        result = self.failed(work, reason, is_final=is_last)
        result.is_unimported = True
        for failure in result.failures:
            # Use the page's fetch time, so that a later import of this page clears the failure.
            failure.seen_at, failure.is_unimported = work.page.fetched_at, True
        return result

    def _download_failed(self, failure: DownloadFailure) -> list[Result]:
        work, error = failure.request.meta[WORK], failure.value  # type: ignore[attr-defined]
        if isinstance(error, StoppedError) or error is None:
            return []
        if isinstance(error, PostponedError):
            self.scheduler.postpone(work, error.seconds)
            self.worker.workload.end_download(work)
            return []
        return self._arrived(self.failed(work, cause(error), is_final=getattr(error, "is_final", False)))

    def _arrived(self, result: Result) -> list[Result]:
        result.progress = self.progress_of(result)
        self.worker.workload.end_download(result.work)
        self.worker.workload.committing.add(result.work)
        return list(items.items_of(result, self._yields_listings))
