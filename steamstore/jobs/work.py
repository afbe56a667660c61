"""A job's page while a worker holds it, and what its result means for the page."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime

from steamstore.items import PageVisit, Scan
from steamstore.jobs.records import OpenJob, PageState
from steamstore.worker.priority import PriorityClass
from steamstore.worker.work import Result, Work


@dataclass(slots=True, kw_only=True, eq=False)
class JobWork(Work):
    job: OpenJob
    rules: PriorityClass
    number: int
    url: str
    depth: int
    fetches: int
    imports: int
    """These two count the attempts before this one."""

    # What this attempt finds.
    was_kept: bool = False
    """The page came from an earlier download."""
    status: int | None = None
    fetched_at: datetime | None = None
    final_url: str | None = None
    title: str | None = None
    links: Sequence[str] = ()
    next_page: str | None = None
    passed: list[Scan] = field(default_factory=list)
    """Products that redirected on the way."""

    @property
    def attempt(self) -> tuple[str, int, int, int]:
        """The same for a lease that has lapsed and is taken again, but not for a retry."""
        return self.job.run, self.number, self.fetches, self.imports


def visit_of(result: Result) -> PageVisit:
    work = result.work
    assert isinstance(work, JobWork)
    fetches = work.fetches + (not work.was_kept)
    imports = work.imports + (result.is_unimported or not result.error)
    if not result.error:
        state = PageState.DONE
    elif result.is_unimported:
        is_last = result.is_final or imports >= work.rules.max_imports
        state = PageState.FAILED if is_last else PageState.PENDING
    else:
        is_last = result.is_final or fetches >= work.rules.max_fetches
        state = PageState.FAILED if is_last else PageState.WAITING
    return PageVisit(
        job_id=work.job.id,
        run=work.job.run,
        number=work.number,
        state=state.value,
        fetches=fetches,
        imports=imports,
        status=work.status,
        product_status=result.scans[0].status.value if result.scans else None,
        title=None if result.error else work.title,
        final_url=work.final_url,
        error=result.error,
        fetched_at=work.fetched_at,
        links=() if result.error else work.links,
        next_page=None if result.error else work.next_page,
    )
