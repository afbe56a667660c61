"""What more workers deliver, and how many of them one Redis and one database can carry."""

import sqlite3
import subprocess
import time
from contextlib import closing
from datetime import date
from typing import Any, cast

import psutil

from benchmarks.harness import EXPLORE, STEAMSTORE, Workplace, measure, replay, show, size, workplace
from steamstore.frontier.task_queue import TaskQueue
from steamstore.frontier.tasks import Task
from tests.support.postgres import PostgresServer

LATENCY = size(0.2, tiny=0.01)
CONCURRENCY = 4
APPS = size(2000, tiny=10)
ADDRESSES = size(100_000, tiny=1000)
DEFAULT_RATE = size(0.6, tiny=60)


def delivery(workers: int) -> tuple[float, float]:
    """Pages a second until the last worker's exit: from their launch, and from the first request."""
    with replay("--apps", APPS, "--delay", LATENCY) as store, workplace() as place:
        command = [*EXPLORE, f"-sCONCURRENT_REQUESTS={CONCURRENCY}"]
        began = time.monotonic()
        running = [subprocess.Popen(command, env=place.environment(store)) for _ in range(workers)]
        while not store.requests() and running[0].poll() is None:
            time.sleep(0.05)
        start_up = time.monotonic() - began
        assert [process.wait() for process in running] == [0] * workers
        seconds = time.monotonic() - began
        with closing(sqlite3.connect(place.folder / "steamstore.db")) as connection:
            [(stored,)] = connection.execute("SELECT count(*) FROM apps WHERE status = 'ok'")
        assert stored == APPS
        return store.requests() / seconds, store.requests() / (seconds - start_up)


def redis_info(place: Workplace) -> dict[str, Any]:
    return cast(dict[str, Any], place.redis.info("all"))


def bytes_per_address() -> list[tuple[str, int]]:
    with workplace() as place:
        queue = TaskQueue(place.redis, "store", date(2026, 3, 2))
        queue.push([Task(f"/app/{10 * rank}/") for rank in range(ADDRESSES)])
        queued, seen = (place.redis.memory_usage(queue.keys[part], samples=0) for part in ("queue", "seen"))
    return [
        ("queued, besides being seen", cast(int, queued) // ADDRESSES),
        ("seen", cast(int, seen) // ADDRESSES),
    ]


def cpu_of(pid: int) -> float:
    server = psutil.Process(pid)
    return float(sum(sum(process.cpu_times()[:4]) for process in (server, *server.children())))


def server_costs(label: str, rate: float, apps: int) -> tuple[object, ...]:
    with replay("--apps", apps) as store, workplace() as place, PostgresServer() as postgres:
        environment = place.environment(store, DATABASE_URL=postgres.url, RATE=rate)
        measure([*STEAMSTORE, "status"], environment)
        sql_before, before = cpu_of(postgres.pid), redis_info(place)
        usage = measure(EXPLORE, environment)
        time.sleep(1)
        sql, after = cpu_of(postgres.pid) - sql_before, redis_info(place)
        pages = store.requests()
    redis = sum(after[name] - before[name] for name in ("used_cpu_user", "used_cpu_sys"))
    trips = after["total_writes_processed"] - before["total_writes_processed"]
    # A server's core is full when its CPU seconds add up to the seconds that the workers ran.
    carried = (f"{round(usage.seconds / cpu):,}" for cpu in (redis, sql))
    return (label, pages / usage.seconds, trips / pages, 1000 * redis / pages, 1000 * sql / pages, *carried)


def main() -> None:
    one, four = delivery(1), delivery(4)
    title = f"Workers, with {LATENCY * 1000:.0f} ms latency and {CONCURRENCY} requests at a time each"
    clocks = zip(("launch", "the first request"), one, four, strict=True)
    show(title, ("Pages a second from", "One", "Four", "Ratio"), [(*row, row[2] / row[1]) for row in clocks])
    show("Redis memory", ("Address", "Bytes"), bytes_per_address())
    show(
        "Servers",
        (
            "Pace",
            "Pages a second",
            "Redis round trips a page",
            "Redis ms a page",
            "PostgreSQL ms a page",
            "Workers a Redis",
            "Workers a PostgreSQL core",
        ),
        [server_costs("no limit", 0, APPS), server_costs("default", DEFAULT_RATE, size(30, tiny=1))],
    )
