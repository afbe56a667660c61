"""`similar` and `market` beside a search with the same filters, on a catalogue of Steam's size."""

import argparse
import sys
import tempfile
from contextlib import closing
from datetime import UTC, datetime
from math import inf
from pathlib import Path
from random import Random
from statistics import median
from urllib.parse import parse_qsl, urlencode

from benchmarks.harness import show, size
from benchmarks.large_catalogue import TAGS, add_demand, ids_of
from benchmarks.queries import PRODUCTS, measure_requests, percentile_95, prepare, query
from steamstore.items import Kind
from steamstore.storage.database import Database

ROUNDS = size(100, tiny=3)
# The largest reports that one tag can ask for, and the most that each may cost, in searches.
REPORTS = {
    "commonest main tag": "/market?" + urlencode({"main_tag": TAGS[0]}),
    "commonest tag": "/market?" + urlencode({"tag": TAGS[0]}),
    "commonest tag, any type": "/api/market?" + urlencode({"tag": TAGS[0]}),
}
MOST_SEARCHES = size(20, tiny=inf)


def requests(products, rounds):
    """Pages and their API endpoints, in equal numbers."""
    chance = Random(2)
    for turn in range(rounds):
        search, app_id = query(chance, text_share=0.5), chance.choice(ids_of(Kind.APP, products))
        filters = urlencode([pair for pair in parse_qsl(search) if pair[0] not in {"sort", "page"}])
        is_page = chance.random() < 0.5
        yield "search", ("/?" if is_page else "/api/apps?") + search
        yield "similar", (f"/similar/{app_id}?" if is_page else f"/api/apps/{app_id}/similar?") + filters
        yield "market", ("/market?" if is_page else "/api/market?") + filters
        if turn % 5 < size(1, tiny=5):
            yield from REPORTS.items()


def main(arguments=()):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=ROUNDS, help="requests of each kind; at least 10")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="build here once, and reuse it")
    options = parser.parse_args(arguments)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(options.keep or scratch).absolute()
        prepare(folder, PRODUCTS)
        with closing(Database.open(f"sqlite:///{folder / 'steamstore.db'}")) as database:
            add_demand(database, datetime.now(UTC).replace(tzinfo=None, microsecond=0))
        print(f"\n{PRODUCTS:,} products in SQLite", flush=True)
        times = measure_requests(folder, requests(PRODUCTS, options.rounds))
    search = percentile_95(times["search"])
    rows = [(name, median(times[name]) / search, percentile_95(times[name]) / search) for name in REPORTS]
    show("The market's report, in searches at their 95th percentile", ("Report", "Median", "95th"), rows)
    assert max(slow for *_, slow in rows) < MOST_SEARCHES, "a report costs too many searches"


if __name__ == "__main__":
    main(sys.argv[1:])
