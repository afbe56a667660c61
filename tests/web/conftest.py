import pytest

from tests.support.databases import open_migrated
from tests.web.site import client_of, fill


@pytest.fixture(scope="session")
def reader(tmp_path_factory):
    """A client of the filled catalogue, shared by the tests that change nothing."""
    database = open_migrated(f"sqlite:///{tmp_path_factory.mktemp('web') / 'steamstore.db'}")
    fill(database)
    with client_of(database) as client:
        yield client
    database.close()


@pytest.fixture
def filled(database):
    fill(database)
    return database


@pytest.fixture
def client(filled):
    with client_of(filled) as opened:
        yield opened
