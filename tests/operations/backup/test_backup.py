import json
import sqlite3
from contextlib import closing
from dataclasses import replace
from datetime import date
from pathlib import Path
from zipfile import ZipFile

import pytest
from hypothesis import given
from hypothesis import strategies as st
from sqlalchemy import Connection, Engine, MetaData, event

from steamstore.catalogue.search import Filters
from steamstore.config import Config
from steamstore.errors import DamagedDatabaseError, InputError, SteamstoreError, UnreachableError
from steamstore.frontier.connection import Server
from steamstore.operations.backup import file as saving
from steamstore.operations.backup import restoring as loading
from steamstore.operations.backup.file import BackupWriter, back_up, reading, writing
from steamstore.operations.backup.restoring import restore
from steamstore.operations.runs.recording import recorded_run
from steamstore.operations.up.service import sole_use
from steamstore.storage import runs
from steamstore.storage.database import Database
from steamstore.storage.documents import Projection
from steamstore.storage.migrations import head, upgrade
from steamstore.storage.schema import watching
from steamstore.storage.schema.browsing import release_periods
from steamstore.storage.schema.declared import declared_tables
from steamstore.storage.schema.operating import data_origin, troubles
from steamstore.storage.schema.products import apps
from steamstore.storage.search_index import add_periods
from steamstore.watching import follows
from steamstore.watching.troubles import Trouble, report_trouble
from tests.support.crawl_fixtures import sqlite_only
from tests.support.databases import open_migrated
from tests.support.findings import at, product, rows, scanned, store

# A sandbox crawl at schema revision 0003. Never make it anew: every later release must restore it.
OLD_BACKUP = Path(__file__).with_name("format-1.zip")
AWKWARD_TITLE = "パズル 🎮 \\N \\ \"quoted\", 'it's'"


def everything(database):
    return {table.name: sorted(rows(database, table), key=repr) for table in declared_tables()}


def config_of(database_url, **settings):
    return replace(Config.load(), database_url=database_url, **settings)


@pytest.fixture
def source(tmp_path):
    with closing(open_migrated(f"sqlite:///{tmp_path}/source.db")) as database:
        store(database, scanned(product(10, title=AWKWARD_TITLE, tags=["Co-op"])), scanned(product(20)))
        store(database, scanned(product(10, 499, 999, title=AWKWARD_TITLE), at(1)), now=at(1))
        yield database


@pytest.fixture
def file(source, tmp_path):
    back_up(source, tmp_path / "backup.zip", at(2))
    return tmp_path / "backup.zip"


@pytest.fixture
def other_data(database):
    store(database, scanned(product(70)))
    return everything(database)


def test_a_backup_moves_to_any_database_and_back_with_every_table_equal(source, database_url, tmp_path):
    with recorded_run(config_of(f"sqlite:///{source.file}"), "run"):
        pass
    # A restore leaves the identity behind.
    source.write(lambda connection: connection.execute(data_origin.update().values(identity_key=None)))
    source.write(follows.add_follow, Config.load(), "Co-op", Filters(tags=("Co-op",)))
    back_up(source, tmp_path / "there.zip", at())
    restore(config_of(database_url), tmp_path / "there.zip")
    with closing(Database.open(database_url)) as there:
        back_up(there, tmp_path / "back.zip", at())
        assert everything(there) == everything(source)
        assert there.write(runs.begin_run, Config.load(), "run", "host") == 2
        assert there.write(follows.add_follow, Config.load(), "Title", Filters(text="game")).matches == 1
        assert rows(there, watching.follows, "id") == [1, 2]
    restore(config_of(f"sqlite:///{tmp_path}/back.db"), tmp_path / "back.zip")
    with closing(Database(f"sqlite:///{tmp_path}/back.db")) as back:
        assert everything(back) == everything(source)
        assert rows(back, apps, "title") == [AWKWARD_TITLE, "Game 20"]


def test_what_a_crawl_commits_meanwhile_is_wholly_left_out(database, other_data, tmp_path, monkeypatch):
    add_table = BackupWriter.add_table

    def add_and_crawl(writer, name, batches):
        count = add_table(writer, name, batches)
        if name == "apps":
            store(database, scanned(product(80)))
        return count

    monkeypatch.setattr(BackupWriter, "add_table", add_and_crawl)
    manifest = back_up(database, tmp_path / "backup.zip", at())
    assert rows(database, apps, "id") == [70, 80]
    assert {each.name: each.rows for each in manifest.tables} == {
        name: len(found) for name, found in other_data.items()
    }


