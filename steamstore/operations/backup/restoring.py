"""Restores a backup, and resets what Redis and RavenDB derived from the data that it replaces."""

import logging
import sqlite3
import time
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any, cast

from sqlalchemy import Connection, MetaData, Table, exc, select
from sqlalchemy.schema import DropTable

from steamstore.config import Config
from steamstore.errors import DamagedDatabaseError, InputError, SteamstoreError
from steamstore.frontier.connection import Server, redis_for
from steamstore.frontier.keys import key
from steamstore.items import Kind
from steamstore.operations.backup.file import BackupReader, Manifest, reading
from steamstore.operations.up.service import sole_use
from steamstore.storage import runs
from steamstore.storage.bulk import insert_rows
from steamstore.storage.database import Database
from steamstore.storage.documents import Projection
from steamstore.storage.migrations import head, upgrade
from steamstore.storage.ravendb import MissingDatabaseError, RavenDB
from steamstore.storage.schema.declared import declared_tables
from steamstore.storage.schema.operating import data_origin
from steamstore.storage.schema.products import PRODUCTS, apps
from steamstore.storage.search_index import add_periods
from steamstore.text import cause

logger = logging.getLogger(__name__)

# These fill as soon as anything starts, and hold nothing that a user would miss.
_BOOKKEEPING = {"runs", "troubles", "data_origin", "notify_targets", "notifications", "deliveries"}
# Their keys are free text, whose case and trailing spaces SQL Server ignores. Of rows that differ only so,
# one serves for all. Every other text key is folded, a digest, or a word of our own.
_KEYED_BY_FREE_TEXT = {"release_periods": "release_text", "troubles": "name"}
# A feed's list is the only copy of its pages, and a pause that Steam asked for still applies.
_KEPT_KEYS = tuple(key(name, "").encode() for name in ("list", "budget"))


def replace_tables(connection: Connection, backup: BackupReader) -> None:
    """The rows load into the schema that they were saved from, and the usual migrations then run on them."""
    for table in (*reversed(declared_tables()), Table("alembic_version", MetaData())):
        connection.execute(DropTable(table))
    upgrade(connection, backup.manifest.revision)
    insert = _copy_rows if connection.dialect.driver == "psycopg" else insert_rows
    for saved in backup.manifest.tables:
        table = saved.declared()
        for rows in backup.batches(saved):
            if key_name := _KEYED_BY_FREE_TEXT.get(saved.name):
                _insert_distinct(connection, table, key_name, rows)
            else:
                insert(connection, table, rows)
        if connection.dialect.name == "postgresql":
            _update_sequence_and_statistics(connection, table)
    upgrade(connection, head())


def restore(config: Config, path: Path, *, force: bool = False) -> Manifest:
    """Every check is made first, and the database then changes in one transaction."""
    with reading(path) as backup, ExitStack() as stack:
        try:
            stack.enter_context(sole_use(config.data_dir))
        except InputError as error:
            raise InputError(f"nothing was restored: {error}") from None
        redis = stack.enter_context(closing(redis_for(config)))
        has_redis = bool(config.redis_url) or (config.data_dir / "redis").exists()
        if has_redis:
            redis.open()
        ravendb = stack.enter_context(closing(RavenDB(config))) if config.ravendb_url else None
        has_documents = ravendb and _has_documents(ravendb)
        if force:
            _move_aside_if_damaged(config.database_url)
        database = stack.enter_context(closing(Database.open(config.database_url)))
        try:
            with database.transaction() as connection:
                _require_unused(connection, config, database.name, force)
                replace_tables(connection, backup)
                _add_missing_periods(connection)
                # Later backups hold history that this database lacks, so it must not prune them as its own.
                connection.execute(data_origin.update().values(identity_key=None))
                runs.interrupt_all(connection, "the database was restored to a moment during this run")
                if ravendb:
                    for table in PRODUCTS.values():
                        connection.execute(table.update().values(document_is_stale=True))
                # Before the commit: an empty Redis is always safe, but a stale one would skip work.
                if has_redis:
                    _forget_work(redis)
        except (exc.DBAPIError, database.engine.dialect.loaded_dbapi.Error) as error:
            raise SteamstoreError(f"nothing was restored, as the database refused: {cause(error)}") from error
        if ravendb:
            _rebuild_documents(database, ravendb, delete_first=bool(has_documents))
        return backup.manifest


