"""What a spider must say, and may say, for WorkerSpider to run it."""

import os
import secrets
import socket
from collections.abc import Callable, Iterator, Sequence
from datetime import date, datetime
from typing import Any

from scrapy import Request, Spider
from scrapy.http import Response
from sqlalchemy import Connection

from steamstore.errors import InputError, SteamstoreError
from steamstore.frontier.throttle import Throttle
from steamstore.items import Failure
from steamstore.jobs.classes import MAX_IMPORTS, PriorityClass
from steamstore.storage.database import Database
from steamstore.storage.writes import RetryPolicy, Saved, save
from steamstore.worker.arguments import read_count, read_share
from steamstore.worker.backends import config_from, redis_for
from steamstore.worker.duty import Duty, take_duty_arguments
from steamstore.worker.lifecycle import Lifecycle
from steamstore.worker.quota import RequestQuota
from steamstore.worker.work import Result, Work

# scrapyd passes these to every spider.
_SCRAPYD_ARGUMENTS = {"_job", "_version"}


class WorkerBase(Spider):
    """Subclasses say where work comes from and what a response means.

    Methods under "In a thread" may block on Redis and SQL. They raise UnreachableError in an outage, and are
    then called again.
    """

    database: Database
    most_held = 400
    """The back-pressure: no more is taken while this much is downloading or waiting to be committed."""
    commit_size = 100
    queue_name: str | None = None
    is_waiting_for_others = False
    """Set by `start_requests` when it finds nothing now, but work is leased elsewhere or due later."""
    waits_out_pauses = True
    """If not, work for a paused host goes to `postpone`."""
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

    def configure(self) -> None:
        """Everything that follows from the settings, with no I/O."""
        config = config_from(self.settings)
        self._duty = Duty(config, *self._duty_arguments) if self._duty_arguments else None
        self.config = self._duty.config if self._duty else config
        self.day = self.today()
        self.redis = redis_for(self.config)
        self.throttle = Throttle(self.redis, self.config)
        self.lifecycle = Lifecycle(self.config.outage_seconds)
        self.policy = RetryPolicy(self.config.max_attempts, self.config.retry_seconds)
        self.quota = RequestQuota(limit=self._limit, share=self._share, rate=self.config.rate)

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

    def postpone(self, work: Work, seconds: float) -> None:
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
        """When the request was sent: a worker that sleeps before it reads the answer must not seem newer."""
        return work.page.fetched_at if work.page else work.requested_at or self.config.clock.now()

    def release(self, result: Result, response: Response | None) -> list[Result]:
        """The results that may go to the pipelines now that this one is in."""
        return [result]

    def release_rest(self) -> list[Result]:
        """Results that were kept back, now that nothing more is coming."""
        return []
