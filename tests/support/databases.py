"""The databases that a test works on: SQLite and PostgreSQL, or else the server of the variable below.

Each test starts by DROPPING our tables in the database that STEAMSTORE_TEST_DATABASE_URL names.
"""

import functools
import os
import tempfile
from contextlib import closing, contextmanager
from hashlib import sha256
from pathlib import Path

import pytest
from filelock import FileLock
from sqlalchemy import Engine, MetaData, Table, event, make_url
from sqlalchemy.schema import DropTable
from sqlalchemy.util import LRUCache

from steamstore.storage.database import Database
from steamstore.storage.schema.declared import declared_tables
from tests.support.postgres import PostgresServer

SERVER_URL = os.environ.get("STEAMSTORE_TEST_DATABASE_URL")
BACKENDS = ["server"] if SERVER_URL else ["sqlite", pytest.param("postgresql", marks=pytest.mark.services)]


# The server of each PostgreSQL database that was made for the running test.
_servers = {}


class _CompiledStatements(LRUCache):
    """Each test has a new engine. SQLAlchemy's keys begin with its dialect object, and these with a name."""

    def get(self, key, default=None):
        return super().get((key[0].driver, *key[1:]), default)

    def __setitem__(self, key, compiled):
        super().__setitem__((key[0].driver, *key[1:]), compiled)


def pytest_configure():
    shared = _CompiledStatements(2000)
    event.listen(Engine, "engine_connect", lambda opened: opened.execution_options(compiled_cache=shared))


def pytest_report_header():
    if SERVER_URL:
        return f"database: {Database(SERVER_URL).name}, whose steamstore tables are wiped before each test"
    return None


@pytest.fixture(params=BACKENDS)
def database_url(request):
    """An empty database of each kind in turn.

    `@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)` keeps a test to one kind.
    """
    return request.getfixturevalue(f"_{request.param}_url")


@pytest.fixture
def own_postgres():
    """A server that the test may `stop()` and `start()`. It keeps its data; `url` is an empty database."""
    with PostgresServer() as server:
        yield server


@pytest.fixture
def _sqlite_url(tmp_path):
    return f"sqlite:///{tmp_path / 'steamstore.db'}"


@pytest.fixture(scope="session")
def _common_postgres():
    with PostgresServer() as server:
        yield server


@pytest.fixture
def _postgresql_url(_common_postgres, request):
    # These fixtures would at once replace an empty database with a migrated one.
    if {"database", "site"}.isdisjoint(request.fixturenames):
        name = _common_postgres.create_database()
    else:
        name = _common_postgres.create_database(template=_migrated_postgresql(_common_postgres))
    _servers[url := _common_postgres.url_of(name)] = _common_postgres
    yield url
    del _servers[url]
    _common_postgres.drop_database(name)


@pytest.fixture
def _server_url(steamstore):
    with _sole_use_of(SERVER_URL):
        drop_tables(SERVER_URL)
        yield SERVER_URL
        # No process of this test may write into the next one's tables.
        steamstore.close()


def open_migrated(url):
    """As `Database.open`, but a new database starts as a copy of one that has been migrated."""
    parts = make_url(url)
    if parts.get_backend_name() == "sqlite" and not Path(parts.database).exists():
        Path(parts.database).parent.mkdir(parents=True, exist_ok=True)
        Path(parts.database).write_bytes(_migrated_sqlite())
    elif url in _servers and _is_empty(url):
        _servers[url].replace_database(parts.database, template=_migrated_postgresql(_servers[url]))
    return Database.open(url)


def _is_empty(url):
    with closing(Database(url)) as database:
        return not database.exists()


@functools.cache
def _migrated_postgresql(server):
    name = server.create_database()
    Database.open(server.url_of(name)).close()
    return name


@functools.cache
def _migrated_sqlite():
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "template.db")
        Database.open(f"sqlite:///{path}").close()
        return path.read_bytes()


def drop_tables(url):
    """By their known names, as not every T-SQL server can list keys and indexes."""
    with closing(Database(url)) as database, database.transaction() as connection:
        for table in (*reversed(declared_tables()), Table("alembic_version", MetaData())):
            connection.execute(DropTable(table, if_exists=True))


@contextmanager
def _sole_use_of(url):
    path = Path(tempfile.gettempdir(), f"steamstore-tests-{sha256(url.encode()).hexdigest()[:16]}")
    lock = FileLock(f"{path}.lock")
    # Whoever waits holds the turn, so a process that lets go cannot take the lock straight back.
    with FileLock(f"{path}.turn"):
        lock.acquire()
    try:
        yield
    finally:
        lock.release()
