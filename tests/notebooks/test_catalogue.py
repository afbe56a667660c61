import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from datetime import UTC, date, datetime, timedelta, timezone

import pandas as pd
import pyarrow.parquet as pq
import pytest

import steamstore
from steamstore.errors import InputError, SteamstoreError
from steamstore.items import Kind
from steamstore.notebooks import Catalogue
from steamstore.storage.database import Database
from steamstore.storage.migrations import upgrade
from tests.support.findings import at, product, scanned, store

only_sqlite = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
TABLES = [name for name in vars(Catalogue) if not name.startswith("_") and name != "close"]


@pytest.fixture
def catalogue(small_catalogue):
    with steamstore.open() as opened:
        yield opened


def rows(table):
    return [tuple(row.values()) for row in table.to_pylist()]


def utc(moment):
    return moment.replace(tzinfo=UTC)


@pytest.mark.parametrize(
    ("method", "keywords", "options"),
    [
        ("apps", {}, []),
        ("apps", {"tag": ["co-op"], "max_price": 4.99}, ["--tag=co-op", "--max-price=4.99"]),
        ("apps", {"as_of": date(2026, 3, 1), "country": "de"}, ["--as-of=2026-03-01", "--country=DE"]),
        ("apps", {"since": "1d", "columns": ["title", "id"]}, ["--since=1d", "--columns=title,id"]),
        ("bundles", {}, ["--kind=bundle"]),
        ("subs", {}, ["--kind=sub"]),
        ("prices", {}, ["--history"]),
        ("prices", {"kind": "bundle"}, ["--history", "--kind=bundle"]),
    ],
)
def test_a_table_is_what_export_writes(catalogue, data_command, tmp_path, method, keywords, options):
    data_command("export", *options, "--output", tmp_path / "out.parquet")
    table = getattr(catalogue, method)(**keywords)
    assert table.num_rows
    assert table.to_pylist() == pq.read_table(tmp_path / "out.parquet").to_pylist()


@pytest.mark.parametrize(
    ("as_of", "price"),
    [
        (date(2026, 3, 2), 499),
        ("2026-03-01", 1999),
        (at(1, -1), 1999),
        (pd.Timestamp(at(1), tz="UTC"), 499),
        (datetime(2026, 3, 2, 20, tzinfo=timezone(timedelta(hours=9))), 1999),
    ],
)
@only_sqlite
def test_as_of_takes_days_and_moments(catalogue, as_of, price):
    assert rows(catalogue.apps(ids=10, as_of=as_of, columns="price_final")) == [(price,)]
    assert catalogue.prices(ids=10, country="US", as_of=as_of)["final"][-1].as_py() == price


def test_reviews_and_events(catalogue):
    counts = {"columns": ["app_id", "valid_from", "review_count"]}
    first, second = (10, utc(at(0)), 5000), (10, utc(at(1)), 6000)
    assert rows(catalogue.reviews(**counts)) == [first, second, (20, utc(at(0)), 9000)]
    assert rows(catalogue.reviews(tag="Puzzle", as_of=at(1, -1), **counts)) == [first]
    assert rows(catalogue.reviews(since=at(1), as_of=at(1), **counts)) == [second]
    assert rows(catalogue.events()) == [("app", 60, utc(at(2)), "removed")]
    assert rows(catalogue.events(as_of=at(1))) == rows(catalogue.reviews(kind="sub")) == []


def test_field_changes(catalogue, small_catalogue):
    store(
        small_catalogue,
        scanned(product(70, title="Renamed"), at(3)),
        scanned(product(5, kind=Kind.BUNDLE, title="Portal Bundle", app_ids=[10]), at(3)),
    )
    assert rows(catalogue.field_changes()) == [("app", 70, utc(at(3)), "title", "renamed", "NA", "Renamed")]
    assert rows(catalogue.field_changes(kind="bundle", columns="before,after")) == [("[10,20]", "[10]")]
    assert rows(catalogue.field_changes(as_of=at(2))) == []


