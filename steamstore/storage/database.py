"""Connections and transactions that behave alike on SQLite, PostgreSQL and SQL Server."""

import random
import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib import import_module
from itertools import count
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, Self, TypeVar
from urllib.parse import unquote

from sqlalchemy import URL, Connection, Engine, create_engine, event, exc, make_url, text

from steamstore.errors import DamagedDatabaseError, InputError, SteamstoreError, UnreachableError
from steamstore.storage.migrations import migrate, revision_of
from steamstore.text import cause, redact

CONNECT_SECONDS = 5
SQLITE_LOCK_SECONDS = 30
# The first with RETURNING.
LEAST_SQLITE = (3, 35)
SQL_SERVER_STATEMENT_SECONDS = 120


def engine_for(text: str) -> Engine:
    try:
        url = make_url(text)
        backend = url.get_backend_name()
        if backend not in _ENGINES:
            raise InputError(
                f"STEAMSTORE_DATABASE_URL must name sqlite, postgresql or mssql, not {backend!r}"
            )
        engine = _ENGINES[backend](url)
        if engine.dialect.is_async:
            raise InputError(f"STEAMSTORE_DATABASE_URL names {engine.driver}, which only works with asyncio")
        return engine
    except InputError:
        raise
    except (exc.ArgumentError, ValueError):
        raise InputError(
            "STEAMSTORE_DATABASE_URL is not a SQLAlchemy URL such as postgresql://user:password@host/name"
        ) from None
    except ImportError as error:
        raise InputError(f"the driver for STEAMSTORE_DATABASE_URL cannot be loaded: {cause(error)}") from None


def _sqlite_engine(url: URL) -> Engine:
    if sqlite3.sqlite_version_info < LEAST_SQLITE:
        least = ".".join(map(str, LEAST_SQLITE))
        raise InputError(f"SQLite {least} or later is needed, and this Python has {sqlite3.sqlite_version}")
    if url.database in {None, "", ":memory:"}:
        raise InputError("STEAMSTORE_DATABASE_URL must name a file: a database in memory would lose all")
    try:
        Path(str(url.database)).parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"cannot create the database's folder: {error}") from None
    # Each connection has a page cache, which another's write empties, so the last one used goes first.
    options = {"timeout": SQLITE_LOCK_SECONDS}
    engine = create_engine(url, connect_args=options, pool_use_lifo=True, hide_parameters=True)

    @event.listens_for(engine, "connect")
    def prepare(connection: Any, _: object) -> None:
        connection.isolation_level = None
        connection.execute("PRAGMA cache_size = -24576")
        # A statement of many rows keeps a journal of its own, and each checkpoint rewrites the same pages.
        connection.execute("PRAGMA temp_store = MEMORY")
        connection.execute("PRAGMA wal_autocheckpoint = 8000")
        # Debian's default zeroes each freed page, which would put a whole dropped table in that journal.
        connection.execute("PRAGMA secure_delete = FAST")
        # A long reader makes the log grow. Without a limit it keeps that size while any process is open.
        connection.execute(f"PRAGMA journal_size_limit = {64 * 2**20}")
        # Readers never wait for the crawl. Of workers that switch a new file together, all but one
        # are refused at once, without the usual wait.
        for tries_left in reversed(range(100)):
            try:
                connection.execute("PRAGMA journal_mode = WAL")
                return
            except engine.dialect.loaded_dbapi.OperationalError as error:
                if "locked" not in str(error) or not tries_left:
                    raise
                time.sleep(0.05)

    return engine


def _postgresql_engine(url: URL) -> Engine:
    # Keep-alives turn a server that vanished without a word into an error.
    defaults = {"connect_timeout": CONNECT_SECONDS, "keepalives_idle": 30, "tcp_user_timeout": 60_000}
    options = {name: value for name, value in defaults.items() if name not in url.query}
    return create_engine(url, connect_args=options, pool_pre_ping=True, hide_parameters=True)


def _sql_server_engine(url: URL) -> Engine:
    # Of the others, Microsoft's own stores some Japanese text as question marks.
    if (named := url.drivername.partition("+")[2]) not in {"", "pyodbc"}:
        raise InputError(f"STEAMSTORE_DATABASE_URL must start with mssql+pyodbc://: {named} is not supported")
    # Imported only here, as it needs the system's libodbc. SQLAlchemy pools, so ODBC must not.
    import_module("pyodbc").pooling = False  # type: ignore[attr-defined]
    driver = f"{url.query.get('driver', '')} {url.query.get('odbc_connect', '')}".lower()
    engine = create_engine(
        url,
        connect_args={"timeout": CONNECT_SECONDS},
        fast_executemany="for sql server" in driver or "msodbcsql" in driver,
        pool_pre_ping=True,
        hide_parameters=True,
    )

    @event.listens_for(engine, "connect")
    def limit_statements(connection: Any, _: object) -> None:
        connection.timeout = SQL_SERVER_STATEMENT_SECONDS

    return engine


_ENGINES = {"sqlite": _sqlite_engine, "postgresql": _postgresql_engine, "mssql": _sql_server_engine}


P = ParamSpec("P")
T = TypeVar("T")

