"""A piece of leased work, and the item that reports on it."""

from dataclasses import dataclass, fields
from datetime import datetime

from steamstore.archive.pages import Page
from steamstore.frontier.tasks import Task
from steamstore.items import Findings, ProductKey
from steamstore.storage.due import UNREGISTERED, ScanState

_FINDINGS = [each.name for each in fields(Findings)]


@dataclass(slots=True, kw_only=True, eq=False)
class Work:
    """Held from the moment it is taken until its result is committed, or it is handed back."""

    task: Task | None = None
    """The queued request that is leased."""
    row: ProductKey | None = None
    """The row that is reserved."""
    scan_state: ScanState = UNREGISTERED
    is_suspect: bool = False
    """Workers have died holding it."""
    requested_at: datetime | None = None
    """When its latest request was sent."""
    first_url: str = ""
    page: Page | None = None
    """The first address asked for and the latest answer, where ArchiveMiddleware is on."""


@dataclass(slots=True, kw_only=True)
class Result(Findings):
    """The one item that each piece of work ends in."""

    work: Work
    error: str | None = None
    """Why the work failed, if it did."""
    is_final: bool = False
    """Trying again today would not help."""
    is_unimported: bool = False
    """The page was fetched whole but not imported. Unless that is final, it is kept for the retry."""

    @classmethod
    def of(cls, work: Work, findings: Findings) -> "Result":
        error = findings.failures[0].reason if findings.failures else None
        parts = {name: getattr(findings, name) for name in _FINDINGS}
        return cls(work=work, error=error, **parts)
