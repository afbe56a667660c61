"""Today's crawl. The page's script fetches it again every few seconds."""

from dataclasses import dataclass

from fastapi import APIRouter, Request, Response

from steamstore.catalogue.search import recent_failures
from steamstore.operations.up.supervisor import Child
from steamstore.web import wording
from steamstore.web.additions import NavigationEntry
from steamstore.web.api.status import CrawlStatus, crawl_status
from steamstore.web.context import TheConfig, TheDatabase
from steamstore.web.rendering import render

router = APIRouter()

NAVIGATION = [NavigationEntry("/crawl", "Crawl", order=90)]

FAILURES_SHOWN = 25


@dataclass(frozen=True)
class Activity:
    label: str
    tone: str
    """A colour's class."""
    explanation: str = ""
    will_finish: bool = False
    """Whether an estimate of the time to finish means anything."""


def crawl_state(request: Request, status: CrawlStatus) -> dict[str, object]:
    """What the templates that show the crawl need."""
    supervisor = request.app.state.supervisor
    activity = _activity_of(status, supervisor and supervisor.run)
    return {"status": status, "activity": activity, "is_up": supervisor is not None}


def _activity_of(status: CrawlStatus, daily_run: Child | None) -> Activity:
    """`daily_run` is given under `steamstore up`, which knows of a run before the database does."""
    # Under `steamstore up`, a worker waits for jobs all day.
    states = [each.state for each in status.workers if (each.spider, each.state) != ("jobs", "waiting")]
    crawls = [run for run in status.runs if run.command != "jobs"]
    retry_at = daily_run.retry_at if daily_run else None
    is_run_begun = (daily_run and daily_run.process) or any(run.outcome == "running" for run in crawls)
    if status.redis.state == "down":
        consequence = "so workers and queues are not known. Stored data is not affected."
        return Activity(
            "Not known", "dim", f"Redis does not answer, {consequence} {status.redis.error or ''}"
        )
    if retry_at and not states:
        reason = f": {crawls[0].reason.rstrip('.')}" if crawls and crawls[0].reason else ""
        return Activity(
            "Outage" if status.store_failed_at else "Failed",
            "bad",
            f"The daily run failed{reason}. It tries again at {retry_at:%H:%M:%S} UTC.",
        )
    if "outage" in states and "working" not in states:
        return Activity(
            "Outage", "bad", "The store or the database does not answer. The workers keep trying."
        )
    if paused := status.budget.paused_seconds:
        wait = f"Every worker on this address waits another {wording.duration(paused)}."
        return Activity("Paused", "warn", f"The store refused a request. {wait}", will_finish=bool(states))
    if status.store_failed_at and (states or is_run_begun):
        return Activity("Trying again", "warn", "Nothing has been read since the store stopped answering.")
    if "outage" in states:
        return Activity("Slowed", "warn", "Some workers are waiting for an outage to end.", will_finish=True)
    if "working" in states:
        return Activity("Running", "good", will_finish=True)
    if states:
        return Activity("Waiting", "dim")
    if is_run_begun:
        return Activity("Starting", "accent")
    return Activity("Idle", "dim")


@router.get("/crawl")
def crawl(request: Request, config: TheConfig, database: TheDatabase) -> Response:
    status = crawl_status(config, database)
    failures = database.read(recent_failures, FAILURES_SHOWN)
    return render(request, "crawl.html", failures=failures, **crawl_state(request, status))
