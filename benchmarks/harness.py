"""Servers on loopback, and whole processes measured from outside."""

import json
import os
import platform
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple, TypeVar
from urllib.request import ProxyHandler, build_opener

from steamstore.frontier.connection import Server
from steamstore.frontier.embedded_redis import EmbeddedRedis

T = TypeVar("T")

CHECKOUT = Path(__file__).parents[1]
TOOLS = Path(os.environ.get("STEAMSTORE_SHARED") or CHECKOUT.parent / "shared") / "tools"
STEAMSTORE = [sys.executable, "-m", "steamstore"]
EXPLORE = [*STEAMSTORE, "crawl", "store", "-a", "scan=true", "-L", "ERROR"]
TINY = "BENCHMARKS_TINY"
# A child's peak memory starts from its parent's size, so a small process stands between.
_METER = (
    "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL);"
    "used = resource.getrusage(resource.RUSAGE_CHILDREN);"
    "print(used.ru_utime + used.ru_stime, used.ru_maxrss / (2**20 if sys.platform == 'darwin' else 2**10))"
)


class Usage(NamedTuple):
    cpu: float
    megabytes: float
    seconds: float


class Replay(NamedTuple):
    url: str

    def get(self, path: str) -> bytes:
        with build_opener(ProxyHandler({})).open(self.url + path) as response:
            return bytes(response.read())

    def requests(self) -> int:
        return int(sum(json.loads(self.get("/__stats"))["hits"].values()))


class Workplace(NamedTuple):
    """An empty data folder, with a Redis that is running already."""

    folder: Path
    redis_url: str
    redis: Server

    def environment(self, store: Replay, **settings: object) -> dict[str, str]:
        return clean_environment(**{"DATA_DIR": self.folder, "STORE_URL": store.url, "RATE": 0, **settings})


def clean_environment(**settings: object) -> dict[str, str]:
    """Nothing of the user's own settings gets in, so a benchmark never touches real data."""
    others = {name: value for name, value in os.environ.items() if not name.startswith("STEAMSTORE_")}
    others = {name: value for name, value in others.items() if not name.lower().endswith("_proxy")}
    others.pop("PYTHONDONTWRITEBYTECODE", None)
    return others | {f"STEAMSTORE_{name}": str(value) for name, value in settings.items()}


def run(name: str) -> None:
    import_module(f"benchmarks.{name}").main()


def size(full: T, *, tiny: T) -> T:
    """`tiny` is for `--tiny`, which only shows that a benchmark still runs."""
    return tiny if os.environ.get(TINY) else full


@contextmanager
def replay(*arguments: object) -> Iterator[Replay]:
    if not TOOLS.is_dir():
        sys.exit(f"The benchmarks need the recorded pages, and {TOOLS} is missing. Set STEAMSTORE_SHARED.")
    command = [sys.executable, str(TOOLS / "replay_store.py"), *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout
            yield Replay(process.stdout.readline().strip())
        finally:
            process.kill()


@contextmanager
def workplace() -> Iterator[Workplace]:
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        embedded = EmbeddedRedis(folder, linger_seconds=0)
        server = Server.at(embedded.ensure_running())
        try:
            yield Workplace(Path(folder), embedded.url, server)
        finally:
            server.close()
            embedded.release()


def measure(
    command: Sequence[object], environment: dict[str, str] | None = None, cwd: Path = CHECKOUT
) -> Usage:
    began = time.monotonic()
    metered = [sys.executable, "-c", _METER, *map(str, command)]
    report = subprocess.run(metered, env=environment, cwd=cwd, check=True, stdout=subprocess.PIPE)
    cpu, megabytes = map(float, report.stdout.split())
    return Usage(cpu, megabytes, time.monotonic() - began)


def show(title: str, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    print(f"\n### {title}\n")
    for row in (header, ["---"] * len(header), *rows):
        print("|", " | ".join(f"{cell:,.2f}" if isinstance(cell, float) else str(cell) for cell in row), "|")
    sys.stdout.flush()


def machine() -> str:
    computer = f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores"
    return f"{computer}, Python {platform.python_version()}"
