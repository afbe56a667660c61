"""Promise 2: what the released commit stored opens whole. That commit writes it here, from its sandbox."""

import json
import subprocess
import sys
import threading
from contextlib import closing
from datetime import timedelta
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
import redis
from sqlalchemy import column, select, table

from steamstore.storage.database import Database
from tests.support.contents import assert_same
from tests.support.crawl_fixtures import DAY, sqlite_only
from tests.support.network import free_port
from tests.support.processes import Process
from tests.support.waiting import wait_until

# A migration may compute these afresh.
DERIVED_COLUMNS = {"document_is_stale", "revision", "search_title"}
LIST_TABLES = """
import json, pkgutil, importlib
from steamstore.storage import schema
for module in pkgutil.iter_modules(schema.__path__):
    importlib.import_module(f"{schema.__name__}.{module.name}")
print(json.dumps({name: each.c.keys() for name, each in schema.columns.metadata.tables.items()}))
"""


@pytest.fixture
def old(steamstore, released, database_url, redis_url, tmp_path):
    """Runs the released command, on what it has crawled and archived on two days."""

    def run(*arguments, **options):
        return steamstore(*arguments, cwd=released, check=True, **options).stdout

    url = f"http://127.0.0.1:{(port := free_port())}"
    steamstore.env.update(DATABASE_URL=database_url, REDIS_URL=redis_url, STORE_URL=url, API_URL=url)
    steamstore.env.update(COUNTRIES="US,JP", ARCHIVE=True, RATE=0, RETRY_SECONDS=0)
    for day in (DAY, DAY + timedelta(days=20)):
        steamstore.env["TODAY"] = day
        options = ["--apps", "30", "--port", str(port), "--today", str(day)]
        command = [sys.executable, "-m", "steamstore.sandbox", *options]
        sandbox = Process(command, tmp_path / f"{day}.log", cwd=released)
        try:
            wait_until(lambda sandbox=sandbox: url in sandbox.output())
            run("run")
        finally:
            sandbox.end()
    return run


@pytest.fixture
def new(steamstore):
    return lambda *arguments, **options: steamstore(*arguments, check=True, **options).stdout


def exported(run, *arguments, **options):
    lines = run("export", "--format", "jsonl", *arguments, **options).splitlines()
    assert len(lines) >= 20
    return list(map(json.loads, lines))


def as_of_release(value, old):
    """The value without the fields that have been added since `old` was written."""
    if isinstance(value, dict) and isinstance(old, dict):
        return {name: as_of_release(value[name], old[name]) for name in old.keys() & value.keys()}
    if isinstance(value, list) and isinstance(old, list) and len(value) == len(old):
        return list(map(as_of_release, value, old))
    return value


def stored_rows(database, tables):
    found = {}
    with closing(database), database.connect() as connection:
        for name, names in tables.items():
            columns = [column(each) for each in names if each not in DERIVED_COLUMNS]
            found[name] = sorted(
                map(dict, connection.execute(select(table(name, *columns))).mappings()), key=repr
            )
    return found


@pytest.mark.slow
def test_a_database_keeps_every_row_and_exports_the_same(old, new, steamstore, released, database_url):
    old("watch", "add", "10", "--below", "500")
    old("jobs", "add", "/app/20/", "--depth", "0")
    tables = json.loads(subprocess.check_output([sys.executable, "-c", LIST_TABLES], cwd=released))
    before = stored_rows(Database(database_url), tables)
    assert all(before[name] for name in ("apps", "bundles", "subs", "prices", "watches", "jobs"))
    exports = [("--country", "US"), ("--history",)]
    records = [exported(old, *arguments) for arguments in exports]

    assert_same(stored_rows(Database.open(database_url), tables), before)
    assert as_of_release([exported(new, *arguments) for arguments in exports], records) == records


@pytest.mark.slow
@sqlite_only
def test_an_archive_and_a_feed_list_rebuild_the_history(old, new, redis_url, tmp_path):
    history = exported(old, "--history")
    from_archive, from_list = ({"DATABASE_URL": f"sqlite:///{tmp_path / name}"} for name in ("a.db", "l.db"))
    new("reparse", **from_archive)
    assert as_of_release(exported(new, "--history", **from_archive), history) == history

    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path / "archive")
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as index, redis.from_url(redis_url) as server:
        threading.Thread(target=index.serve_forever, args=(0.01,), daemon=True).start()
        collect = ("crawl", "feed", "-a", f"index=http://127.0.0.1:{index.server_port}/", "-a", "list=pages")
        old(*collect, DATA_DIR=tmp_path / "collector")
        pushed = server.llen("pages")
        new(*collect, DATA_DIR=tmp_path / "collector")
        index.shutdown()
        assert server.llen("pages") == pushed > 0
        new("reparse", "--list", "pages", **from_list)
        assert server.exists("pages", "pages:aside") == 0
    assert as_of_release(exported(new, "--history", **from_list), history) == history


@pytest.mark.services
@sqlite_only
def test_documents_open_and_lose_nothing_when_rewritten(old, new, steamstore, ravendb, ravendb_settings):
    def documents():
        found = ravendb.load(ids)
        return {key: {**found[key], "@metadata": found[key]["@metadata"]["@collection"]} for key in ids}

    steamstore.env.update(ravendb_settings)
    ids = [f"apps/{record['id']}" for record in exported(old) if record["status"] == "ok"]
    old("sync")
    before, count = documents(), ravendb.count()
    new("sync")
    after = documents()
    for document in (*before.values(), *after.values()):
        for name in DERIVED_COLUMNS:
            document.pop(name, None)
    assert as_of_release(after, before) == before
    assert ravendb.count() == count
