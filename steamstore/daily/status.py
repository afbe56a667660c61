"""The state of the day's work, for `steamstore status`, the dashboard and the metrics."""

from dataclasses import asdict
from typing import Any

from steamstore.config import Config
from steamstore.errors import UnreachableError
from steamstore.frontier.connection import Server
from steamstore.frontier.fleet import Fleet
from steamstore.frontier.ledger import Ledger
from steamstore.frontier.reservations import Reservations
from steamstore.frontier.throttle import Throttle
from steamstore.items import Kind
from steamstore.services.embedded_redis import EmbeddedRedis
from steamstore.storage.database import Database
from steamstore.storage.progress import scan_counts

PAGE_QUEUES = ("store", "store-scan")
SWEEP_QUEUES = ("catalog", "prices")


def read_status(config: Config, database: Database) -> dict[str, Any]:
    """It neither starts the embedded Redis nor fails without Redis."""
    day = config.clock.today()
    status: dict[str, Any] = {
        "day": day.isoformat(),
        "price_day": config.clock.price_day().isoformat(),
        "kinds": {
            kind.value: {**asdict(database.read(scan_counts, kind, day)), "reserved": 0} for kind in Kind
        },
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


def _add_live_state(status: dict[str, Any], config: Config, server: Server) -> None:
    day, price_day = config.clock.today(), config.clock.price_day()
    for kind in Kind:
        status["kinds"][kind]["reserved"] = Reservations(server, kind, day).count()
    for name in (*PAGE_QUEUES, *SWEEP_QUEUES):
        counts = Ledger(server, name, day if name in PAGE_QUEUES else price_day).counts()
        if counts.seen:
            status["queues"][name] = asdict(counts)
    turn = Throttle(server, config).look()
    current_rate = 0 if turn.paused else round(config.rate / turn.slowdown, 4)
    status["budget"] |= {"current_rate": current_rate, "paused_seconds": round(turn.paused, 1)}
    fleet = Fleet(server)
    status |= {
        "workers": fleet.workers(),
        "ignored_links": fleet.ignored(day),
        "redis": {"state": "up", "error": None},
    }


def _outlook(status: dict[str, Any]) -> dict[str, Any]:
    """At the pace of the live workers, or with none at the pace that the budget allows."""
    speed = sum(worker["rate"] for worker in status["workers"] if worker["spider"] not in SWEEP_QUEUES)
    queued = sum(status["queues"].get(name, {}).get("queued", 0) for name in PAGE_QUEUES)
    left = max(queued, sum(counts["due"] for counts in status["kinds"].values()))
    pace = speed or status["budget"]["rate"]
    seconds = round(left / pace + status["budget"]["paused_seconds"]) if pace else None
    return {"pages_per_second": round(speed, 3), "seconds_to_finish": seconds if left else 0}
