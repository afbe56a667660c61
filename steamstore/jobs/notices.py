"""What a job's state does not tell: why nothing is happening to it, or why it read so little."""

from dataclasses import replace
from urllib.parse import urlsplit

from steamstore.config import Config
from steamstore.errors import UnreachableError
from steamstore.frontier.connection import Server
from steamstore.frontier.fleet import Fleet
from steamstore.frontier.throttle import Throttle
from steamstore.jobs.url_policy import UrlPolicy
from steamstore.services.embedded_redis import EmbeddedRedis
from steamstore.storage.jobs.records import Job, JobState, Scope


def notice_of(config: Config, job: Job) -> str | None:
    if job.is_finished:
        return _why_one_page(job, UrlPolicy(config).is_store(job.url))
    return obstacle(config, job.url)


def obstacle(config: Config, url: str | None = None) -> str | None:
    """What stops all jobs, or those on the host of `url`. It never starts the embedded Redis."""
    embedded = EmbeddedRedis(config.data_dir)
    if not (config.redis_url or embedded.is_running()):
        return _worker_trouble(config, set())
    try:
        with Server.at(config.redis_url or embedded.url) as server:
            workers = [each for each in Fleet(server).workers() if each["spider"] == "jobs"]
            egress = workers[0].get("egress", config.egress) if workers else config.egress
            found = [
                _worker_trouble(config, {each["state"] for each in workers}),
                url and _pause(replace(config, egress=egress), server, url),
            ]
    except UnreachableError:
        return "Redis does not answer, and no worker can go on without it."
    return " ".join(filter(None, found)) or None


def _worker_trouble(config: Config, states: set[str]) -> str | None:
    if states == {"outage"}:
        return "The workers are waiting for an outage to end."
    commands = "`steamstore up --demo`" if config.is_demo else "`steamstore up` or `steamstore crawl jobs`"
    return None if states else f"No worker is running for jobs. {commands} starts one."


def _pause(config: Config, server: Server, url: str) -> str | None:
    host, throttle = urlsplit(url).netloc, Throttle(server, config)
    paused = (throttle if UrlPolicy(config).is_store(url) else throttle.of_host(host)).look().paused
    return f"{host} refused a request, and is paused for another {paused:,.0f} s." if paused else None


def _why_one_page(job: Job, is_on_store: bool) -> str | None:
    if job.state is not JobState.COMPLETED or job.progress.total > 1 or not job.depth or job.is_truncated:
        return None
    if job.scope is Scope.PREFIX:
        advice = " To follow links across the store, use the scope `allowlist`." if is_on_store else ""
        return f"Only the seed was read, as it links to no address under its own.{advice}"
    advice = "" if is_on_store else " To follow links on its own host, use the scope `prefix`."
    return f"Only the seed was read, as it links to none of the store's pages in the allowlist.{advice}"
