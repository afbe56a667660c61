import pkgutil
import subprocess
import sys
from importlib import import_module

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from steamstore.errors import SteamstoreError
from steamstore.storage import schema
from steamstore.storage.database import Database
from steamstore.storage.migrations import head, revision_of
from steamstore.storage.schema.columns import metadata


def test_migrations_build_exactly_the_declared_schema(tmp_path):
    for module in pkgutil.iter_modules(schema.__path__):
        import_module(f"{schema.__name__}.{module.name}")
    with Database.open(f"sqlite:///{tmp_path}/fresh.db").connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []


def test_workers_that_start_together_all_get_the_schema(database_url):
    # Each waits with its imports done, so that all reach the empty database at once.
    code = (
        "import sys, alembic.command; from steamstore.storage.database import Database;"
        "print(flush=True); input(); Database.open(sys.argv[1])"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    workers = [subprocess.Popen([sys.executable, "-c", code, database_url], **pipes) for _ in range(4)]
    for worker in workers:
        worker.stdout.readline()
    for worker in workers:
        worker.stdin.write(b"\n")
        worker.stdin.flush()
    assert [(worker.communicate()[1], worker.returncode) for worker in workers] == [(b"", 0)] * 4
    database = Database(database_url)
    assert database.read(revision_of) == head()
    database.close()


def test_a_database_from_a_newer_release_is_refused(tmp_path):
    url = f"sqlite:///{tmp_path}/newer.db"
    with Database.open(url).transaction() as connection:
        connection.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(SteamstoreError, match="newer than this steamstore"):
        Database.open(url)
