"""Stand-ins for the store: the project's own sandbox, and the recorded pages where they are at hand."""

import json
import os
import subprocess
import sys
from collections import Counter
from datetime import date, timedelta
from pathlib import Path
from urllib.request import urlopen

import pytest

from tests.support.processes import CHECKOUT

SHARED = Path(os.environ.get("STEAMSTORE_SHARED") or CHECKOUT.parent / "shared").absolute()


@pytest.fixture(scope="session")
def shared():
    """The folder of recorded pages and their tools, which are not part of the project."""
    if not (SHARED / "steam-pages").is_dir():
        give_up = pytest.fail if os.environ.get("CI") else pytest.skip
        give_up(f"no recorded pages in {SHARED}; STEAMSTORE_SHARED names their folder")
    return SHARED


class SharedStore:
    """One of the shared folder's servers, in a process of its own."""

    def __init__(self, script, arguments):
        command = [sys.executable, script, *map(str, arguments)]
        self._process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
        with self._process.stdout as output:
            addresses = output.readline().split()
        assert addresses, f"{script.name} exited with {self._process.wait()}"
        self.url, self.api_url = addresses[0], addresses[-1]

    def hits(self):
        return Counter(self._stats(self.url)["hits"])

    def refused(self):
        return self._stats(self.url)["refused"]

    def stop(self):
        self._process.kill()
        self._process.wait()

    def _stats(self, origin):
        return json.loads(self._get(origin + "/__stats"))

    def _get(self, url):
        with urlopen(url, timeout=30) as response:
            return response.read()


class Replay(SharedStore):
    def __init__(self, shared, arguments):
        super().__init__(shared / "tools" / "replay_store.py", arguments)

    def sale(self):
        self._get(self.url + "/__sale")


class Model(SharedStore):
    FIRST_DAY = date(2027, 1, 4)

    def __init__(self, shared, arguments):
        super().__init__(shared / "tools" / "model_store.py", arguments)
        self.today = self.FIRST_DAY

    def routes(self):
        """Requests to the store, by route."""
        return Counter(self._stats(self.url)["routes"])

    def api_hits(self):
        return Counter(self._stats(self.api_url)["hits"])

    def change(self, *names):
        """Makes these changes of format, and no others."""
        self._get(f"{self.url}/__change?name={','.join(names)}")

    def go_to_day(self, number):
        """The first day is 0."""
        self._get(f"{self.url}/__day?n={number}")
        self.today = self.FIRST_DAY + timedelta(number)


def _starter(server_class, shared):
    started = []

    def start(*arguments):
        started.append(server_class(shared, arguments))
        return started[-1]

    yield start
    for server in started:
        server.stop()


@pytest.fixture
def replay(shared):
    """`replay("--apps", "50")` starts a server of the recorded pages."""
    yield from _starter(Replay, shared)


@pytest.fixture
def model(shared):
    """`model("--apps", 2000)` starts the full-size model of the store and of its API host."""
    yield from _starter(Model, shared)


@pytest.fixture
def sandbox():
    """A running sandbox store with a small catalogue that holds every special case."""
    from steamstore.sandbox import Sandbox

    with Sandbox(apps=30) as store:
        yield store
