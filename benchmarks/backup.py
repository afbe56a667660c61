"""The large catalogue, moved by backup from SQLite to PostgreSQL and back, with every table compared."""

import tempfile
from contextlib import closing
from datetime import datetime
from pathlib import Path

from sqlalchemy import select

from benchmarks.harness import STEAMSTORE, clean_environment, measure, show, size
from benchmarks.large_catalogue import build
from steamstore.storage.database import Database
from steamstore.storage.schema.declared import declared_tables
from tests.support.postgres import PostgresServer

PRODUCTS = size(260_000, tiny=200)


def fingerprints(url):
    """For each table, a sum over its rows that their order does not change."""
    with closing(Database(url)) as database, database.connect() as connection:
        streaming = connection.execution_options(yield_per=1000)
        return {
            table.name: sum(hash(repr(tuple(row))) for row in streaming.execute(select(table)))
            for table in declared_tables()
        }


def main():
    with tempfile.TemporaryDirectory() as name, PostgresServer() as postgres:
        folder, file, results = Path(name), Path(name, "backup.zip"), []
        first, last = f"sqlite:///{folder}/first.db", f"sqlite:///{folder}/last.db"
        with closing(Database.open(first)) as database:
            build(database, PRODUCTS, datetime(2026, 3, 2, 12))
        steps = (("backup", first), ("restore", postgres.url), ("backup", postgres.url), ("restore", last))
        for command, url in steps:
            used = measure([*STEAMSTORE, command, file], clean_environment(DATA_DIR=folder, DATABASE_URL=url))
            place = "SQLite" if url.startswith("sqlite") else "PostgreSQL"
            results.append((f"`{command}`, {place}", used.cpu, used.seconds, used.megabytes))
        assert fingerprints(first) == fingerprints(postgres.url) == fingerprints(last)
        before, after = (each.stat().st_size / 2**20 for each in (database.file, file))
    title = f"Backup of {PRODUCTS:,} products: {before:,.0f} MB in a file of {after:,.0f} MB"
    show(title, ("Step", "CPU s", "Wall s", "Peak MB"), results)
