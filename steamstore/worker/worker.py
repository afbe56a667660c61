"""One running crawl of a WorkerSpider: its connections, the work that it holds, and how much it may take.

The spider, the scheduler, the work source, middlewares and pipelines all share this one object.
"""

import asyncio
import math
import os
import secrets
import socket
from collections import deque
from collections.abc import Callable, Sequence
from datetime import date, datetime
from functools import lru_cache

from scrapy import Request, signals
from scrapy.crawler import Crawler

from steamstore.guard import state as guard
from steamstore.guard.guard import GuardError
from steamstore.items import Findings, ProductKey
from steamstore.storage.database import Database
from steamstore.storage.runs import DAILY_RUN
from steamstore.storage.writes import RetryPolicy
from steamstore.worker.arguments import RunClass, WorkerArguments
from steamstore.worker.context import CrawlContext, config_from
from steamstore.worker.priority import PriorityClass
from steamstore.worker.work import WORK, RequestQuota, Result, Work, Workload, WorkSource

# A worker takes what it can download in about this time.
SOON_SECONDS = 10
SAMPLE_PAGES = 5

committed = object()
"""A Scrapy signal, sent after each transaction of SqlPipeline with its `results` and what was `saved`."""


class Worker(CrawlContext):
    """A spider's `configure` may change the attributes below."""

    database: Database
    queue_name: str | None = None
    """Of the day's queue in Redis, if the spider has one."""
    reads_pages = False
    outlives_day = False
    """Go on into the next day instead of ending."""
    keep_unimported: Callable[[Sequence[Result]], None] | None = None
    """Set by ArchiveMiddleware, and called in a thread before results are acknowledged."""

    def __init__(
        self,
        crawler: Crawler,
        name: str,
        arguments: WorkerArguments,
        *,
        most_held: int,
        needs_database: bool,
        follows_price_day: bool,
    ) -> None:
        config = config_from(crawler.settings)
        self.run_class = RunClass(config, *arguments.run_class) if arguments.run_class else None
        super().__init__(crawler, self.run_class.config if self.run_class else config)
        self.name, self.needs_database, self._follows_price_day = name, needs_database, follows_price_day
        self.id = f"{socket.gethostname().replace(' ', '-')}-{os.getpid()}-{secrets.token_hex(3)}"
        self.day = self.today()
        self.policy = RetryPolicy(self.config.max_attempts, self.config.retry_seconds)
        self.has_delays = bool(self.run_class and self.run_class.rules.delay)

        self.source = WorkSource()
        self.workload = Workload()
        self.quota = RequestQuota(limit=arguments.limit, share=arguments.share, rate=config.rate)
        soon = math.ceil((self.run_class or config).rate * SOON_SECONDS) or math.inf
        self._most_held = most_held
        self.batch_size = int(min(soon, 3 * crawler.settings.getint("CONCURRENT_REQUESTS"), most_held))
        self.top_up_at = self.batch_size // 2
        """More work is taken once no more than this is downloading."""

        self.command = DAILY_RUN if crawler.settings.getbool("PART_OF_DAILY_RUN") else name
        """The run at whose end the guard stores what it holds back."""
        self.distrusted: dict[str, list[str]] = {}
        """By source, the fields that failed between sources as this worker began. For the archive."""
        self.bad_pages: deque[tuple[ProductKey, bytes]] = deque(maxlen=SAMPLE_PAGES)
        crawler.signals.connect(self._note_sending, signals.request_reached_downloader)

    def today(self) -> date:
        return self.config.clock.price_day() if self._follows_price_day else super().today()

    def end_day(self) -> None:
        if self.outlives_day:
            self.day = self.today()
        else:
            self.stop("day_ended")

    async def connect(self) -> None:
        if self.needs_database:
            self.database = await asyncio.to_thread(_open_database, self.config.database_url)
        await self.open_redis()

    def open(self) -> None:
        """In a thread, before the first batch."""
        if self.reads_pages:
            self.database.write(guard.judge_pages_afresh)
        if self.needs_database:
            self.distrusted = self.database.read(guard.distrusted_fields)
        self.source.open()

    def finish(self, findings: Findings) -> None:
        """In a thread, when no work is left. `findings` holds the crawl's verdicts on its routes."""
        if self.needs_database and findings.comparisons:
            self.database.write(guard.record_routes, findings.comparisons, self.config)
        if self.needs_database and self.command != DAILY_RUN:
            self.database.write(guard.release_held, self.config, self.command)

    def room(self) -> int:
        """How much to take now: what can soon be downloaded, in batches rather than one by one."""
        downloading, held = len(self.workload.downloading), len(self.workload.held)
        if downloading > self.top_up_at:
            return 0
        return max(0, int(min(self.batch_size - downloading, self._most_held - held, self.quota.left)))

    def hold(self, work: Work) -> None:
        """Count the work as downloading. Its later requests, such as redirects, cost no more quota."""
        if work not in self.workload.held:
            self.quota.taken += 1
            self.workload.held.add(work)
            self.workload.downloading.add(work)

    def class_of(self, work: Work) -> PriorityClass | None:
        return work.rules or (self.run_class.rules if self.run_class else None)

    def seen_at(self, work: Work) -> datetime:
        """When the request was sent: a worker that sleeps before it reads the answer must not seem newer."""
        return work.page.fetched_at if work.page else work.requested_at or self.config.clock.now()

    def raise_alarm(self, reason: str) -> None:
        """End the crawl because the guard distrusts the store's pages, and save a few of them."""
        folder = self.config.data_dir / "samples" / self.day.isoformat()
        try:
            folder.mkdir(parents=True, exist_ok=True)
            for key, sample in self.bad_pages:
                (folder / f"{key.kind}-{key.id}.html").write_bytes(sample)
            where = f"Sample pages are in {folder}"
        except OSError as error:
            where = f"Sample pages could not be saved: {error}"
        self.fail(
            GuardError(
                f"stopped to protect the catalogue: {reason}. The store may be down or redesigned, so their "
                f"data is unchanged. {where}. "
                "If the change is real, run `steamstore audit --accept page.status`"
            )
        )

    def _note_sending(self, request: Request) -> None:
        if work := request.meta.get(WORK):
            work.requested_at = self.config.clock.now()


_database_at = lru_cache(maxsize=1)(Database)


def _open_database(url: str) -> Database:
    """A daily run is a dozen crawls. With one engine for them all, each statement is compiled once."""
    database = _database_at(url)
    # An earlier crawl's idle connections may be to a file that has since been replaced.
    database.close()
    database.upgrade()
    return database
