"""When held notifications go out. A sweep finds a sale over an hour or more, and that is one message."""

from datetime import datetime, timedelta

from sqlalchemy import Connection

from steamstore.config import Config
from steamstore.storage.runs import live_runs

QUIET = timedelta(minutes=5)
QUIET_BEFORE_DIGEST = timedelta(hours=1)
LONGEST_WAIT = timedelta(hours=3)
DIGEST_OVERDUE = timedelta(days=1)


def crawling_since(connection: Connection, config: Config) -> datetime | None:
    """When the oldest crawl that is running began. A jobs worker never ends, and does not count."""
    return min(
        (run.started_at for run in live_runs(connection, config) if run.command != "jobs"), default=None
    )


def is_time_to_send(
    config: Config, oldest: datetime, newest: datetime, crawl_began: datetime | None, *, at_once: bool
) -> bool:
    """`oldest` and `newest` are the times of the held notifications."""
    now = config.clock.now()
    if crawl_began:
        if config.digest:
            # A crawl that goes on into a new price day sweeps again, and the digest waits for that.
            crawl_began = max(crawl_began, config.clock.price_day_began())
        is_quiet = now - max(newest, crawl_began) >= (QUIET_BEFORE_DIGEST if config.digest else QUIET)
        return is_quiet or now - max(oldest, crawl_began) >= LONGEST_WAIT
    if not config.digest or at_once:
        return True
    # When the price day turns, `up` is about to crawl: yesterday's leftovers must not use up the digest.
    return newest >= config.clock.price_day_began() or now - oldest >= DIGEST_OVERDUE
