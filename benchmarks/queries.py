"""Searches, deals, changes and exports on a catalogue of Steam's size."""

import argparse
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from random import Random
from statistics import median, quantiles
from urllib.parse import urlencode
from urllib.request import ProxyHandler, build_opener

from benchmarks.harness import CHECKOUT, STEAMSTORE, clean_environment, measure, show, size
from benchmarks.large_catalogue import COUNTRIES, GENRES, TAGS, WORDS, build, ids_of
from steamstore.catalogue.exports import Format
from steamstore.catalogue.search import Sort
from steamstore.items import Kind
from steamstore.storage.database import Database

PRODUCTS = size(260_000, tiny=200)
ROUNDS = size(300, tiny=3)


def environment(folder):
    return clean_environment(DATA_DIR=folder, COUNTRIES=",".join(COUNTRIES))


def prepare(folder, products):
    """Builds the catalogue in `folder`, unless it is there already."""
    file = folder / "steamstore.db"
    is_new = not file.exists()
    with closing(Database.open(f"sqlite:///{file}")) as database:
        if is_new:
            build(database, products, datetime.now(UTC).replace(tzinfo=None, microsecond=0))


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
    for _ in range(max(rounds // 5, 2)):
        asked = {"since": chance.choice(("1d", "7d", "7d", "30d")), "page": chance.choice((1, 1, 5))}
        yield "changes", f"{chance.choice(('/changes', '/api/changes'))}?{urlencode(asked)}"


def cpu_seconds(pid):
    # The clock that Linux's clock_getcpuclockid(3) gives for a process.
    return time.clock_gettime(~pid << 3 | 2)


@contextmanager
def serving(folder):
    """Yields a function that requests a path, and returns the milliseconds that the server took."""
    command, opener = [*STEAMSTORE, "serve", "--port", "0"], build_opener(ProxyHandler({}))
    options = {"env": environment(folder), "cwd": CHECKOUT, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, **options) as server:

        def timed(path):
            start = clock()
            with opener.open(origin + path, timeout=120) as response:
                response.read()
            return 1000 * (clock() - start)

        try:
            origin = next(word for word in server.stdout.readline().split() if "://" in word).rstrip("/")
            clock = partial(cpu_seconds, server.pid) if sys.platform == "linux" else time.perf_counter
            yield timed
        finally:
            server.terminate()


def measure_requests(folder, named_paths):
    times = defaultdict(list)
    with serving(folder) as timed:
        for name, path in named_paths:
            times[name].append(timed(path))
    show(
        "Requests, in ms of the server's CPU (elapsed time outside Linux)",
        ("Request", "Count", "Median", "95th"),
        [(name, len(each), round(median(each)), round(percentile_95(each))) for name, each in times.items()],
    )
    return times


def percentile_95(values):
    return quantiles(values, n=20, method="inclusive")[-1]


def measure_exports(folder, scratch):
    rows = []
    for history in ((), ("--history",)):
        for file_format in Format:
            path = scratch / f"export.{file_format}"
            usage = measure([*STEAMSTORE, "export", *history, "--output", path], environment(folder))
            figures = (usage.cpu, path.stat().st_size / 2**20, usage.megabytes)
            rows.append((" ".join((file_format, *history)), *map(round, figures)))
            path.unlink()
    show("Full exports", ("Export", "CPU s", "File MB", "Peak MB"), rows)


def main(arguments=()):
    parts = ("requests", "exports")
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--products", type=int, default=PRODUCTS, help="at least 100")
    parser.add_argument("--rounds", type=int, default=ROUNDS, help="requests of each kind")
    parser.add_argument("--only", choices=parts, nargs="+", default=parts)
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="build here once, and reuse it")
    options = parser.parse_args(arguments)
    if options.products < 100 or options.rounds < 2:
        parser.error("it takes at least 100 products and 2 rounds")
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        folder = (options.keep or scratch).absolute()
        prepare(folder, options.products)
        print(f"\n{options.products:,} products in SQLite", flush=True)
        if "requests" in options.only:
            measure_requests(folder, requests(options.products, options.rounds))
        if "exports" in options.only:
            measure_exports(folder, scratch)


if __name__ == "__main__":
    main(sys.argv[1:])
