"""Jobs and their pages, as the API, the command line and Python see them."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from typing import Any

from steamstore.errors import InputError


class UnknownJobError(InputError):
    """No job has that id."""


class JobStateError(InputError):
    """The job's state does not allow the change."""


class TooManyJobsError(InputError):
    """As many jobs are unfinished as may be."""


class JobState(StrEnum):
    NEW = "NEW"
    IN_PROGRESS = "IN_PROGRESS"
    COMPLETED = "COMPLETED"
    FAILED = "FAILED"


class PageState(StrEnum):
    WAITING = "waiting"
    PENDING = "pending"
    """Fetched, but not yet imported."""
    DONE = "done"
    FAILED = "failed"


class JobScope(StrEnum):
    PREFIX = "prefix"
    ALLOWLIST = "allowlist"


OPEN_STATES = (JobState.NEW.value, JobState.IN_PROGRESS.value)
UNFINISHED_PAGES = (PageState.WAITING.value, PageState.PENDING.value)
CANCELLED = "cancelled"
"""The `reason` of a cancelled job, which is stored as FAILED."""
SEED = 0
"""The number of a job's first page."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Order:
    """What a job is asked to do."""

    url: str
    depth: int
    max_pages: int
    scope: JobScope
    priority_class: str
    timezone: str
    after: int | None
    metadata: dict[str, Any]


@dataclass(frozen=True, slots=True, kw_only=True)
class OpenJob:
    """What it takes to schedule an unfinished job, and to work on it."""

    id: int
    run: str
    """Random, and new after a retry. It names the job's queue and its notification."""
    url: str
    depth: int
    scope: JobScope
    priority_class: str
    timezone: str
    created_at: datetime
    page_count: int
    blocked_by: int | None
    """The prerequisite, while it is unfinished and this job has not begun."""


@dataclass(slots=True, kw_only=True)
class JobProgress:
    """How many pages are in each state."""

    total: int = 0
    waiting: int = 0
    pending: int = 0
    done: int = 0
    failed: int = 0


@dataclass(slots=True, kw_only=True)
class Job:
    id: int
    state: JobState
    url: str
    depth: int
    max_pages: int
    scope: JobScope
    priority_class: str
    timezone: str
    after: int | None
    metadata: dict[str, Any]
    progress: JobProgress
    is_truncated: bool
    """Links were left out because of `max_pages`."""
    reason: str | None
    """Why it failed."""
    is_cancelled: bool = False
    """Someone stopped it. Its state is then FAILED, though nothing need have gone wrong."""
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None
    waiting_for: str | None = None
    """What keeps an unfinished job from being worked on now."""
    opens_at: datetime | None = None
    """When its working hours next begin, if they are what it waits for."""

    @property
    def is_finished(self) -> bool:
        return self.state not in OPEN_STATES

    @property
    def shown_state(self) -> str:
        """The state for people to read."""
        return "CANCELLED" if self.is_cancelled else self.state


@dataclass(slots=True, kw_only=True)
class JobPage:
    url: str
    depth: int
    state: PageState
    title: str | None
    status: int | None
    """The last HTTP status."""
    product_status: str | None
    """On a product's page, what was stored of it: ok, removed, region_locked and so on."""
    final_url: str | None
    """Where its redirects led."""
    fetches: int
    imports: int
    error: str | None
    fetched_at: datetime | None
    children: list["JobPage"] = field(default_factory=list)

    def walk(self) -> Iterator["JobPage"]:
        """This page and all under it, each before its children."""
        yield self
        for child in self.children:
            yield from child.walk()


@dataclass(slots=True, kw_only=True)
class JobReport(Job):
    failures: list[JobPage]
    tree: JobPage | None
    """The seed, with the other pages among its `children`."""
    notice: str | None = None
    """Why nothing is happening to it, or why it read only its seed."""
