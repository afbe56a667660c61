"""Searches, deals, changes and exports on a catalogue of Steam's size, beside the first release."""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from pathlib import Path
from random import Random
from statistics import median, quantiles
from typing import NamedTuple
from urllib.parse import urlencode
from urllib.request import ProxyHandler, build_opener

import pyarrow.parquet as pq

from benchmarks.harness import CHECKOUT, STEAMSTORE, clean_environment, measure, show, size
from benchmarks.large_catalogue import COUNTRIES, GENRES, TAGS, WORDS, ids_of
from steamstore.catalogue.exports import Format
from steamstore.catalogue.search import Sort
from steamstore.items import Kind
from steamstore.storage.database import Database
from steamstore.storage.writes.registry import lock
from tests.support.released import released_checkout

PRODUCTS = size(260_000, tiny=200)
ROUNDS = size(300, tiny=3)
EXPORTS = size(3, tiny=1)
START_UPS = size(9, tiny=1)
# Run in the first release's own checkout, so that both versions get the same rows.
BUILD = (
    "import sys; from benchmarks.large_catalogue import build; from steamstore.config import Config;"
    "from steamstore.storage.database import Database; config = Config.load();"
    "database = Database.open(config.database_url); build(database, int(sys.argv[1]), config.clock.now());"
    "database.close()"
)


class Version(NamedTuple):
    checkout: Path
    data: Path

    @property
    def environment(self):
        return clean_environment(DATA_DIR=self.data, COUNTRIES=",".join(COUNTRIES))

    def measure(self, *arguments):
        return measure([*STEAMSTORE, *arguments], self.environment, self.checkout)


def prepare(folder, products):
    """The first release and this checkout, each with a database of its own. Those in `folder` are reused."""
    released, current = (
        Version(released_checkout(), folder / "released"),
        Version(CHECKOUT, folder / "current"),
    )
    if not released.data.exists():
        measure([sys.executable, "-c", BUILD, products], released.environment, released.checkout)
    if not current.data.exists():
        shutil.copytree(released.data, current.data)
    # The first command migrates the copy.
    current.measure("search", "--limit", 1)
    return released, current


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


def wait_until_idle(clock):
    """A server fills its search cache as it starts, which is not the cost of any one request."""
    if clock is time.perf_counter:
        time.sleep(size(10, tiny=0))
        return
    used = -1
    while clock() - used > 0.02:
        used = clock()
        time.sleep(0.3)


@contextmanager
def serving(version):
    command = [*STEAMSTORE, "serve", "--port", "0"]
    options = {"env": version.environment, "cwd": version.checkout, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, **options) as server:
        try:
            origin = next(word for word in server.stdout.readline().split() if "://" in word).rstrip("/")
            clock = partial(cpu_seconds, server.pid) if sys.platform == "linux" else time.perf_counter
            wait_until_idle(clock)
            yield origin, clock
        finally:
            server.terminate()


@contextmanager
def crawling(version, products):
    """Yields a function that marks one app as changed, as a crawl does."""
    chance, ids = Random(3), ids_of(Kind.APP, products)
    with closing(Database(f"sqlite:///{version.data / 'steamstore.db'}")) as database:
        yield lambda: database.write(lock, Kind.APP, [chance.choice(ids)])


def compare_requests(versions, products, rounds, *, is_crawling):
    """The two servers take turns, so that a busy moment of the machine falls on both."""
    times, opener = defaultdict(lambda: ([], [])), build_opener(ProxyHandler({}))
    with ExitStack() as servers:
        started = [servers.enter_context(serving(version)) for version in versions]
        change_an_app = servers.enter_context(crawling(versions[1], products))
        for name, path in requests(products, rounds):
            if is_crawling:
                change_an_app()
            replies = []
            for (origin, clock), taken in zip(started, times[name], strict=True):
                start = clock()
                with opener.open(origin + path, timeout=120) as response:
                    replies.append(response.read())
                taken.append(1000 * (clock() - start))
            # The first release let removed products and ended sales pass a price ceiling.
            if path.startswith("/api/apps?") and "max_price" not in path:
                assert len({json.loads(reply)["total"] for reply in replies}) == 1, path
    rows = []
    for name, both in times.items():
        before, now = (quantiles(each, n=20, method="inclusive")[-1] for each in both)
        rows.append((name, len(both[0]), *map(round, (*map(median, both), before, now)), before / now))
    header = (
        "Request",
        "Count",
        "Median, release",
        "Median, now",
        "95th, release",
        "95th, now",
        "Times faster",
    )
    when = "while apps change" if is_crawling else "on a quiet database"
    show(f"Requests {when}, in ms of the server's CPU (elapsed time outside Linux)", header, rows)


def compare_parquet(versions, folder):
    released, current = versions
    path = folder / "export.parquet"
    turns = []
    for _ in range(EXPORTS):
        before = released.measure("export", "--country", "US", "--output", path)
        names, rows = pq.read_schema(path).names, pq.read_metadata(path).num_rows
        now = current.measure("export", "--country", "US", "--columns", ",".join(names), "--output", path)
        assert (pq.read_schema(path).names, pq.read_metadata(path).num_rows) == (names, rows)
        turns.append((before, now))
    before, now = (sorted(each)[EXPORTS // 2] for each in zip(*turns, strict=True))
    show(
        f"A Parquet export of the same columns, median of {EXPORTS}",
        ("CPU s, release", "CPU s, now", "Times faster", "Peak MB, release", "Peak MB, now"),
        [(before.cpu, now.cpu, before.cpu / now.cpu, round(before.megabytes), round(now.megabytes))],
    )


def measure_exports(version, folder):
    rows = []
    for history in ((), ("--history",)):
        for file_format in Format:
            path = folder / f"export.{file_format}"
            usage = version.measure("export", *history, "--output", path)
            figures = (usage.cpu, path.stat().st_size / 2**20, usage.megabytes)
            rows.append((" ".join((file_format, *history)), *map(round, figures)))
            path.unlink()
    show("Full exports", ("Export", "CPU s", "File MB", "Peak MB"), rows)


def compare_start_up(folder):
    versions = prepare(folder, 200)
    turns = [[version.measure("search", "the").cpu for version in versions] for _ in range(START_UPS)]
    before, now = map(median, zip(*turns, strict=True))
    show(
        "`steamstore search` on 200 products",
        ("CPU s, release", "CPU s, now", "Share"),
        [(before, now, now / before)],
    )


def main(arguments=()):
    parts = ("requests", "crawling", "parquet", "exports", "start-up")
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
        versions = prepare((options.keep or scratch).absolute(), options.products)
        print(f"\n{options.products:,} products in SQLite", flush=True)
        for part in ("requests", "crawling"):
            if part in options.only:
                compare_requests(versions, options.products, options.rounds, is_crawling=part == "crawling")
        if "parquet" in options.only:
            compare_parquet(versions, scratch)
        if "exports" in options.only:
            measure_exports(versions[1], scratch)
        if "start-up" in options.only:
            compare_start_up(scratch / "small")


if __name__ == "__main__":
    main(sys.argv[1:])
