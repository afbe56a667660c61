import pytest

from tests.support.databases import open_migrated


@pytest.fixture
def database(database_url):
    opened = open_migrated(database_url)
    yield opened
    opened.close()
