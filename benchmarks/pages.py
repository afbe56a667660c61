"""CPU per page: beside other crawlers, with Twisted's handler, and as the crawl grows."""

import os
import shutil
import sqlite3
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from statistics import mean
from typing import NamedTuple

from benchmarks.harness import EXPLORE, TOOLS, Replay, Workplace, measure, replay, show, size, workplace

APPS = size(2000, tiny=10)
ROUNDS = size(3, tiny=1)
BASELINE = [sys.executable, TOOLS / "baseline_crawler.py"]
Command = Callable[[Replay, Workplace], Sequence[object]]


class Cost(NamedTuple):
    pages: int
    milliseconds: float
    megabytes: float


def ours(**settings: object) -> Command:
    return lambda *_: [*EXPLORE, *(f"-s{name}={value}" for name, value in settings.items())]


CRAWLERS: dict[str, Command] = {
    "stock scrapy-redis": lambda store, place: [*BASELINE, "stock", store.url, place.redis_url],
    "Crawlee ParselCrawler": lambda store, _: [sys.executable, "-m", "benchmarks.crawlee_crawler", store.url],
    "Scrapy, downloading only": lambda store, _: [*BASELINE, "floor", store.url, APPS],
    "steamstore": ours(),
    "steamstore, Twisted's handler": ours(TWISTED_REACTOR_ENABLED=True),
}


def cost(command: Command, apps: int = APPS) -> Cost:
    with replay("--apps", apps) as store, workplace() as place:
        usage = measure(command(store, place), place.environment(store))
        pages = store.requests()
        assert pages >= apps, f"only {pages} pages were downloaded"
        if (database := place.folder / "steamstore.db").exists():
            with closing(sqlite3.connect(database)) as connection:
                [(stored,)] = connection.execute("SELECT count(*) FROM apps WHERE status = 'ok'")
            assert stored == apps, f"only {stored} apps were stored"
    return Cost(pages, 1000 * usage.cpu / pages, usage.megabytes)


def side_by_side(names: Sequence[str]) -> dict[str, float]:
    """Milliseconds a page when all share one core, and each crawls again until the first named has finished.

    They then meet the same moments of a busy machine, which taking turns cannot arrange.
    """
    core = max(os.sched_getaffinity(0))

    def on_the_core(name: str) -> float:
        return cost(lambda *given: ["taskset", "-c", core, *CRAWLERS[name](*given)]).milliseconds

    def repeated(name: str) -> float:
        costs = [on_the_core(name)]
        while not slowest.done():
            costs.append(on_the_core(name))
        return mean(costs)

    with ThreadPoolExecutor(len(names)) as pool:
        slowest = pool.submit(on_the_core, names[0])
        others = list(pool.map(repeated, names[1:]))
    return dict(zip(names, (slowest.result(), *others), strict=True))


def main() -> None:
    # Taking turns spreads the machine's moods evenly over the crawlers.
    rounds = [{name: cost(command) for name, command in CRAWLERS.items()} for _ in range(ROUNDS)]
    costs = {
        name: sorted((each[name] for each in rounds), key=lambda found: found.milliseconds)[ROUNDS // 2]
        for name in CRAWLERS
    }
    stock = costs["stock scrapy-redis"].milliseconds
    show(
        f"CPU per page, {APPS:,} apps, median of {ROUNDS}",
        ("Crawler", "Pages", "CPU ms a page", "Share of stock", "Peak MB"),
        [
            (name, each.pages, each.milliseconds, each.milliseconds / stock, round(each.megabytes))
            for name, each in costs.items()
        ],
    )
    if shutil.which("taskset"):
        shared = side_by_side(("stock scrapy-redis", "steamstore", "steamstore, Twisted's handler"))
        rows = [(name, each, f"{each / shared['stock scrapy-redis']:.3f}") for name, each in shared.items()]
        show("Side by side on one core", ("Crawler", "CPU ms a page", "Share of stock"), rows)
    small, large = costs["steamstore"], cost(ours(), 10 * APPS)
    growth = ("ratio", large.milliseconds / small.milliseconds, large.megabytes / small.megabytes)
    show("Growth", ("Pages", "CPU ms a page", "Peak MB"), [small, large, growth])
