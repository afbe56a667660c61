import os

import pytest

from tests.support.processes import Steamstore
from tests.support.released import NoHistoryError, released_checkout


@pytest.fixture
def steamstore(tmp_path, tmp_path_factory):
    """`steamstore("crawl", "apps", RATE=0, check=True)` runs the real command in `tmp_path`."""
    runner = Steamstore(tmp_path, lambda: tmp_path_factory.mktemp("process"))
    yield runner
    runner.close()


@pytest.fixture(scope="session")
def released():
    """The released commit's folder: `steamstore("run", cwd=released)` runs that version."""
    try:
        return released_checkout()
    except NoHistoryError as error:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(str(error))
