"""A job's life: created, begun, ended and retried."""

import json
import secrets
from collections.abc import Callable
from dataclasses import asdict
from datetime import datetime
from hashlib import blake2b
from typing import Any

from sqlalchemy import Connection, func, select

from steamstore.errors import InputError
from steamstore.items import MAX_ID
from steamstore.jobs.queries import get_job, job_row
from steamstore.jobs.records import (
    CANCELLED,
    OPEN_STATES,
    SEED,
    JobState,
    JobStateError,
    OpenJob,
    Order,
    PageState,
    TooManyJobsError,
    UnknownJobError,
)
from steamstore.jobs.review_addresses import review_address
from steamstore.storage.bulk import Row, update_rows
from steamstore.storage.schema.columns import REASON_LENGTH, fit
from steamstore.storage.schema.jobs import job_pages, jobs
from steamstore.text import redact
from steamstore.watching.alerts import queue_notification

MAX_OPEN_JOBS = 5000
UNTRIED: Row = {"state": PageState.WAITING.value, "fetches": 0, "imports": 0, "error": None}


def digest_of(text: str) -> str:
    """What is compared in place of the text, which is too long for an index and whose case matters."""
    return blake2b(text.encode(), digest_size=16).hexdigest()


def new_page(job_id: int, number: int, url: str, depth: int, parent: int | None) -> Row:
    place = {"job_id": job_id, "number": number, "depth": depth, "parent": parent}
    return place | {"digest": digest_of(url), "url": url} | UNTRIED


def hold(connection: Connection, job_id: int) -> Row:
    """Read a job, and lock its row until this transaction ends."""
    if 0 < job_id <= MAX_ID:
        connection.execute(jobs.update().where(jobs.c.id == job_id).values(revision=jobs.c.revision + 1))
    return job_row(connection, job_id)


def change(connection: Connection, job_id: int, **values: Any) -> None:
    update_rows(connection, jobs, [{"id": job_id, **values}])


def create(connection: Connection, order: Order, now: datetime, *, force: bool) -> tuple[int, bool]:
    """The job's id, and whether it is new. Of two that race, one breaks the unique key and is run again."""
    request_key = digest_of(f"{now.date()} {json.dumps(asdict(order), sort_keys=True)}")
    existing = connection.scalar(select(jobs.c.id).where(jobs.c.request_key == request_key))
    if existing and not force:
        return existing, False
    if existing:
        change(connection, existing, request_key=secrets.token_hex(16))
    if order.after is not None:
        _prerequisite(connection, job_row, order.after)
    if (connection.scalar(select(func.count()).where(jobs.c.state.in_(OPEN_STATES))) or 0) >= MAX_OPEN_JOBS:
        raise TooManyJobsError(f"{MAX_OPEN_JOBS:,} jobs are unfinished: wait for some, or cancel them")
    row = asdict(order) | {"scope": order.scope.value, "metadata": json.dumps(order.metadata)}
    row["after_id"] = row.pop("after")
    row |= {"request_key": request_key, "run": secrets.token_hex(16), "state": JobState.NEW.value}
    row |= {"revision": 0, "page_count": 1, "is_truncated": False, "created_at": now}
    job_id = connection.execute(jobs.insert().returning(jobs.c.id), row).scalar_one()
    connection.execute(job_pages.insert(), new_page(job_id, SEED, order.url, 0, None))
    return job_id, True


def begin(connection: Connection, job: OpenJob, now: datetime) -> bool:
    """Have the job in progress, unless it has ended or has been given something to wait for."""
    row = hold(connection, job.id)
    if row["run"] != job.run or row["state"] not in OPEN_STATES:
        return False
    if row["state"] == JobState.NEW:
        if row["after_id"] and job_row(connection, row["after_id"])["state"] in OPEN_STATES:
            return False
        change(connection, job.id, state=JobState.IN_PROGRESS.value, started_at=now)
    return True


def end(connection: Connection, row: Row, now: datetime, failure: str | None = None) -> None:
    """End a job whose row is locked, and queue its one notification."""
    state = JobState.FAILED if failure else JobState.COMPLETED
    reason = failure and fit(failure, REASON_LENGTH)
    change(connection, row["id"], state=state.value, reason=reason, finished_at=now)
    if review_address(row["url"]):
        # One click can add a dozen of these, and its page shows how each is doing.
        return
    job = get_job(connection, row["id"])
    progress = job.progress
    lines = [
        f"{redact(row['url'])} to depth {row['depth']}: {job.shown_state}",
        f"Pages: {progress.done:,} read and {progress.failed:,} failed, of {progress.total:,}.",
        *([f"Reason: {reason}"] if reason and not job.is_cancelled else []),
    ]
    title = f"Job {row['id']} {job.shown_state.lower()}"
    queue_notification(connection, f"job/{row['id']}/{row['run']}", title, "\n".join(lines), now)


def cancel(connection: Connection, job_id: int, now: datetime) -> None:
    row = hold(connection, job_id)
    if row["state"] in OPEN_STATES:
        end(connection, row, now, CANCELLED)
    elif row["reason"] != CANCELLED:
        raise JobStateError(f"job {job_id} has ended already, as {row['state']}")


def retry(connection: Connection, job_id: int) -> None:
    """Queue the job again. What it has read stays, and its failed pages get new attempts."""
    row = hold(connection, job_id)
    if row["state"] in OPEN_STATES:
        raise JobStateError(f"job {job_id} has not ended: it is {row['state']}")
    if row["state"] == JobState.COMPLETED and not get_job(connection, job_id).progress.failed:
        raise JobStateError(f"nothing failed in job {job_id}; force a new job to crawl it again")
    unread = (job_pages.c.job_id == job_id, job_pages.c.state != PageState.DONE.value)
    connection.execute(job_pages.update().where(*unread).values(UNTRIED))
    cleared = dict.fromkeys(("reason", "started_at", "finished_at"))
    change(connection, job_id, state=JobState.NEW.value, run=secrets.token_hex(16), **cleared)


def set_prerequisite(connection: Connection, job_id: int, after: int | None) -> None:
    row = hold(connection, job_id)
    # The whole chain is locked, so two changes at once cannot close a cycle between them.
    chain = [job_id]
    link = after
    while link is not None:
        chain.append(link)
        if link == job_id:
            shown = chain if len(chain) < 12 else [*chain[:5], "...", *chain[-5:]]
            raise InputError(f"that would be a cycle of prerequisites: job {' after '.join(map(str, shown))}")
        link = _prerequisite(connection, hold, link)["after_id"]
    if row["state"] != JobState.NEW and after != row["after_id"]:
        raise JobStateError(f"job {job_id} is {row['state']}; only a NEW job's prerequisite can change")
    change(connection, job_id, after_id=after)


def edit_metadata(
    connection: Connection, job_id: int, edit: Callable[[dict[str, Any]], dict[str, Any]]
) -> None:
    edited = edit(json.loads(hold(connection, job_id)["metadata"]))
    change(connection, job_id, metadata=json.dumps(edited))


def _prerequisite(connection: Connection, read: Callable[[Connection, int], Row], job_id: int) -> Row:
    try:
        return read(connection, job_id)
    except UnknownJobError:
        raise InputError(f"after: there is no job {job_id} to wait for") from None
