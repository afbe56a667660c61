"""Response times of the real web server, and the memory of full exports, on a catalogue of Steam's size."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import closing, contextmanager
from pathlib import Path
from random import Random
from statistics import median, quantiles
from urllib.parse import urlencode
from urllib.request import ProxyHandler, build_opener

from sqlalchemy import func, select

from benchmarks.harness import STEAMSTORE, measure, show
from benchmarks.large_catalogue import COUNTRIES, GENRES, TAGS, WORDS, build, ids_of
from steamstore.config import Config
from steamstore.exports import Format
from steamstore.items import Kind
from steamstore.storage.database import Database
from steamstore.storage.queries import Sort, is_empty
from steamstore.storage.schema.history import prices


def popular(chance, names):
    """People ask for the commonest names most, and those are the slowest to answer."""
    return names[int(len(names) ** chance.random()) - 1]


def query(chance, *, text_share):
    choices = {
        "q": (text_share, " ".join(popular(chance, WORDS) for _ in range(chance.randint(1, 2)))),
        "tag": (0.3, [popular(chance, TAGS) for _ in range(chance.randint(1, 2))]),
        "genre": (0.15, popular(chance, GENRES)),
        "developer": (0.05, f"Studio {chance.randint(1, 100)}"),
        "platform": (0.15, chance.choice(("windows", "mac", "linux"))),
        "max_price": (0.2, chance.choice((5, 10, 20))),
        "min_rating": (0.15, 80),
        "released_from": (0.1, 2020),
        "country": (0.3, chance.choice(list(COUNTRIES))),
        "sort": (0.5, chance.choice(list(Sort)).value),
        "page": (0.2, chance.randint(2, 10)),
    }
    return urlencode(
        {name: value for name, (share, value) in choices.items() if chance.random() < share}, True
    )


def requests(products, rounds):
    """Pages and their API endpoints, in equal numbers."""
    chance = Random(2)
    for _ in range(rounds):
        yield "search", f"{chance.choice(('/', '/api/apps'))}?{query(chance, text_share=0.5)}"
        yield "deals", f"{chance.choice(('/deals', '/api/deals'))}?{query(chance, text_share=0.1)}"
        kind = chance.choice((Kind.APP, Kind.APP, Kind.BUNDLE, Kind.SUB))
        path = chance.choice(("/{}/{}", "/{}/{}", "/api/{}s/{}", "/api/{}s/{}/prices"))
        yield "product", path.format(kind, chance.choice(ids_of(kind, products)))


@contextmanager
def serving(environment):
    command = [*STEAMSTORE, "serve", "--port", "0"]
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield next(word for word in server.stdout.readline().split() if "://" in word).rstrip("/")
        finally:
            server.terminate()


def time_requests(environment, products, rounds):
    times, opener = defaultdict(list), build_opener(ProxyHandler({}))
    with serving(environment) as origin:
        for name, path in requests(products, rounds):
            start = time.perf_counter()
            with opener.open(origin + path, timeout=60) as response:
                response.read()
            times[name].append(1000 * (time.perf_counter() - start))
    rows = [
        (name, len(each), *map(round, (median(each), quantiles(each, n=20)[-1], max(each))))
        for name, each in times.items()
    ]
    show("Requests", ("Request", "Count", "Median ms", "95th percentile", "Slowest"), rows)


def measure_exports(environment, folder):
    rows = []
    for history in ((), ("--history",)):
        for file_format in Format:
            path = folder / f"export.{file_format}"
            usage = measure([*STEAMSTORE, "export", *history, "--output", path], environment)
            figures = (usage.seconds, path.stat().st_size / 2**20, usage.megabytes)
            rows.append((" ".join((file_format, *history)), *map(round, figures)))
            path.unlink()
    show("Full exports", ("Export", "Seconds", "File MB", "Peak MB"), rows)


def main(arguments=()):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--products", type=int, default=260_000, help="at least 100")
    parser.add_argument("--rounds", type=int, default=200, help="requests of each kind")
    parser.add_argument("--only", choices=("requests", "exports"))
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="build here once, and reuse it")
    options = parser.parse_args(arguments)
    if options.products < 100 or options.rounds < 2:
        parser.error("it takes at least 100 products and 2 rounds")
    with tempfile.TemporaryDirectory() as scratch:
        # None of the user's own settings: this must never write to a real database.
        environment = {
            name: "" if name.startswith("STEAMSTORE_") else value for name, value in os.environ.items()
        }
        environment["STEAMSTORE_DATA_DIR"] = str(options.keep or scratch)
        environment["STEAMSTORE_COUNTRIES"] = ",".join(COUNTRIES)
        config = Config.load(environment)
        with closing(Database.open(config.database_url)) as database, database.connect() as connection:
            if database.read(is_empty):
                build(database, options.products, config.clock.now())
            rows = connection.scalar(select(func.count()).select_from(prices))
        print(f"\n{options.products:,} products and {rows:,} price rows in SQLite", flush=True)
        if options.only != "exports":
            time_requests(environment, options.products, options.rounds)
        if options.only != "requests":
            measure_exports(environment, Path(scratch))


if __name__ == "__main__":
    main(sys.argv[1:])