@only_sqlite
def test_one_result_can_choose_the_next_even_if_it_is_empty(catalogue):
    with pytest.warns(UserWarning, match="No app has the tag 'Chess'"):
        found, none = (catalogue.apps(tag=tag)["id"] for tag in ("Puzzle", "Chess"))
    for ids in (found, found.to_pandas(), found.to_numpy()):
        assert set(catalogue.prices(ids=ids)["product_id"].to_pylist()) == {10}
    for name in TABLES:
        empty, whole = getattr(catalogue, name)(ids=none), getattr(catalogue, name)()
        assert (empty.num_rows, empty.schema) == (0, whole.schema)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"max_prise": 5}, "'max_prise' is not a filter .did you mean max_price"),
        ({"columns": ["titel"]}, "'titel' is not a column"),
        ({"as_of": "soon"}, "'soon' is not a moment"),
        ({"min_rating": 101}, "from 0 to 100"),
    ],
)
@only_sqlite
def test_bad_keywords_are_named(catalogue, keywords, message):
    for name in TABLES:
        with pytest.raises(InputError, match=message):
            getattr(catalogue, name)(**keywords)


@only_sqlite
def test_apps_gives_no_other_kind(catalogue):
    with pytest.raises(InputError, match="only apps"):
        catalogue.apps(kind="bundle")


@only_sqlite
def test_a_database_is_named_by_file_folder_or_url(small_catalogue, database_url, tmp_path, monkeypatch):
    small_catalogue.close()
    folder = tmp_path / "100%25 ? #データ"
    folder.mkdir()
    shutil.copy(small_catalogue.file, folder / "steamstore.db")
    monkeypatch.setenv("STEAMSTORE_DATABASE_URL", "sqlite:///elsewhere.db")
    monkeypatch.setenv("STEAMSTORE_DATA_DIR", str(folder))
    monkeypatch.setenv("HOME", str(folder))
    for source in (folder, folder / "steamstore.db", "steamstore.db", "~/steamstore.db", database_url, None):
        monkeypatch.chdir(folder)
        with steamstore.open(source, demo=source is None) as catalogue:
            monkeypatch.chdir(tmp_path)
            catalogue.close()
            assert catalogue.apps().num_rows == 8


def test_a_database_of_an_earlier_release_is_upgraded(tmp_path):
    with closing(Database(f"sqlite:///{tmp_path}/old.db")) as old, old.transaction() as connection:
        upgrade(connection, "0003")
        connection.exec_driver_sql("INSERT INTO apps (id, title) VALUES (10, 'Kept')")
    with steamstore.open(tmp_path / "old.db") as catalogue:
        assert rows(catalogue.apps(columns="id,title,description")) == [(10, "Kept", None)]


def test_a_missing_database_is_not_created(tmp_path, monkeypatch):
    missing = tmp_path / "missing"
    monkeypatch.setenv("STEAMSTORE_DATA_DIR", str(missing))
    for source in (missing / "a.db", f"sqlite:///{missing}/a.db", None):
        with pytest.raises(InputError, match=f"there is no database at {missing}"):
            steamstore.open(source)
    with pytest.raises(InputError, match="steamstore run --demo"):
        steamstore.open(demo=True)
    with pytest.raises(InputError, match="not both"):
        steamstore.open(missing, demo=True)
    assert not missing.exists()


def test_another_kind_of_file_is_refused(tmp_path):
    (tmp_path / "apps.csv").write_text("id,title\n" * 100)
    with pytest.raises(SteamstoreError, match="not a database"):
        steamstore.open(tmp_path / "apps.csv")
    with closing(sqlite3.connect(tmp_path / "other.db")) as other:
        other.execute("CREATE TABLE notes (text)")
        with pytest.raises(InputError, match="not a steamstore database"):
            steamstore.open(tmp_path / "other.db")
        assert other.execute("SELECT name FROM sqlite_master").fetchall() == [("notes",)]


def test_a_bad_url_is_refused_without_its_password():
    with pytest.raises(InputError, match="URL") as refused:
        steamstore.open("postgresql://user:hunter2@127.0.0.1:port/name")
    assert "hunter2" not in str(refused.value)


def test_importing_the_package_loads_no_library_and_keeps_the_built_in_open():
    program = "import io, sys; from steamstore import *; print(open is io.open, *sys.modules)"
    same, *loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert (same, {"pyarrow", "sqlalchemy", "pydantic"} & set(loaded)) == ("True", set())
