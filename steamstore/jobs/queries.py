"""Reading jobs and their pages."""

import json
from collections.abc import Collection
from dataclasses import fields
from typing import Any

from sqlalchemy import ColumnElement, Connection, and_, func, or_, select

from steamstore.catalogue.search.paging import ResultPage, offset_of
from steamstore.items import MAX_ID
from steamstore.jobs.records import (
    CANCELLED,
    OPEN_STATES,
    SEED,
    UNFINISHED_PAGES,
    Job,
    JobPage,
    JobProgress,
    JobScope,
    JobState,
    OpenJob,
    PageState,
    UnknownJobError,
)
from steamstore.jobs.review_addresses import ReviewAddress
from steamstore.jobs.url_policy import UrlPolicy
from steamstore.storage.bulk import Row, select_in
from steamstore.storage.schema.jobs import job_pages, jobs

_JOB_COLUMNS = [each.name for each in fields(Job) if each.name in jobs.c]
_OPEN_COLUMNS = [each.name for each in fields(OpenJob) if each.name in jobs.c]
_PAGE_COLUMNS = [each.name for each in fields(JobPage) if each.name in job_pages.c]


def job_row(connection: Connection, job_id: int) -> Row:
    rows = select_in(connection, select(jobs), jobs.c.id, [job_id]) if 0 < job_id <= MAX_ID else []
    if not rows:
        raise UnknownJobError(f"there is no job {job_id}")
    return rows[0]


def get_job(connection: Connection, job_id: int) -> Job:
    return _records(connection, [job_row(connection, job_id)])[0]


def list_jobs(
    connection: Connection,
    *,
    upcoming: bool,
    pending: bool,
    failed: bool,
    cancelled: bool | None = None,
    page: int,
    per_page: int,
) -> ResultPage[Job]:
    """Those of any kind that is asked for, or else all. Unfinished ones come oldest first, as they run.

    Cancelled jobs count as failed unless `cancelled` is False.
    """
    is_open = jobs.c.state.in_(OPEN_STATES)
    has_failed = jobs.c.state == JobState.FAILED.value
    if cancelled is False:
        has_failed &= jobs.c.reason != CANCELLED
    kinds = (
        (upcoming, is_open),
        (pending, and_(is_open, _has_page(PageState.PENDING))),
        (failed, or_(has_failed, _has_page(PageState.FAILED))),
        (cancelled, jobs.c.reason == CANCELLED),
    )
    asked = [condition for is_asked, condition in kinds if is_asked]
    where = [or_(*asked)] if asked else []
    order = jobs.c.id if asked and not (failed or cancelled) else jobs.c.id.desc()
    query = select(jobs).where(*where).order_by(order).offset(offset_of(page, per_page)).limit(per_page)
    rows = [dict(row) for row in connection.execute(query).mappings()]
    total = connection.scalar(select(func.count()).select_from(jobs).where(*where)) or 0
    return ResultPage(items=_records(connection, rows), total=total, page=page, per_page=per_page)


def open_jobs(connection: Connection) -> list[OpenJob]:
    """Oldest first."""
    query = select(*jobs.c[*_OPEN_COLUMNS, "after_id", "state"]).where(jobs.c.state.in_(OPEN_STATES))
    rows = connection.execute(query.order_by(jobs.c.id)).mappings().all()
    unfinished = {row["id"] for row in rows}
    found = []
    for row in rows:
        is_blocked = row["after_id"] in unfinished and row["state"] == JobState.NEW
        values: Row = {name: row[name] for name in _OPEN_COLUMNS} | {"scope": JobScope(row["scope"])}
        found.append(OpenJob(**values, blocked_by=row["after_id"] if is_blocked else None))
    return found


def latest_review_jobs(
    connection: Connection, url_policy: UrlPolicy, addresses: Collection[ReviewAddress]
) -> dict[ReviewAddress, Job]:
    """The newest job that begins at each of the addresses, if there is one."""
    if not addresses:
        return {}
    is_wanted = or_(*(jobs.c.url.like(f"%{each.path}") for each in addresses))
    newest = select(func.max(jobs.c.id)).where(is_wanted).group_by(jobs.c.url)
    rows = connection.execute(select(jobs).where(jobs.c.id.in_(newest)).order_by(jobs.c.id)).mappings()
    found = _records(connection, [dict(row) for row in rows])
    return {address: job for job in found if (address := url_policy.reviews_at(job.url))}


def page_tree(connection: Connection, job_id: int) -> JobPage:
    """The seed. Each page hangs under one that is a step nearer to the seed and links to it."""
    rows = _page_rows(connection, job_id)
    pages = {row["number"]: _page(row) for row in rows}
    for row in rows:
        if row["parent"] is not None:
            pages[row["parent"]].children.append(pages[row["number"]])
    return pages[SEED]


def failed_pages(connection: Connection, job_id: int) -> list[JobPage]:
    return [_page(row) for row in _page_rows(connection, job_id, job_pages.c.state == PageState.FAILED.value)]


def current_level(connection: Connection, job_id: int) -> list[int]:
    """The numbers of the shallowest unfinished pages."""
    unfinished = (job_pages.c.job_id == job_id, job_pages.c.state.in_(UNFINISHED_PAGES))
    level = select(func.min(job_pages.c.depth)).where(*unfinished).correlate(None).scalar_subquery()
    query = select(job_pages.c.number).where(*unfinished, job_pages.c.depth == level)
    return sorted(connection.scalars(query))


def unfinished_pages(connection: Connection, job_id: int, numbers: Collection[int]) -> dict[int, Row]:
    query = select(job_pages).where(job_pages.c.job_id == job_id)
    rows = select_in(connection, query, job_pages.c.number, numbers)
    return {row["number"]: row for row in rows if row["state"] in UNFINISHED_PAGES}


def _has_page(state: PageState) -> ColumnElement[bool]:
    return jobs.c.id.in_(select(job_pages.c.job_id).where(job_pages.c.state == state.value))


def _page_rows(connection: Connection, job_id: int, *where: ColumnElement[bool]) -> list[Any]:
    query = select(job_pages).where(job_pages.c.job_id == job_id, *where).order_by(job_pages.c.number)
    return list(connection.execute(query).mappings())


def _page(row: Row) -> JobPage:
    values: Row = {name: row[name] for name in _PAGE_COLUMNS} | {"state": PageState(row["state"])}
    return JobPage(**values)


def _records(connection: Connection, rows: list[Row]) -> list[Job]:
    progress = {row["id"]: JobProgress() for row in rows}
    grouping = job_pages.c["job_id", "state"]
    counting = select(*grouping, func.count().label("pages")).group_by(*grouping)
    for count in select_in(connection, counting, job_pages.c.job_id, progress):
        setattr(progress[count["job_id"]], count["state"], count["pages"])
        progress[count["job_id"]].total += count["pages"]
    return [_record(row, progress[row["id"]]) for row in rows]


def _record(row: Row, progress: JobProgress) -> Job:
    values = {name: row[name] for name in _JOB_COLUMNS}
    values.update(
        state=JobState(row["state"]), scope=JobScope(row["scope"]), metadata=json.loads(row["metadata"])
    )
    return Job(**values, after=row["after_id"], progress=progress, is_cancelled=row["reason"] == CANCELLED)
