"""The CPU of a first catalogue sweep from the API host, and of the next day's, in which nothing changed."""

import sqlite3
from contextlib import closing

from benchmarks.harness import STEAMSTORE, measure, replay, show, size, workplace

APPS = size(260_000, tiny=300)
DAYS = {"first": "2026-03-02", "unchanged": "2026-03-03"}


def main() -> None:
    rows = []
    with replay("--apps", APPS) as store, workplace() as place:
        for name, day in DAYS.items():
            environment = place.environment(store, TODAY=day, API_URL=store.url, API_OBEY_ROBOTS=0)
            usage = measure([*STEAMSTORE, "crawl", "catalog", "-L", "ERROR"], environment)
            rows.append((name, usage.cpu, round(usage.megabytes)))
        with closing(sqlite3.connect(place.folder / "steamstore.db")) as connection:
            last_day = [DAYS["unchanged"]]
            [(listed,)] = connection.execute("SELECT count(*) FROM apps WHERE listed_on = ?", last_day)
            [(added,)] = connection.execute("SELECT count(*) FROM prices WHERE valid_from >= ?", last_day)
    assert (listed, added) == (APPS, 0), (listed, added)
    show(f"Catalogue sweeps of {APPS:,} apps", ("Sweep", "CPU s", "Peak MB"), rows)
