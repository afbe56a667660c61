"""Everything that can be done with jobs short of crawling them. It works without Redis."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import fields
from typing import Any, NamedTuple, Self

from steamstore.config import Config
from steamstore.errors import InputError
from steamstore.jobs.metadata import checked_metadata
from steamstore.jobs.notices import notice_of
from steamstore.jobs.schedule import Slot, next_slot, plan
from steamstore.jobs.url_policy import UrlPolicy
from steamstore.priority.classes import DEFAULT_CLASS, Classes
from steamstore.priority.hours import read_zone
from steamstore.storage.database import Database
from steamstore.storage.jobs import lifecycle, queries
from steamstore.storage.jobs.records import Job, JobReport, Order, Scope
from steamstore.storage.queries.paging import Page
from steamstore.text import printable, redact

logger = logging.getLogger("steamstore.jobs")

DEFAULT_DEPTH = 1
MAX_DEPTH = 20
DEFAULT_PAGES = 1000
MAX_PAGES = 50_000


class Submission(NamedTuple):
    job: Job
    is_new: bool
    """False if the same request had been made today."""


class Jobs:
    """`with Jobs() as jobs:` uses the settings of the environment. Refusals are InputErrors."""

    def __init__(self, config: Config | None = None, database: Database | None = None) -> None:
        self._config = config or Config.load()
        self._url_policy = UrlPolicy(self._config)
        self.classes = Classes.load(self._config)
        self._database = database or Database.open(self._config.database_url)
        self._owns_database = database is None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        if self._owns_database:
            self._database.close()

    def add(
        self,
        url: str,
        *,
        depth: int = DEFAULT_DEPTH,
        max_pages: int = DEFAULT_PAGES,
        scope: str = Scope.PREFIX,
        priority_class: str = DEFAULT_CLASS,
        timezone: str = "UTC",
        after: int | None = None,
        metadata: Mapping[str, Any] | None = None,
        force: bool = False,
    ) -> Submission:
        if scope not in tuple(Scope):
            raise InputError(f"scope must be {' or '.join(Scope)}, not {scope[:40]!r}")
        order = Order(
            url=self._url_policy.seed(url),
            depth=_within("depth", depth, 0, MAX_DEPTH),
            max_pages=_within("max_pages", max_pages, 1, MAX_PAGES),
            scope=Scope(scope),
            priority_class=self.classes.named(priority_class).name,
            timezone=read_zone(timezone).key,
            after=after,
            metadata=checked_metadata(metadata or {}),
        )
        job_id, is_new = self._database.write(lifecycle.create, order, self._config.clock.now(), force=force)
        logger.info(
            "Job %d %s: %s to depth %d, class %s",
            *(job_id, "submitted" if is_new else "asked for again"),
            *(printable(redact(order.url)), order.depth, order.priority_class),
        )
        return Submission(self.get(job_id), is_new)

    def get(self, job_id: int) -> Job:
        job = self._database.read(queries.get_job, job_id)
        self._explain([job])
        return job

    def report(self, job_id: int, *, tree: bool = True) -> JobReport:
        """The job with its failed pages and, unless that is declined, its tree of pages."""
        job = self.get(job_id)
        return JobReport(
            **{each.name: getattr(job, each.name) for each in fields(job)},
            failures=self._database.read(queries.failed_pages, job_id),
            tree=self._database.read(queries.page_tree, job_id) if tree else None,
            notice=notice_of(self._config, job),
        )

    def list(
        self,
        *,
        upcoming: bool = False,
        pending: bool = False,
        failed: bool = False,
        cancelled: bool | None = None,
        page: int = 1,
        per_page: int = 100,
    ) -> Page[Job]:
        """All jobs, or those that are unfinished, have pages to import, have failed or were cancelled."""
        kinds = {"upcoming": upcoming, "pending": pending, "failed": failed}
        found = self._database.read(
            queries.list_jobs, **kinds, cancelled=cancelled, page=page, per_page=per_page
        )
        self._explain(found.items)
        return found

    def next(self) -> Job | None:
        """The oldest ready job, or else the one whose working hours begin first."""
        slot = next_slot(self._slots())
        return self.get(slot.job.id) if slot else None

    def cancel(self, job_id: int) -> Job:
        self._database.write(lifecycle.cancel, job_id, self._config.clock.now())
        return self.get(job_id)

    def retry(self, job_id: int) -> Job:
        self._database.write(lifecycle.retry, job_id)
        return self.get(job_id)

    def set_after(self, job_id: int, after: int | None) -> Job:
        """Name the job that must complete or fail before this one starts, or None."""
        self._database.write(lifecycle.set_prerequisite, job_id, after)
        return self.get(job_id)

    def set_metadata(self, job_id: int, values: Mapping[str, Any]) -> Job:
        """Add or replace these keys, and keep the others."""
        return self._edit_metadata(job_id, values, ())

    def delete_metadata(self, job_id: int, *keys: str) -> Job:
        return self._edit_metadata(job_id, {}, keys)

    def _edit_metadata(self, job_id: int, values: Mapping[str, Any], deleted: Sequence[str]) -> Job:
        def edit(stored: dict[str, Any]) -> dict[str, Any]:
            return checked_metadata({key: stored[key] for key in stored if key not in deleted} | dict(values))

        self._database.write(lifecycle.edit_metadata, job_id, edit)
        return self.get(job_id)

    def _slots(self) -> Sequence[Slot]:
        return plan(self._database.read(queries.open_jobs), self.classes, self._config.clock.now())

    def _explain(self, jobs: Sequence[Job]) -> None:
        if unfinished := {job.id: job for job in jobs if not job.is_finished}:
            for slot in self._slots():
                if job := unfinished.get(slot.job.id):
                    job.waiting_for, job.opens_at = slot.waiting_for, slot.opens_at


def _within(name: str, value: int, least: int, most: int) -> int:
    if type(value) is not int or not least <= value <= most:
        raise InputError(f"{name} must be a whole number from {least} to {most:,}, not {value!r:.40}")
    return value
