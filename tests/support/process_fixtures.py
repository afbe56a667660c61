import pytest

from tests.support.processes import Steamstore


@pytest.fixture
def steamstore(tmp_path, tmp_path_factory):
    """`steamstore("crawl", "apps", RATE=0, check=True)` runs the real command in `tmp_path`."""
    runner = Steamstore(tmp_path, lambda: tmp_path_factory.mktemp("process"))
    yield runner
    runner.close()