def _insert_distinct(connection: Connection, table: Table, key_name: str, rows: list[list[Any]]) -> None:
    column, place = table.c[key_name], table.c.keys().index(key_name)
    for row in rows:
        if not connection.execute(select(column).where(column == row[place])).first():
            insert_rows(connection, table, [row])


def _add_missing_periods(connection: Connection) -> None:
    """A backup from SQL Server has one row for spellings that other databases tell apart."""
    vague = select(apps.c.release_text).where(apps.c.release_date.is_(None), apps.c.release_text.is_not(None))
    add_periods(connection, connection.scalars(vague.distinct()).all())


def _copy_rows(connection: Connection, table: Table, rows: list[list[Any]]) -> None:
    """PostgreSQL's COPY is many times faster than its INSERT."""
    quote = connection.dialect.identifier_preparer.quote
    statement = f"COPY {quote(table.name)} ({', '.join(map(quote, table.c.keys()))}) FROM STDIN"
    with connection.connection.cursor() as cursor, cursor.copy(statement) as copy:  # type: ignore[attr-defined]
        for row in rows:
            copy.write_row(row)


def _update_sequence_and_statistics(connection: Connection, table: Table) -> None:
    """Loading explicit ids leaves PostgreSQL's sequence behind, and its planner's statistics empty."""
    if (column := table.autoincrement_column) is not None:
        sequence = f"pg_get_serial_sequence('{table.name}', '{column.name}')"
        connection.exec_driver_sql(f"SELECT setval({sequence}, max({column.name})) FROM {table.name}")
    connection.exec_driver_sql(f'ANALYZE "{table.name}"')


def _move_aside_if_damaged(url: str) -> None:
    """A damaged SQLite file cannot be emptied."""
    try:
        with closing(Database(url)) as database:
            if database.file and database.file.exists():
                database.check_integrity()
    except DamagedDatabaseError:
        _require_closed(str(database.file))
        aside = f"{database.file}.damaged-{time.time_ns()}"
        for ending in ("", "-wal", "-shm"):
            if (file := Path(f"{database.file}{ending}")).exists():
                file.rename(aside + ending)
        logger.warning("The damaged database is kept as %s", aside)


def _require_closed(file: str) -> None:
    """A process that has the file open would go on writing to it once it has been moved."""
    try:
        with closing(sqlite3.connect(file, timeout=0)) as connection:
            connection.executescript("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE")
    except sqlite3.DatabaseError as error:
        if error.sqlite_errorname.startswith("SQLITE_BUSY"):
            raise InputError(f"{file} is in use: stop `serve`, `up` and every crawl first") from None


def _require_unused(connection: Connection, config: Config, name: str, force: bool) -> None:
    if live := runs.live_runs(connection, config):
        raise InputError(f"`{live[0].command}` is running on {live[0].host}: stop every crawl and `up` first")
    for table in () if force else declared_tables():
        if table.name not in _BOOKKEEPING and connection.execute(select(table).limit(1)).first():
            raise InputError(f"the database {name} has data: add --force to replace all of it")


def _forget_work(redis: Server) -> None:
    cursor = None
    while cursor != 0:
        cursor, names = redis.scan(cursor or 0, key("*"), count=1000)
        if names := [name for name in cast(list[bytes], names) if not name.startswith(_KEPT_KEYS)]:
            redis.unlink(*names)


def _has_documents(ravendb: RavenDB) -> bool:
    try:
        return ravendb.count() > 0
    except MissingDatabaseError:
        return False


def _rebuild_documents(database: Database, ravendb: RavenDB, *, delete_first: bool) -> None:
    projection = Projection(database, ravendb)
    try:
        for kind in Kind if delete_first else ():
            ravendb.delete_starting_with(f"{kind}s/")
        projection.prepare()
        while projection.write_some():
            pass
    except SteamstoreError as error:
        raise SteamstoreError(
            f"the database is restored, but not the documents ({error}): "
            "delete RavenDB's database and run `steamstore sync`"
        ) from error
