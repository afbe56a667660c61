import pkgutil
import subprocess
import sys
from importlib import import_module

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.operations import Operations

from steamstore.errors import SteamstoreError
from steamstore.storage import schema
from steamstore.storage.database import Database
from steamstore.storage.field_history import timeline
from steamstore.storage.migrations import head, revision_of
from steamstore.storage.schema.columns import metadata
from steamstore.storage.schema.history import current_prices, prices
from steamstore.storage.schema.products import app_details, apps
from tests.support.findings import app, at, offer, product, rows, scanned, store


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


def test_placeholders_and_sale_ends_a_year_late_are_cleared(database):
    def page(app_id, notice, ends):
        sale = [offer(app_id + 1, 500, 1000, sale_ends_at=ends)]
        return product(
            app_id, offers=sale, drm_notice=notice, account_notice=notice, anti_cheat_notice=notice
        )

    for day, notices in enumerate([(None, "N/A"), ("None.; 5 machines", "Padlock")]):
        pages = map(page, (10, 20), notices, (at(362), at(40)))
        store(database, *(scanned(each, at(day)) for each in pages))
    correct = import_module("steamstore.storage.migrations.versions.0012_review_languages")
    with database.transaction() as connection, Operations.context(MigrationContext.configure(connection)):
        connection.execute(apps.update().values(document_is_stale=False))
        correct.clear_late_sale_ends()
        correct.clear_placeholders()
    assert rows(database, apps, "drm_notice", "document_is_stale") == [(None, True), ("Padlock", False)]
    assert rows(database, app_details, "account_notice", "anti_cheat_notice") == [
        (None, None),
        ("Padlock",) * 2,
    ]
    for table in (prices, current_prices):
        assert rows(database, table, "sale_ends_at", kind="app") == [None, at(40)]
    store(database, scanned(page(10, None, None), at(2)))
    assert database.read(timeline, app(10)) == []
    assert [(each.before, each.after) for each in database.read(timeline, app(20))] == [(None, "Padlock")]
