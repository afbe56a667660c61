"""What earlier releases stored opens whole. README.md says how the frozen data was made."""

import json
import tarfile
import threading
from contextlib import closing
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
import redis
from sqlalchemy import MetaData, select

from steamstore.storage import migrations
from steamstore.storage.database import Database
from tests.support.contents import assert_same
from tests.support.crawl_fixtures import sqlite_only

# A migration may compute these afresh. 0013 clears the cursor of a route that is no longer used.
DERIVED_COLUMNS = {"document_is_stale", "revision", "search_title", "next_cursor"}
FILLED_IN_0003 = {"apps", "bundles", "subs", "prices", "watches", "jobs"}
FILLED = {
    "0003": FILLED_IN_0003,
    "0010": FILLED_IN_0003 | {"follows", "review_months", "review_texts", "field_history"},
}
EXPORTS = {"products.jsonl": ("--country", "US"), "history.jsonl": ("--history",)}


class Release:
    """One release's files, unpacked. `tables` and `rows` are read without today's schema."""

    def __init__(self, revision, folder):
        self.revision, self.folder = revision, folder
        with tarfile.open(Path(__file__).with_name(f"schema-{revision}.tar.xz")) as packed:
            packed.extractall(folder, filter="data")
        self.url = f"sqlite:///{folder / 'steamstore.db'}"
        with closing(Database(self.url)) as database, database.connect() as connection:
            assert migrations.revision_of(connection) == revision
            self.tables = reflected(connection)
            self.rows = {each.name: connection.execute(select(each)).mappings().all() for each in self.tables}
        assert not [name for name in FILLED[revision] if not self.rows[name]]

    def read(self, name):
        return (self.folder / name).read_text(encoding="utf-8")

    def copy_to(self, url):
        """Gives another kind of database the release's tables and rows."""
        with closing(Database(url)) as database, database.transaction() as connection:
            migrations.upgrade(connection, self.revision)
            for table in self.tables:
                if self.rows[table.name]:
                    connection.execute(table.insert(), self.rows[table.name])


def reflected(connection):
    metadata = MetaData()
    metadata.reflect(connection, only=lambda name, _: name != "alembic_version")
    return metadata.sorted_tables


@pytest.fixture(params=FILLED)
def release(request, tmp_path):
    return Release(request.param, tmp_path / "release")


@pytest.fixture
def run(steamstore, release, redis_url):
    steamstore.env.update(DATA_DIR=release.folder, REDIS_URL=redis_url, COUNTRIES="US,JP", RATE=0)
    steamstore.env.update(TODAY="2026-03-22")
    return partial(steamstore, check=True)


def as_of_release(value, old):
    """The value without the fields that have been added since `old` was written."""
    if isinstance(value, dict) and isinstance(old, dict):
        return {name: as_of_release(value[name], old[name]) for name in old.keys() & value.keys()}
    if isinstance(value, list) and isinstance(old, list) and len(value) == len(old):
        return list(map(as_of_release, value, old))
    return value


def exported_and_frozen(run, release, name, url):
    exported = run("export", "--format", "jsonl", *EXPORTS[name], DATABASE_URL=url).stdout
    found, frozen = (list(map(json.loads, text.splitlines())) for text in (exported, release.read(name)))
    assert len(frozen) >= 6
    return as_of_release(found, frozen), frozen


def assert_exports_the_same(run, release, url):
    for name in EXPORTS:
        found, frozen = exported_and_frozen(run, release, name, url)
        assert found == frozen


def assert_rebuilt_the_history(run, release, url):
    found, frozen = exported_and_frozen(run, release, "history.jsonl", url)
    # A sale's end now carries over from another country, where the release left it unknown.
    ends = {(each["kind"], each["product_id"], each["sale_ends_at"]) for each in frozen}
    for price, old in zip(found, frozen, strict=True):
        assert (price["kind"], price["product_id"], price["sale_ends_at"]) in ends
        assert price == old | {"sale_ends_at": old["sale_ends_at"] or price["sale_ends_at"]}


def comparable(rows, table):
    names = [each.name for each in table.c if each.name not in DERIVED_COLUMNS]
    return sorted(({name: row[name] for name in names} for row in rows), key=repr)


def assert_keeps_the_rows(release, url, tables):
    with closing(Database.open(url)) as database, database.connect() as connection:
        found = {each.name: comparable(connection.execute(select(each)).mappings(), each) for each in tables}
    if history := found.get("field_history"):
        # The upgrade begins these histories, with rows that are no changes.
        found["field_history"] = [
            row for row in history if row["change"] or row["field"] not in ("type", "genres", "features")
        ]
    assert_same(found, {each.name: comparable(release.rows[each.name], each) for each in tables})


def test_a_database_keeps_every_row_and_exports_the_same(release, run, database_url):
    if database_url.startswith("sqlite"):
        database_url = release.url
    else:
        release.copy_to(database_url)
    assert_keeps_the_rows(release, database_url, release.tables)
    assert_exports_the_same(run, release, database_url)


@pytest.mark.parametrize("release", ["0010"], indirect=True)
def test_a_backup_restores_every_row(release, run, database_url):
    run("restore", release.folder / "backup.zip", DATABASE_URL=database_url)
    assert_keeps_the_rows(release, database_url, release.tables)
    assert_exports_the_same(run, release, database_url)


@sqlite_only
def test_an_archive_rebuilds_the_history_and_the_review_texts(release, run, database_url):
    run("reparse", DATABASE_URL=database_url)
    assert_rebuilt_the_history(run, release, database_url)
    demand = [each for each in release.tables if each.name in {"review_months", "review_texts"}]
    assert_keeps_the_rows(release, database_url, demand)


@sqlite_only
def test_a_feed_list_gains_no_repeat_and_rebuilds_the_history(release, run, database_url, redis_url):
    handler = partial(SimpleHTTPRequestHandler, directory=release.folder / "archive")
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as index, redis.from_url(redis_url) as server:
        for key, stored in json.loads(release.read("feed.json")).items():
            add = {"list": server.rpush, "set": server.sadd}[stored["type"]]
            add(key, *(value.encode("latin-1") for value in stored["values"]))
        pushed = server.llen("pages")
        threading.Thread(target=index.serve_forever, args=(0.01,), daemon=True).start()
        address = f"http://127.0.0.1:{index.server_port}/"
        run("crawl", "feed", "-a", f"index={address}", "-a", "list=pages", DATABASE_URL=database_url)
        index.shutdown()
        assert server.llen("pages") == pushed > 0
        run("reparse", "--list", "pages", DATABASE_URL=database_url)
        assert server.exists("pages", "pages:aside") == 0
    assert_rebuilt_the_history(run, release, database_url)


@pytest.mark.services
def test_documents_open_and_lose_nothing_when_rewritten(release, run, ravendb, ravendb_settings):
    frozen = json.loads(release.read("documents.json"))
    ravendb.create_database()
    for key, document in frozen.items():
        body = {name: value for name, value in document.items() if name != "@metadata"}
        ravendb.put(document["@metadata"], {key: body}, {})
    versions = ravendb.versions(list(frozen))

    run("sync", **ravendb_settings)
    assert not versions.items() & ravendb.versions(list(frozen)).items()
    found = ravendb.load(list(frozen))
    for document in found.values():
        document["@metadata"] = document["@metadata"]["@collection"]
    for document in frozen.values():
        for name in DERIVED_COLUMNS:
            document.pop(name, None)
    assert as_of_release(found, frozen) == frozen
    assert ravendb.count() == len(frozen) >= 6
