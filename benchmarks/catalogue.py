"""The whole catalogue through the API host, on a first day and on the next, in a sale."""

import sqlite3
from contextlib import closing

from benchmarks.harness import STEAMSTORE, measure, replay, show, size, workplace

APPS = size(260_000, tiny=500)


def main() -> None:
    rows = []
    with replay("--apps", APPS) as store, workplace() as place:
        for label, day in (("first", "2026-03-02"), ("next, after a sale", "2026-03-03")):
            asked = store.requests()
            usage = measure(
                [*STEAMSTORE, "crawl", "catalog", "-L", "ERROR"], place.environment(store, TODAY=day)
            )
            with closing(sqlite3.connect(place.folder / "steamstore.db")) as connection:
                [(added,)] = connection.execute("SELECT count(*) FROM prices WHERE valid_from >= ?", [day])
            rows.append(
                (label, store.requests() - asked, f"{added:,}", round(usage.seconds), round(usage.megabytes))
            )
            store.get("/__sale")
    show(
        f"Catalogue of {APPS:,} apps from the API host, one country",
        ("Day", "Requests", "Price rows", "Seconds", "Peak MB"),
        rows,
    )
