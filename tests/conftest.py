"""What holds for every test: no outside network, none of the developer's settings, repeatable examples."""

import gc
import os
import signal
import socket
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from tests.support import network

pytest_plugins = [
    "tests.support.databases",
    *sorted(f"tests.support.{path.stem}" for path in Path(__file__).parent.glob("support/*_fixtures.py")),
]

settings.register_profile(
    "quick",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=50,
    suppress_health_check=[HealthCheck.too_slow, HealthCheck.function_scoped_fixture],
)
settings.load_profile("quick")

# A limit is only there to end a hang. A busy machine makes a test several times slower.
SLOW_TEST_SECONDS = 600

# Bound and never listening: it refuses every connection, and no other server can take its port.
_closed_port = socket.socket()
_closed_port.bind(("127.0.0.1", 0))
CLOSED_URL = f"http://127.0.0.1:{_closed_port.getsockname()[1]}"


def _reset_settings(data_dir):
    for name in list(os.environ):
        if name.startswith("STEAMSTORE_") and not name.startswith(("STEAMSTORE_SHARED", "STEAMSTORE_TEST_")):
            del os.environ[name]
    os.environ.update(STEAMSTORE_STORE_URL=CLOSED_URL, STEAMSTORE_DATA_DIR=str(data_dir))


def pytest_configure():
    gc.set_threshold(20_000, 20, 20)
    # The tests start hundreds of processes, which should not each compile the source again.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    sys.dont_write_bytecode = False
    network.guard_this_process_and_its_children()
    # A shell's background job ignores Ctrl-C, and the processes that tests interrupt would inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """CI has time for one case of each slow test."""
    items.sort(key=lambda item: not item.get_closest_marker("early"))
    seen = set()
    for item in items:
        marks = {mark.name for mark in item.iter_markers()}
        if marks & {"slow", "services"} and "timeout" not in marks:
            item.add_marker(pytest.mark.timeout(SLOW_TEST_SECONDS))
        if "slow" in marks:
            if (item.parent, item.originalname) in seen:
                item.add_marker("exhaustive")
            seen.add((item.parent, item.originalname))


def pytest_collection_finish():
    # The imported modules stay to the end, and searching them for garbage took a tenth of the time.
    gc.freeze()


def pytest_unconfigure():
    _closed_port.close()


@pytest.fixture(scope="session", autouse=True)
def _session_data_dir(tmp_path_factory):
    """Fixtures that outlive a test are isolated too."""
    folder = tmp_path_factory.mktemp("session-data")
    _reset_settings(folder)
    return folder


@pytest.fixture(scope="session", autouse=True)
def _one_root_certificate(tmp_path_factory):
    network.trust_one_root(tmp_path_factory.mktemp("roots") / "roots.pem")


@pytest.fixture(autouse=True)
def _isolated_settings(tmp_path, _session_data_dir):
    _reset_settings(tmp_path)
    yield
    _reset_settings(_session_data_dir)


@pytest.fixture(scope="session")
def closed_url():
    """A loopback origin at which nothing listens."""
    return CLOSED_URL
