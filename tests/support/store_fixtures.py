"""Stand-ins for the store: the project's own sandbox, and the recorded pages where they are at hand."""

import json
import os
import subprocess
import sys
from collections import Counter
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


class Replay:
    def __init__(self, shared, arguments):
        command = [sys.executable, shared / "tools" / "replay_store.py", *map(str, arguments)]
        self._process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
        with self._process.stdout as output:
            self.url = output.readline().strip()
        assert self.url, f"the replay store exited with {self._process.wait()}"

    def hits(self):
        return Counter(json.loads(self._get("/__stats"))["hits"])

    def refused(self):
        return json.loads(self._get("/__stats"))["refused"]

    def sale(self):
        self._get("/__sale")

    def stop(self):
        self._process.kill()
        self._process.wait()

    def _get(self, path):
        with urlopen(self.url + path, timeout=30) as response:
            return response.read()


@pytest.fixture
def replay(shared):
    """`replay("--apps", "50")` starts a server of the recorded pages."""
    started = []

    def start(*arguments):
        started.append(Replay(shared, arguments))
        return started[-1]

    yield start
    for server in started:
        server.stop()


@pytest.fixture
def sandbox():
    """A running sandbox store with a small catalogue that holds every special case."""
    from steamstore.sandbox import Sandbox

    with Sandbox(apps=30) as store:
        yield store