CONFLICT_TRIES = 12
# Serialization failure and deadlock. ODBC reports SQL Server's error 1205 as the first.
CONFLICT_STATES = {"40001", "40P01"}
# SQLite's names, and PostgreSQL's codes for damaged data and a damaged index.
DAMAGE_STATES = ("SQLITE_CORRUPT", "SQLITE_NOTADB", "XX001", "XX002")
_ALLOWS_SNAPSHOTS = text("SELECT snapshot_isolation_state FROM sys.databases WHERE name = DB_NAME()")


class Database:
    """Raises UnreachableError for whatever waiting might cure, and DamagedDatabaseError for damage."""

    def __init__(self, url: str) -> None:
        self.engine = engine_for(url)
        self.name = unquote(redact(self.engine.url.set(query={}).render_as_string()))
        self.file = Path(str(self.engine.url.database)) if self.engine.name == "sqlite" else None

    @classmethod
    def open(cls, url: str) -> Self:
        """Connect, and bring the schema up to date."""
        database = cls(url)
        database.upgrade()
        return database

    def upgrade(self) -> None:
        migrate(self.transaction, self.connect)

    def exists(self) -> bool:
        """Whether it has our tables. Asking creates no SQLite file."""
        return (not self.file or self.file.exists()) and self.read(revision_of) is not None

    def close(self) -> None:
        self.engine.dispose()

    @contextmanager
    def connect(self) -> Iterator[Connection]:
        """A connection for reading."""
        try:
            connection = self.engine.connect()
        except (exc.DBAPIError, exc.TimeoutError) as error:
            raise self._explained(error) from error
        try:
            with connection:
                yield connection
        except exc.DBAPIError as error:
            is_outage = isinstance(error, exc.OperationalError | exc.InterfaceError) or _is_damage(error)
            if (is_outage or error.connection_invalidated) and not _is_conflict(error):
                raise self._explained(error) from error
            raise
        except sqlite3.DatabaseError as error:
            # From a query that reads the driver's own cursor, for speed.
            raise self._explained(error) from error

    @contextmanager
    def transaction(self) -> Iterator[Connection]:
        with self.connect() as connection, connection.begin():
            if connection.dialect.name == "sqlite":
                # Take the write lock first: a reader that asks for it later fails without waiting.
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection

    @contextmanager
    def snapshot(self) -> Iterator[Connection]:
        """A connection whose queries all see the data of one moment."""
        with self.connect() as connection:
            if connection.dialect.name == "sqlite":
                connection.exec_driver_sql("BEGIN")
            elif connection.dialect.name == "postgresql":
                connection.execution_options(isolation_level="REPEATABLE READ")
            else:
                # Without snapshots, SQL Server has to make writers wait.
                level = "SNAPSHOT" if connection.scalar(_ALLOWS_SNAPSHOTS) == 1 else "SERIALIZABLE"
                connection.rollback()
                connection.execution_options(isolation_level=level)
            yield connection

    def read(self, work: Callable[Concatenate[Connection, P], T], *args: P.args, **kwargs: P.kwargs) -> T:
        return self._retrying(self.connect, lambda connection: work(connection, *args, **kwargs))

    def write(self, work: Callable[Concatenate[Connection, P], T], *args: P.args, **kwargs: P.kwargs) -> T:
        """Run `work` in one transaction, and again after a deadlock or a lost race to insert a row."""
        return self._retrying(self.transaction, lambda connection: work(connection, *args, **kwargs))

    def check_integrity(self) -> None:
        """Read all of a SQLite file. A server looks after its own files."""
        if self.file:
            with self.connect() as connection:
                verdict = connection.exec_driver_sql("PRAGMA integrity_check(1)").scalar_one()
            if verdict != "ok":
                raise self._damaged(verdict.splitlines()[-1])

    def _retrying(self, opener: Callable[[], Any], work: Callable[[Connection], T]) -> T:
        tries = count(1)
        while True:
            try:
                with opener() as connection:
                    return work(connection)
            except exc.DBAPIError as error:
                attempt = next(tries)
                if not _is_conflict(error) or attempt == CONFLICT_TRIES:
                    raise
                time.sleep(random.uniform(0, 0.02 * attempt))

    def _damaged(self, sign: str) -> DamagedDatabaseError:
        return DamagedDatabaseError(f"the database {self.name} is damaged: {sign}")

    def _explained(self, error: Exception) -> SteamstoreError:
        if _is_damage(error):
            return self._damaged(cause(error))
        return UnreachableError(f"cannot use the database {self.name}: {cause(error)}")


def _is_damage(error: Exception) -> bool:
    original = getattr(error, "orig", error)
    state = getattr(original, "sqlite_errorname", None) or getattr(original, "sqlstate", None) or ""
    # SQLite's driver has no code for text whose bytes were overwritten.
    return state.startswith(DAMAGE_STATES) or str(original).startswith("Could not decode to UTF-8")


def _is_conflict(error: exc.DBAPIError) -> bool:
    state = getattr(error.orig, "sqlstate", None) or next(iter(getattr(error.orig, "args", ())), None)
    return isinstance(error, exc.IntegrityError) or state in CONFLICT_STATES or "(1205)" in str(error.orig)
