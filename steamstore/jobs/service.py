"""Everything that can be done with jobs short of crawling them. It works without Redis."""

import json
import logging
from collections.abc import Mapping, Sequence
from dataclasses import fields, replace
from functools import partial
from typing import Any, NamedTuple, Self
from urllib.parse import urlsplit

from steamstore.catalogue.search.paging import ResultPage
from steamstore.config import Config
from steamstore.errors import InputError, UnreachableError
from steamstore.frontier.connection import Server
from steamstore.frontier.embedded_redis import EmbeddedRedis
from steamstore.frontier.fleet import Fleet
from steamstore.frontier.throttle import Throttle
from steamstore.items import MAX_ID
from steamstore.jobs import lifecycle, queries
from steamstore.jobs.records import Job, JobReport, JobScope, JobState, Order
from steamstore.jobs.review_addresses import ReviewAddress
from steamstore.jobs.schedule import Slot, next_slot, plan
from steamstore.jobs.url_policy import UrlPolicy
from steamstore.steam.routes.demand import REVIEWS_A_PAGE
from steamstore.steam.routes.sources import HISTOGRAM, REVIEWS
from steamstore.storage.database import Database
from steamstore.text import printable, redact
from steamstore.worker.priority import DEFAULT_CLASS, Classes, read_zone

MAX_KEYS = 100
MAX_KEY_LENGTH = 100
MAX_BYTES = 16 * 1024
MAX_NESTING = 10


def checked_metadata(metadata: Mapping[str, Any]) -> dict[str, Any]:
    if len(metadata) > MAX_KEYS:
        raise InputError(f"metadata: a job has at most {MAX_KEYS} keys")
    if not all(isinstance(key, str) and 0 < len(key) <= MAX_KEY_LENGTH for key in metadata):
        raise InputError(f"metadata: a key is text of 1 to {MAX_KEY_LENGTH} characters")
    if any(_is_deeper(value, MAX_NESTING) for value in metadata.values()):
        raise InputError(f"metadata: a value is nested at most {MAX_NESTING} deep")
    try:
        encoded = json.dumps(dict(metadata), ensure_ascii=False, allow_nan=False).encode()
    except (TypeError, ValueError):
        raise InputError("metadata: keys and values must be valid in JSON") from None
    if len(encoded) > MAX_BYTES:
        raise InputError(f"metadata: a job has at most {MAX_BYTES // 1024} KB, as JSON")
    return dict(json.loads(encoded))


def _is_deeper(value: object, levels: int) -> bool:
    if not isinstance(value, dict | list | tuple):
        return False
    members = value.values() if isinstance(value, dict) else value
    return not levels or any(_is_deeper(member, levels - 1) for member in members)


def notice_of(config: Config, job: Job) -> str | None:
    if job.is_finished:
        url_policy = UrlPolicy(config)
        return None if url_policy.reviews_at(job.url) else _why_one_page(job, url_policy.is_store(job.url))
    return obstacle(config, job.url)


def obstacle(config: Config, url: str | None = None, *, names_commands: bool = True) -> str | None:
    """What stops all jobs, or those on the host of `url`. It never starts the embedded Redis."""
    embedded = EmbeddedRedis(config.data_dir)
    if not (config.redis_url or embedded.is_running()):
        return _worker_trouble(config, set(), names_commands)
    try:
        with Server.at(config.redis_url or embedded.url) as server:
            workers = [each for each in Fleet(server).workers() if each["spider"] == "jobs"]
            egress = workers[0].get("egress", config.egress) if workers else config.egress
            found = [
                _worker_trouble(config, {each["state"] for each in workers}, names_commands),
                url and _pause(replace(config, egress=egress), server, url),
            ]
    except UnreachableError:
        return "Redis does not answer, and no worker can go on without it."
    return " ".join(filter(None, found)) or None


def _worker_trouble(config: Config, states: set[str], names_commands: bool) -> str | None:
    if states == {"outage"}:
        return "The workers are waiting for an outage to end."
    commands = "`steamstore up --demo`" if config.is_demo else "`steamstore up` or `steamstore crawl jobs`"
    remedy = (
        f"{commands} starts one." if names_commands else "The request is kept, and begins when one starts."
    )
    return None if states else f"No worker is running for jobs. {remedy}"


def _pause(config: Config, server: Server, url: str) -> str | None:
    host, throttle = urlsplit(url).netloc, Throttle(server, config)
    paused = (throttle if UrlPolicy(config).is_store(url) else throttle.of_host(host)).look().paused
    return f"{host} refused a request, and is paused for another {paused:,.0f} s." if paused else None


def _why_one_page(job: Job, is_on_store: bool) -> str | None:
    if job.state is not JobState.COMPLETED or job.progress.total > 1 or not job.depth or job.is_truncated:
        return None
    if job.scope is JobScope.PREFIX:
        advice = " To follow links across the store, use the scope `allowlist`." if is_on_store else ""
        return f"Only the seed was read, as it links to no address under its own.{advice}"
    advice = "" if is_on_store else " To follow links on its own host, use the scope `prefix`."
    return f"Only the seed was read, as it links to none of the store's pages in the allowlist.{advice}"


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
        scope: str = JobScope.PREFIX,
        priority_class: str = DEFAULT_CLASS,
        timezone: str = "UTC",
        after: int | None = None,
        metadata: Mapping[str, Any] | None = None,
        force: bool = False,
    ) -> Submission:
        if scope not in tuple(JobScope):
            raise InputError(f"scope must be {' or '.join(JobScope)}, not {scope[:40]!r}")
        order = Order(
            url=self._url_policy.seed(url),
            depth=_within("depth", depth, 0, MAX_DEPTH),
            max_pages=_within("max_pages", max_pages, 1, MAX_PAGES),
            scope=JobScope(scope),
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

    def fetch_review_history(self, app_id: int) -> Submission:
        """Add a job for an app's reviews by month and by day, unless one is unfinished."""
        return self._fetch_reviews(ReviewAddress(HISTOGRAM, app_id), pages=1)

    def fetch_review_texts(self, app_id: int, count: int) -> Submission:
        """The same for about the newest `count` review texts. Steam may send fewer than a page holds."""
        count = _within("count", count, 1, MAX_PAGES * REVIEWS_A_PAGE)
        return self._fetch_reviews(ReviewAddress(REVIEWS, app_id), pages=-(-count // REVIEWS_A_PAGE))

    def _fetch_reviews(self, address: ReviewAddress, pages: int) -> Submission:
        _within("app_id", address.app_id, 1, MAX_ID)
        latest = self._database.read(queries.latest_review_jobs, self._url_policy, [address]).get(address)
        if latest and not latest.is_finished:
            return Submission(self.get(latest.id), False)
        add = partial(self.add, address.path, depth=int(pages > 1), max_pages=pages)
        added = add()
        # Forced only if need be, so that two clicks at once make one job.
        return add(force=True) if added.job.is_finished and not added.is_new else added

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
    ) -> ResultPage[Job]:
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
