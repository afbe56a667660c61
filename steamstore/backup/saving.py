"""Writes every table, as it stood at one moment, while crawls go on."""

from datetime import datetime
from pathlib import Path

from sqlalchemy import select

from steamstore import __version__
from steamstore.backup.file import writing
from steamstore.backup.manifest import FORMAT, Manifest, SavedTable
from steamstore.errors import InputError
from steamstore.storage.database import Database
from steamstore.storage.migrations import head
from steamstore.storage.schema.declared import declared_tables

ROWS_A_LINE = 500


def back_up(database: Database, path: Path, now: datetime) -> Manifest:
    if database.file and path.exists() and path.samefile(database.file):
        raise InputError(f"{path} is the database itself: name another file")
    tables = []
    with writing(path) as backup, database.snapshot() as connection:
        for table in declared_tables():
            # In key order, in which the rows also load fastest.
            query = select(table).order_by(*table.primary_key).execution_options(yield_per=ROWS_A_LINE)
            with connection.execute(query) as rows:
                tables.append(SavedTable.of(table, backup.add_table(table.name, rows.partitions())))
        manifest = Manifest(
            format=FORMAT, steamstore=__version__, revision=head(), made_at=now, tables=tables
        )
        backup.add_manifest(manifest)
    return manifest
