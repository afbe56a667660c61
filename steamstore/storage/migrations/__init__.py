"""Applies the Alembic migrations in versions/, whose files are named NNNN_what.py after their revision."""

import logging
import random
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from importlib.resources import files
from importlib.resources.abc import Traversable
from pathlib import Path
from typing import TYPE_CHECKING

from sqlalchemy import Column, Connection, MetaData, String, Table, exc, inspect, select

from steamstore.errors import SteamstoreError, UnreachableError
from steamstore.storage.schema.columns import metadata
from steamstore.storage.schema.declared import declared_tables
from steamstore.text import cause

if TYPE_CHECKING:
    from alembic.config import Config

Opener = Callable[[], AbstractContextManager[Connection]]

RACE_TRIES = 5
# Alembic keeps the running migration in module globals.
_alembic_lock = threading.RLock()
_version = Table("alembic_version", MetaData(), Column("version_num", String(32), primary_key=True))


def _versions() -> list[Traversable]:
    return [file for file in (files(__name__) / "versions").iterdir() if file.name[:4].isdigit()]


def head() -> str:
    return max(file.name[:4] for file in _versions())


def revision_of(connection: Connection) -> str | None:
    if not inspect(connection).has_table(_version.name):
        return None
    return connection.scalar(select(_version))


@contextmanager
def alembic_config(url: str | None = None) -> Iterator["Config"]:
    """Alembic reads only real folders, and the package may be a zipped egg."""
    from alembic.config import Config

    with tempfile.TemporaryDirectory() as name, _alembic_lock:
        folder = Path(name)
        (folder / "versions").mkdir()
        (folder / "env.py").write_bytes((files(__name__) / "env.py").read_bytes())
        for file in _versions():
            (folder / "versions" / file.name).write_bytes(file.read_bytes())
        config = Config(attributes={"url": url})
        config.set_main_option("script_location", name.replace("%", "%%"))
        yield config


def migrate(transaction: Opener, connect: Opener) -> None:
    """Upgrade to the newest revision.

    Schema changes are transactional on all three databases, so of workers that start together one wins,
    and the others fail, roll back, and find the work done.
    """
    for tries_left in reversed(range(RACE_TRIES)):
        try:
            with connect() as connection:
                found = revision_of(connection)
            if found == head():
                return
            if found and found > head():
                raise SteamstoreError(
                    f"the database (revision {found}) is newer than this steamstore: upgrade it"
                )
            _upgrade(transaction)
            return
        except (exc.DBAPIError, _LostRaceError) as error:
            if not tries_left:
                raise UnreachableError(f"cannot create or upgrade the tables: {cause(error)}") from error
            time.sleep(random.uniform(0.05, 0.3))


class _LostRaceError(Exception):
    """Another worker moved the revision while this one was applying it."""


def _upgrade(transaction: Opener) -> None:
    with _alembic_lock, transaction() as connection:
        # On SQLite, the workers that waited for this transaction find the work done.
        if connection.dialect.name == "sqlite" and not inspect(connection).get_table_names():
            _create_declared(connection)
        elif revision_of(connection) != head():
            upgrade(connection, head())


def _create_declared(connection: Connection) -> None:
    """What the migrations would make of an empty file, without Alembic. A test holds the two equal."""
    metadata.create_all(connection, declared_tables(), checkfirst=False)
    _version.create(connection)
    connection.execute(_version.insert().values(version_num=head()))


def upgrade(connection: Connection, revision: str) -> None:
    """Apply the migrations up to `revision`, inside the connection's transaction."""
    # Imported only when there is work to do: it is a fifth of a worker's start-up.
    logging.getLogger("alembic").setLevel(logging.WARNING)
    from alembic import command, util

    with alembic_config() as config:
        config.attributes["connection"] = connection
        try:
            command.upgrade(config, revision)
        except util.CommandError as error:
            raise _LostRaceError(str(error)) from error
