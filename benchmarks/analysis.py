"""`similar` and `market` beside a search with the same filters, on a catalogue of Steam's size."""

import argparse
import sys
import tempfile
from collections import defaultdict
from pathlib import Path
from random import Random
from statistics import median, quantiles
from urllib.parse import parse_qsl, urlencode
from urllib.request import ProxyHandler, build_opener

from benchmarks.harness import show, size
from benchmarks.large_catalogue import ids_of
from benchmarks.queries import PRODUCTS, crawling, prepare, query, serving
from steamstore.items import Kind

ROUNDS = size(100, tiny=3)


def requests(products, rounds):
    """Pages and their API endpoints, in equal numbers."""
    chance = Random(2)
    for _ in range(rounds):
        search, app_id = query(chance, text_share=0.5), chance.choice(ids_of(Kind.APP, products))
        filters = urlencode([pair for pair in parse_qsl(search) if pair[0] not in {"sort", "page"}])
        is_page = chance.random() < 0.5
        yield "search", ("/?" if is_page else "/api/apps?") + search
        yield "similar", (f"/similar/{app_id}?" if is_page else f"/api/apps/{app_id}/similar?") + filters
        yield "market", ("/market?" if is_page else "/api/market?") + filters


def main(arguments=()):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=ROUNDS, help="requests of each kind")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="build here once, and reuse it")
    options = parser.parse_args(arguments)
    times, opener = defaultdict(list), build_opener(ProxyHandler({}))
    with tempfile.TemporaryDirectory() as scratch:
        _, current = prepare(Path(options.keep or scratch).absolute(), PRODUCTS)
        with serving(current) as (origin, clock), crawling(current, PRODUCTS) as change_an_app:
            for name, path in requests(PRODUCTS, options.rounds):
                change_an_app()
                start = clock()
                with opener.open(origin + path, timeout=120) as response:
                    response.read()
                times[name].append(1000 * (clock() - start))
    figures = {
        name: (median(each), quantiles(each, n=20, method="inclusive")[-1]) for name, each in times.items()
    }
    search_median, search_95th = figures["search"]
    show(
        f"{PRODUCTS:,} products in SQLite, in ms of the server's CPU (elapsed time outside Linux)",
        ("Request", "Median", "Times a search", "95th", "Times a search"),
        [
            (name, round(mid), mid / search_median, round(high), high / search_95th)
            for name, (mid, high) in figures.items()
        ],
    )


if __name__ == "__main__":
    main(sys.argv[1:])
