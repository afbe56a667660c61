"""A piece of leased work, where it comes from, and the result that it ends in."""

import asyncio
import math
from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from datetime import date, datetime
from typing import Any, Self

from steamstore.frontier.tasks import Task
from steamstore.frontier.throttle import Throttle
from steamstore.items import Findings, ProductKey
from steamstore.steam.response import Page
from steamstore.worker.due import UNREGISTERED, ScanState
from steamstore.worker.priority import PriorityClass

WORK = "steamstore_work"
"""The key in `Request.meta` of the work that a request is made for."""
SECONDS_A_DAY = 86_400
BROWSE_SHARE = 0.02
"""The part of the budget that browse pages get while due pages wait."""

_FINDINGS = [each.name for each in fields(Findings)]


@dataclass(slots=True, kw_only=True, eq=False)
class Work:
    """Held from the moment it is taken until its result is committed, or it is handed back."""

    task: Task | None = None
    """The queued request that is leased."""
    row: ProductKey | None = None
    """The row that is reserved."""
    scan_state: ScanState = UNREGISTERED
    rules: PriorityClass | None = None
    """Its own priority class, as a job's page has."""
    is_quarantined: bool = False
    """Workers have died holding it, so no worker takes two such pieces at once."""
    requested_at: datetime | None = None
    """When its latest request was sent."""
    first_url: str = ""
    page: Page | None = None
    """The first address asked for and the latest answer, where ArchiveMiddleware is on."""

    def __deepcopy__(self, memo: object) -> Self:
        """A pipeline's copy of a result is still about the same lease."""
        return self


@dataclass(slots=True, kw_only=True)
class Result(Findings):
    """What a piece of work ends in. It is an item, and the base of App, Bundle and Sub."""

    work: Work
    error: str | None = None
    """Why the work failed, if it did."""
    is_final: bool = False
    """Trying again today would not help."""
    is_unimported: bool = False
    """The page was fetched whole but not imported. Unless that is final, it is kept for the retry."""
    extra: dict[str, Any] = field(default_factory=dict)
    """Keys that pipelines have added. They reach feed exports, but not SQL."""

    @classmethod
    def of(cls, work: Work, findings: Findings) -> "Result":
        error = findings.failures[0].reason if findings.failures else None
        parts = {name: getattr(findings, name) for name in _FINDINGS}
        return cls(work=work, error=error, **parts)


class WorkSource:
    """Where a spider's work comes from: the day's queue, due rows, the pages of jobs, or a feed's zips.

    The scheduler calls these in a thread. In an outage they raise UnreachableError, and are called again.
    """

    is_waiting = False
    """Set by `take` when it finds nothing now, but work is leased elsewhere or due later."""

    def open(self) -> None:
        """Once, before the first `take`."""

    def take(self, count: int) -> Sequence[Work]:
        """Lease up to `count` pieces of work."""
        return []

    def renew(self, works: Sequence[Work]) -> None:
        """Extend these leases, as their worker is alive."""

    def flush(self) -> None:
        """Send newly found work to Redis before a commit, so that a crash after the commit cannot lose it."""

    def acknowledge(self, results: Sequence[Result]) -> None:
        """End the leases of results that are committed, and arrange the retry of those that failed."""

    def hand_back(self, works: Sequence[Work]) -> None:
        """Return work undone, at no cost to its attempts."""

    def postpone(self, work: Work, seconds: float) -> None:
        """Return work whose host is paused for this long."""
        self.hand_back([work])

    def close(self) -> None:
        """Once, after the last lease is returned."""


class Workload:
    """The work that one worker holds, by stage."""

    def __init__(self) -> None:
        self.held: set[Work] = set()
        self.downloading: set[Work] = set()
        self.committing: set[Work] = set()
        self.progressed = asyncio.Event()

    def end_download(self, work: Work) -> None:
        self.downloading.discard(work)
        self.progressed.set()

    def holds_quarantined(self) -> bool:
        return any(work.is_quarantined for work in self.held.copy())


class RequestQuota:
    """How much more a worker may take: its own limit, and its spider's share of the day."""

    def __init__(self, *, limit: int | None, share: float | None, rate: float) -> None:
        self.taken = 0
        self._limit = math.inf if limit is None else limit
        self._share = math.ceil(share * rate * SECONDS_A_DAY) if share and rate else math.inf
        self._spent = 0
        self._reported = 0

    @property
    def left(self) -> float:
        return max(0, min(self._limit - self.taken, self._share - self._spent))

    def reconcile(self, throttle: Throttle, day: date, spider: str) -> None:
        """Tell the other workers what this one took, and learn what they did."""
        if self._share < math.inf:
            self._spent = throttle.spend(day, spider, self.taken - self._reported)
            self._reported = self.taken
