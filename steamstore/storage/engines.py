"""The SQLAlchemy engine for each kind of database."""

import time
from importlib import import_module
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Engine, create_engine, event, exc, make_url

from steamstore.errors import InputError
from steamstore.text import cause

CONNECT_SECONDS = 5
SQLITE_LOCK_SECONDS = 30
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
        connection.execute("PRAGMA cache_size = -16384")
        # A statement of many rows keeps a journal of its own, and each checkpoint rewrites the same pages.
        connection.execute("PRAGMA temp_store = MEMORY")
        connection.execute("PRAGMA wal_autocheckpoint = 8000")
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
