import pytest

from steamstore.storage.database import Database


@pytest.fixture
def database(database_url):
    opened = Database.open(database_url)
    yield opened
    opened.close()
