"""The state of the day's work, for `steamstore status`, the dashboard and the metrics."""

from dataclasses import asdict, replace
from typing import Any

from sqlalchemy import Connection, select

from steamstore.config import Config
from steamstore.errors import UnreachableError
from steamstore.frontier.connection import Server
from steamstore.frontier.embedded_redis import EmbeddedRedis
from steamstore.frontier.fleet import Fleet
from steamstore.frontier.reservations import Reservations
from steamstore.frontier.task_queue import TaskQueue
from steamstore.frontier.throttle import Throttle
from steamstore.guard.state import failing_fields
from steamstore.items import Kind
from steamstore.storage.database import Database
from steamstore.storage.progress import price_ages, scan_counts
from steamstore.storage.runs import recent_runs
from steamstore.storage.schema.crawling import swept_ranges
from steamstore.storage.schema.history import current_prices
from steamstore.storage.schema.operating import troubles
from steamstore.watching.target_states import target_problems
from steamstore.watching.troubles import present_troubles

PAGE_QUEUES = ("store", "store-scan")
SWEEP_QUEUES = ("catalog", "prices", "catalog-sales", "prices-sales", "prices-watched")


def read_status(config: Config, database: Database) -> dict[str, Any]:
    """The status as JSON values. It never starts the embedded Redis, and works with Redis down."""
    day = config.clock.today()
    status: dict[str, Any] = {
        "day": day.isoformat(),
        "price_day": config.clock.price_day().isoformat(),
        "kinds": {
            kind.value: {**asdict(database.read(scan_counts, kind, day)), "reserved": 0} for kind in Kind
        },
        "countries": {country: _price_freshness(config, database, country) for country in config.countries},
        "runs": [run.as_json() for run in database.read(recent_runs, config)],
        **database.read(_troubles),
        "target_problems": database.read(target_problems, config),
        "failing_fields": database.read(failing_fields),
        "redis": {"state": "idle", "error": None},
        "queues": {},
        "workers": [],
        "budget": {
            "egress": config.egress,
            "rate": config.rate,
            "current_rate": config.rate,
            "paused_seconds": 0,
        },
        "ignored_links": {},
    }
    embedded = EmbeddedRedis(config.data_dir)
    if config.redis_url or embedded.is_running():
        server = Server.at(config.redis_url or embedded.url)
        try:
            _add_live_state(status, config, server)
        except UnreachableError as error:
            status["redis"] = {"state": "down", "error": str(error)}
            for counts in status["kinds"].values():
                counts["reserved"] = None
        finally:
            server.close()
    return status | _outlook(status)


def _troubles(connection: Connection) -> dict[str, Any]:
    """An outage of the store is over once anything has been read, though its all-clear waits to be sure."""
    present, failed_at = present_troubles(connection), None
    if outage := connection.execute(select(troubles).filter_by(name="store")).first():
        moments = (swept_ranges.c.seen_at, current_prices.c.seen_at)
        if any(connection.scalar(select(each).where(each > outage.seen_at).limit(1)) for each in moments):
            present = [each for each in present if each["summary"] != outage.summary]
        else:
            failed_at = f"{outage.seen_at.isoformat()}Z"
    return {"troubles": present, "store_failed_at": failed_at}


def _price_freshness(config: Config, database: Database, country: str) -> dict[str, Any]:
    clock = config.clock
    ages = database.read(price_ages, country, clock.price_day(), clock.price_day_began())
    return {
        "prices": ages.prices,
        "today": ages.today,
        "share_today": round(ages.today / ages.prices, 4) if ages.prices else None,
        "oldest_age_seconds": ages.oldest and max(0, round((clock.now() - ages.oldest).total_seconds())),
    }


def _add_live_state(status: dict[str, Any], config: Config, server: Server) -> None:
    day, price_day = config.clock.today(), config.clock.price_day()
    for kind in Kind:
        status["kinds"][kind]["reserved"] = Reservations(server, kind, day).count()
    for name in (*PAGE_QUEUES, *SWEEP_QUEUES):
        counts = TaskQueue(server, name, day if name in PAGE_QUEUES else price_day).counts()
        if counts.seen:
            status["queues"][name] = asdict(counts)
    fleet = Fleet(server)
    workers = fleet.workers()
    # The reader's own settings may differ from those of the workers.
    egress, rate = config.egress, config.rate
    for worker in workers[:1]:
        egress, rate = worker.get("egress", egress), worker.get("configured_rate", rate)
    turn = Throttle(server, replace(config, egress=egress)).look()
    status["budget"] = {
        "egress": egress,
        "rate": rate,
        "current_rate": 0 if turn.paused else round(rate / turn.slowdown, 4),
        "paused_seconds": round(turn.paused, 1),
    }
    status |= {
        "workers": workers,
        "ignored_links": fleet.ignored(day),
        "redis": {"state": "up", "error": None},
    }


def _outlook(status: dict[str, Any]) -> dict[str, Any]:
    """At the pace of the live workers. With none at work there is no time to finish."""
    speed = sum(worker["rate"] for worker in status["workers"] if worker["state"] != "outage")
    queued = {name: counts["queued"] for name, counts in status["queues"].items()}
    pages = max(
        sum(queued.get(name, 0) for name in PAGE_QUEUES),
        sum(each["due"] for each in status["kinds"].values()),
    )
    left = pages + sum(queued.get(name, 0) for name in SWEEP_QUEUES)
    seconds = round(left / speed + status["budget"]["paused_seconds"]) if speed else None
    return {"pages_per_second": round(speed, 3), "seconds_to_finish": seconds if left else 0}
