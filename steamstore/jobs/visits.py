"""What workers found on a job's pages: their states, the pages that they lead to, and the job's end."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from datetime import datetime

from sqlalchemy import Connection, select

from steamstore.items import PageVisit
from steamstore.jobs.lifecycle import UNTRIED, begin, change, digest_of, end, hold, new_page
from steamstore.jobs.queries import current_level, job_row, unfinished_pages
from steamstore.jobs.records import SEED, UNFINISHED_PAGES, JobState, OpenJob, PageState
from steamstore.storage.bulk import Row, insert_dicts, select_in, update_rows
from steamstore.storage.schema.columns import REASON_LENGTH, TITLE_LENGTH, fit
from steamstore.storage.schema.jobs import job_pages


def begin_level(connection: Connection, job: OpenJob, now: datetime) -> list[int]:
    """The numbers of the pages to fetch next, if the job may go on."""
    return current_level(connection, job.id) if begin(connection, job, now) else []


def pages_to_fetch(connection: Connection, job: OpenJob, numbers: Collection[int]) -> dict[int, Row]:
    """Those of the pages that are still wanted."""
    row = job_row(connection, job.id)
    is_running = (row["state"], row["run"]) == (JobState.IN_PROGRESS, job.run)
    return unfinished_pages(connection, job.id, numbers) if is_running else {}


def save_visits(connection: Connection, visits: Iterable[PageVisit], now: datetime) -> None:
    by_job = defaultdict(list)
    for visit in visits:
        by_job[visit.job_id].append(visit)
    for job_id, own in sorted(by_job.items()):
        job = hold(connection, job_id)
        if job["state"] == JobState.IN_PROGRESS:
            _save(connection, job, [visit for visit in own if visit.run == job["run"]], now)


def _save(connection: Connection, job: Row, visits: list[PageVisit], now: datetime) -> None:
    pages = unfinished_pages(connection, job["id"], {visit.number for visit in visits})
    links: dict[str, Row] = {}
    updates, failure = [], None
    for visit in sorted(visits, key=lambda visit: visit.number):
        if not (page := pages.get(visit.number)):
            continue
        updates.append(_columns(visit))
        if visit.state not in UNFINISHED_PAGES:
            del pages[visit.number]
        if visit.number == SEED and visit.state == PageState.FAILED:
            failure = f"the seed failed: {visit.error}"
        for url in visit.links if page["depth"] < job["depth"] else ():
            if url not in links or page["depth"] < links[url]["depth"]:
                links[url] = page
        if visit.next_page:
            # A list's pages all hang under its first, so that its length is not limited by the depth.
            links[visit.next_page] = {"number": SEED, "depth": 0}
    update_rows(connection, job_pages, updates)
    _add_links(connection, job, links)
    left = select(job_pages.c.number).where(
        job_pages.c.job_id == job["id"], job_pages.c.state.in_(UNFINISHED_PAGES)
    )
    if connection.scalar(left.limit(1)) is None:
        end(connection, job, now, failure)


def _columns(visit: PageVisit) -> Row:
    return {
        "job_id": visit.job_id,
        "state": visit.state,
        "title": visit.title and fit(visit.title, TITLE_LENGTH),
        "error": visit.error and fit(visit.error, REASON_LENGTH),
    } | {
        name: getattr(visit, name)
        for name in ("number", "fetches", "imports", "status", "product_status", "final_url", "fetched_at")
    }


def _add_links(connection: Connection, job: Row, parents: dict[str, Row]) -> None:
    urls = {digest_of(url): url for url in parents}
    query = select(*job_pages.c["digest", "number", "depth"]).where(job_pages.c.job_id == job["id"])
    moved = []
    for known in select_in(connection, query, job_pages.c.digest, urls):
        parent = parents[urls.pop(known["digest"])]
        # Levels are fetched in order, so this takes a page that failed at first and was retried. The page
        # that it brings nearer is read again, as its own links come nearer too.
        if parent["depth"] + 1 < known["depth"]:
            place = {"depth": parent["depth"] + 1, "parent": parent["number"]}
            moved.append({"job_id": job["id"], "number": known["number"]} | place | UNTRIED)
    update_rows(connection, job_pages, moved)
    if not urls:
        return
    fitting = list(urls.values())[: job["max_pages"] - job["page_count"]]
    rows = [
        new_page(job["id"], number, url, parents[url]["depth"] + 1, parents[url]["number"])
        for number, url in enumerate(fitting, job["page_count"])
    ]
    insert_dicts(connection, job_pages, rows)
    change(
        connection, job["id"], page_count=job["page_count"] + len(rows), is_truncated=len(rows) < len(urls)
    )
