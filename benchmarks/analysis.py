"""`similar` and `market` beside a search with the same filters, on a catalogue of Steam's size."""

import argparse
import sys
import tempfile
from pathlib import Path
from random import Random
from urllib.parse import parse_qsl, urlencode

from benchmarks.harness import size
from benchmarks.large_catalogue import ids_of
from benchmarks.queries import PRODUCTS, measure_requests, prepare, query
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
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(options.keep or scratch).absolute()
        prepare(folder, PRODUCTS)
        print(f"\n{PRODUCTS:,} products in SQLite", flush=True)
        measure_requests(folder, requests(PRODUCTS, options.rounds))


if __name__ == "__main__":
    main(sys.argv[1:])