def test_a_failed_backup_leaves_the_earlier_one(source, file, monkeypatch):
    before = file.read_bytes()
    monkeypatch.setattr(BackupWriter, "add_manifest", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        back_up(source, file, at())
    assert (file.read_bytes(), list(file.parent.glob(".*partial"))) == (before, [])


def damage(database):
    """Zero the page of an index, which reading the tables would never notice."""
    database.close()
    with closing(sqlite3.connect(database.file)) as connection:
        [(page,)] = connection.execute("SELECT rootpage FROM sqlite_master WHERE name = 'ix_runs_outcome'")
        [(size,)] = connection.execute("PRAGMA page_size")
    with database.file.open("r+b") as opened:
        opened.seek((page - 1) * size)
        opened.write(bytes(size))


def test_a_damaged_database_does_not_replace_a_sound_backup(source, file):
    before = file.read_bytes()
    damage(source)
    with pytest.raises(DamagedDatabaseError):
        back_up(source, file, at())
    assert file.read_bytes() == before


def test_a_backup_that_would_not_restore_never_appears(source, tmp_path, monkeypatch):
    add_table = BackupWriter.add_table
    monkeypatch.setattr(BackupWriter, "add_table", lambda to, name, rows: add_table(to, name, 2 * list(rows)))
    with pytest.raises(SteamstoreError, match=r"trial restore failed: .*UNIQUE"):
        back_up(source, tmp_path / "new/backup.zip", at())
    assert list((tmp_path / "new").iterdir()) == []


def test_nothing_is_restored_under_up_nor_a_damaged_file_moved_under_a_server(source, file):
    config = config_of(f"sqlite:///{source.file}")
    with sole_use(config.data_dir), pytest.raises(InputError, match="`steamstore up` is already running"):
        restore(config, file, force=True)
    damage(source)
    assert rows(source, apps, "id") == [10, 20]
    with pytest.raises(InputError, match="is in use"):
        restore(config, file, force=True)
    assert list(file.parent.glob("*.damaged-*")) == []
    source.close()
    restore(config, file, force=True)
    source.check_integrity()


@pytest.mark.parametrize(("collation", "other"), [("NOCASE", str.upper), ("RTRIM", "{} ".format)])
def test_keys_that_a_server_takes_for_one_restore_there_and_back(source, tmp_path, collation, other):
    def collate(connection, cursor, statement, parameters, *_):
        if "TABLE release_periods" in statement or "TABLE troubles" in statement:
            statement = statement.replace("VARCHAR(200)", f"VARCHAR(200) COLLATE {collation}")
        return statement, parameters

    texts = ["Spring 2027", other("Spring 2027")]
    for app_id, text in zip((10, 20), texts, strict=True):
        source.write(
            Connection.execute,
            apps.update().filter_by(id=app_id).values(release_text=text, release_date=None),
        )
        source.write(add_periods, [text])
        source.write(report_trouble, Trouble(f"block/{text}", "Refused", "Wait."), at())
    back_up(source, tmp_path / "there.zip", at())
    event.listen(Engine, "before_cursor_execute", collate, retval=True)
    try:
        restore(config_of(f"sqlite:///{tmp_path}/there.db"), tmp_path / "there.zip")
    finally:
        event.remove(Engine, "before_cursor_execute", collate)
    with closing(Database(f"sqlite:///{tmp_path}/there.db")) as there:
        assert (len(rows(there, release_periods)), len(rows(there, troubles))) == (1, 1)
        back_up(there, tmp_path / "back.zip", at())
    restore(config_of(f"sqlite:///{tmp_path}/back.db"), tmp_path / "back.zip")
    with closing(Database(f"sqlite:///{tmp_path}/back.db")) as back:
        assert rows(back, release_periods, "release_text") == sorted(texts)


def test_dropping_a_table_rewrites_few_pages_and_the_log_shrinks(source):
    def run(statement):
        source.write(Connection.exec_driver_sql, statement)
        return Path(f"{source.file}-wal").stat().st_size / 2**20

    assert run("CREATE TABLE scratch AS SELECT zeroblob(70000000)") > 66
    assert run("CREATE TABLE small (id)") <= 64
    source.read(Connection.exec_driver_sql, "PRAGMA wal_checkpoint(TRUNCATE)").close()
    assert run("DROP TABLE scratch") < 1


def test_an_old_sqlite_is_refused_in_one_line(monkeypatch, tmp_path):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    with pytest.raises(InputError, match=r"^SQLite 3\.35 or later is needed, and this Python has [\d.]+$"):
        Database(f"sqlite:///{tmp_path}/new.db")


def test_neither_the_database_nor_a_folder_is_overwritten(source, tmp_path):
    for path in (source.file, tmp_path):
        with pytest.raises(InputError, match=r"name a(nother)? file"):
            back_up(source, path, at())


@sqlite_only
@given(st.data())
def test_a_cut_or_altered_file_is_refused(file, database_url, tmp_path, data):
    sound = file.read_bytes()
    place = data.draw(st.integers(0, len(sound) - 1) | st.integers(len(sound) - 100, len(sound) - 1))
    flipped = sound[:place] + bytes([sound[place] ^ 1]) + sound[place + 1 :]
    (tmp_path / "bad.zip").write_bytes(data.draw(st.sampled_from([sound[:place], flipped, sound + b"\n"])))
    with pytest.raises(InputError, match="checksum is wrong"):
        restore(config_of(database_url), tmp_path / "bad.zip", force=True)
    assert not (tmp_path / "steamstore.db").exists()


def rewrite(file, change=lambda batches: batches, **facts):
    """A backup with other contents, and a checksum that is right for them."""
    with reading(file) as old, writing(file.with_name("changed.zip")) as new:
        for table in old.manifest.tables:
            batches = list(old.batches(table))
            new.add_table(table.name, change(batches) if table.name == "prices" else batches)
        new.add_manifest(old.manifest.model_copy(update=facts))
    return file.with_name("changed.zip")


def test_a_restore_that_is_refused_or_fails_changes_nothing(
    file, database, database_url, other_data, closed_url
):
    config = config_of(database_url)
    with pytest.raises(InputError, match="has data: add --force"):
        restore(config, file)
    with pytest.raises(InputError, match="newer steamstore"):
        restore(config, rewrite(file, revision="9999"), force=True)
    with pytest.raises(InputError, match="prices has 0 rows of 3"):
        restore(config, rewrite(file, lambda batches: []), force=True)
    with pytest.raises(SteamstoreError, match="nothing was restored"):
        restore(config, rewrite(file, lambda batches: 2 * batches), force=True)
    for lost in ({"redis_url": closed_url.replace("http", "redis")}, {"ravendb_url": closed_url}):
        with pytest.raises(UnreachableError):
            restore(replace(config, **lost), file, force=True)
    assert everything(database) == other_data
    with recorded_run(config, "apps"), pytest.raises(InputError, match="`apps` is running"):
        restore(config, file, force=True)


def test_force_replaces_the_data_and_the_days_work_but_no_feed_list(
    source, file, database, database_url, other_data, redis_url
):
    kept = {b"steamstore:list:pages:taken", b"pages", b"steamstore:budget:default", b"another:program"}
    with closing(Server.at(redis_url)) as redis:
        redis.mset(dict.fromkeys([*kept, "steamstore:2026-03-02:store:seen", "steamstore:reserved:app:7"], 1))
        restore(config_of(database_url, redis_url=redis_url), file, force=True)
        assert set(redis.keys()) == kept
    assert everything(database) == everything(source)


@pytest.mark.slow
def test_the_commands_rescue_a_damaged_database(source, steamstore, tmp_path):
    assert "nothing to back up" in steamstore("backup", "new/backup.zip").stderr
    steamstore("backup", "new/backup.zip", DATABASE_URL=f"sqlite:///{source.file}", check=True)
    (tmp_path / "steamstore.db").write_text("damaged" * 1000)
    assert "is damaged" in steamstore("restore", "new/backup.zip").stderr
    assert "Restored" in steamstore("restore", "new/backup.zip", "--force", check=True).stdout
    assert [each.read_text()[:7] for each in tmp_path.glob("*.damaged-*")] == ["damaged"]
    with closing(Database(Config.load().database_url)) as restored:
        assert everything(restored) == everything(source)


@pytest.mark.services
@sqlite_only
def test_ravendb_ends_with_the_backups_documents_alone(
    file, database, database_url, other_data, ravendb, ravendb_settings
):
    projection = Projection(database, ravendb)
    projection.prepare()
    projection.write_some()
    ravendb.put("Notes", {"notes/1": {"text": "not ours"}}, {})
    restore(replace(Config.load(ravendb_settings), database_url=database_url), file, force=True)
    assert list(ravendb.load(["apps/10", "apps/20", "apps/70", "notes/1"])) == [
        "apps/10",
        "apps/20",
        "notes/1",
    ]


def test_the_oldest_backup_restores_whole(database_url):
    manifest = restore(config_of(database_url), OLD_BACKUP)
    with closing(Database(database_url)) as database, ZipFile(OLD_BACKUP) as archive:
        for name in ("apps", "app_tags", "prices", "reviews", "watches", "jobs"):
            saved = sum(len(json.loads(line)) for line in archive.open(f"{name}.jsonl"))
            table = next(each for each in declared_tables() if each.name == name)
            assert len(rows(database, table)) == saved > 0
        assert date(2026, 3, 2) in rows(database, apps, "last_scanned_on")
    assert manifest.revision == "0003"


@pytest.mark.slow
def test_a_backup_from_each_earlier_revision_restores_as_if_it_had_been_upgraded(tmp_path):
    revisions = [f"{number:04}" for number in range(4, int(head()))]
    with closing(open_migrated(f"sqlite:///{tmp_path}/old.db")) as old:
        with pytest.MonkeyPatch.context() as patch, reading(OLD_BACKUP) as backup:
            patch.setattr(loading, "head", lambda: backup.manifest.revision)
            old.write(loading.replace_tables, backup)
            for revision in revisions:
                old.write(upgrade, revision)
                tables = MetaData()
                tables.reflect(old.engine, only=lambda name, _: name != "alembic_version")
                patch.setattr(saving, "head", lambda revision=revision: revision)
                patch.setattr(saving, "declared_tables", lambda tables=tables: tables.sorted_tables)
                patch.setattr(saving, "identity_of", lambda _: None)
                back_up(old, tmp_path / f"{revision}.zip", at())
        old.upgrade()
        upgraded = everything(old)
    for revision in revisions:
        with closing(open_migrated(url := f"sqlite:///{tmp_path}/{revision}.db")) as restored:
            assert restore(config_of(url), tmp_path / f"{revision}.zip").revision == revision
            assert everything(restored) == upgraded, revision
