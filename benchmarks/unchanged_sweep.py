"""The CPU of a catalogue sweep in which nothing has changed, beside the released commit's."""

import sqlite3
from contextlib import closing
from pathlib import Path

from benchmarks.harness import CHECKOUT, STEAMSTORE, Replay, Usage, measure, replay, show, size, workplace
from tests.support.released import released_checkout

APPS = size(260_000, tiny=300)
DAYS = ("2026-03-02", "2026-03-03")


def sweep_twice(store: Replay, checkout: Path) -> list[Usage]:
    """Both versions read the API host, the one source that they share."""
    with workplace() as place:
        usages = [
            measure(
                [*STEAMSTORE, "crawl", "catalog", "-L", "ERROR"],
                place.environment(store, TODAY=day, API_URL=store.url, API_OBEY_ROBOTS=0),
                cwd=checkout,
            )
            for day in DAYS
        ]
        with closing(sqlite3.connect(place.folder / "steamstore.db")) as connection:
            [(listed,)] = connection.execute("SELECT count(*) FROM apps WHERE listed_on = ?", DAYS[1:])
            [(added,)] = connection.execute("SELECT count(*) FROM prices WHERE valid_from >= ?", DAYS[1:])
    assert (listed, added) == (APPS, 0), (listed, added)
    return usages


def main() -> None:
    with replay("--apps", APPS) as store:
        usages = {"released": sweep_twice(store, released_checkout()), "this": sweep_twice(store, CHECKOUT)}
    rows = [
        (
            name,
            first.cpu,
            second.cpu,
            usages["released"][1].cpu / second.cpu,
            round(max(first.megabytes, second.megabytes)),
        )
        for name, (first, second) in usages.items()
    ]
    header = ("Version", "First sweep, CPU s", "Unchanged sweep, CPU s", "Times cheaper", "Peak MB")
    show(f"Catalogue sweeps of {APPS:,} apps", header, rows)
