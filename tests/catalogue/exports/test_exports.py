import csv
import errno
import io
import json
import os
import sys

import pandas as pd
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sqlalchemy import select

from steamstore.catalogue.exports import arrow, streaming, text_files
from steamstore.catalogue.exports.output import replacing
from steamstore.catalogue.records import to_json
from steamstore.errors import UnreachableError
from steamstore.storage.schema.history import current_prices, prices
from steamstore.storage.schema.products import apps
from tests.support.data_fixtures import AWKWARD_TITLE
from tests.support.findings import product, scanned, store

FORMATS = ["csv", "jsonl", "parquet"]
UNGUARD = r"^'(?='*(?:[\t\r]|\s*[=+\-@＝＋－＠]))"
only_sqlite = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)


@pytest.fixture(autouse=True)
def _small_batches(monkeypatch):
    for name, size in {"RECORDS_PER_BATCH": 2, "HISTORIES_PER_BATCH": 2, "IDS_PER_QUERY": 3}.items():
        monkeypatch.setattr(streaming, name, size)
    monkeypatch.setattr(arrow, "ROW_GROUP_BYTES", 2000)


def read_back(path):
    if path.suffix == ".csv":
        return pd.read_csv(path, keep_default_na=False, na_values=[""]).replace(UNGUARD, "", regex=True)
    return pd.read_parquet(path) if path.suffix == ".parquet" else pd.read_json(path, lines=True)


def values(frame, names):
    def plain(name, value):
        if pd.isna(value):
            return None
        is_time = name.endswith(("_at", "_on", "_date", "_from"))
        return pd.to_datetime(value, utc=True) if is_time else value

    return [{name: plain(name, row[name]) for name in names} for row in frame.to_dict("records")]


@pytest.mark.parametrize("file_format", FORMATS)
def test_an_export_reads_back_as_sql_has_it(small_catalogue, data_command, tmp_path, file_format):
    price = current_prices.c
    amounts = (price.currency, price.final.label("price_final"), price.regular.label("price_regular"))
    is_price = (price.kind == "app") & (price.product_id == apps.c.id) & (price.country == "US")
    products = (
        select(apps, *amounts, price.sale_ends_at).outerjoin(current_prices, is_price).order_by(apps.c.id)
    )
    history = select(prices).where(prices.c.kind == "app").order_by(*prices.primary_key)
    path = tmp_path / f"out.{file_format}"
    for option, query, rows, columns in [("--country=us", products, 8, 29), ("--history", history, 10, 12)]:
        assert data_command("export", option, "--output", path).err == f"Wrote {rows} rows to {path}.\n"
        with small_catalogue.connect() as connection:
            expected = pd.read_sql(query, connection)
        found = read_back(path)
        names = [name for name in expected if name in found]
        assert len(names) == columns
        assert values(found, names) == values(expected, names)


@only_sqlite
def test_lists_survive_every_format(small_catalogue, data_command, tmp_path):
    for file_format in FORMATS:
        path = tmp_path / f"out.{file_format}"
        data_command("export", "--tag", "puzzle", "-o", path)
        (row,) = read_back(path).to_dict("records")
        tags, languages = (
            json.loads(row[name]) if file_format == "csv" else list(row[name])
            for name in ("tags", "languages")
        )
        assert tags == ["Puzzle", "Co-op"]
        assert languages == [{"name": "English", "interface": True, "audio": False, "subtitles": False}]


@only_sqlite
def test_control_characters_are_exported_as_they_are(database, data_command, tmp_path, monkeypatch):
    monkeypatch.setattr(streaming, "RECORDS_PER_BATCH", 1500)
    monkeypatch.setattr(streaming, "IDS_PER_QUERY", 1500)
    # A whole batch of each, as a text could take another path among many than alone.
    for text in ("\x1e", "\x1f"):
        store(database, *(scanned(product(each, title=text, features=[text, "a"])) for each in range(1, 202)))
        for file_format in FORMATS:
            path = tmp_path / f"out.{file_format}"
            data_command("export", "--columns", "title,features", "-o", path)
            found = read_back(path)
            features = map(json.loads if file_format == "csv" else list, found["features"])
            assert (list(found["title"]), list(features)) == ([text] * 201, [[text, "a"]] * 201)


@only_sqlite
def test_parquet_is_typed_even_when_empty(data_config, data_command, tmp_path):
    assert "steamstore run" in data_command("export", "-o", tmp_path / "out.parquet").err
    schema = pq.read_schema(tmp_path / "out.parquet")
    names = ("price_final", "is_free", "release_date", "read_at", "app_ids")
    assert [str(schema.field(name).type) for name in names] == [
        *("int64", "bool", "date32[day]", "timestamp[ms, tz=UTC]", "list<element: int64>")
    ]


@only_sqlite
def test_standard_output_gets_only_data(small_catalogue, data_command):
    out = data_command("export").out
    assert out.startswith("\ufeffkind,id,title,")
    assert f"'{AWKWARD_TITLE}" in [row["title"] for row in csv.DictReader(io.StringIO(out, newline=""))]
    lines = data_command("export", "--format", "jsonl", "--kind", "bundle").out.splitlines()
    assert [json.loads(line)["app_ids"] for line in lines] == [[10, 20]]
    lines = data_command("export", "-f", "jsonl", "--history", "--country", "DE").out.splitlines()
    assert [json.loads(line)["final"] for line in lines] == [1950]


@only_sqlite
def test_prices_are_of_the_first_configured_country_that_has_any(small_catalogue, data_command, monkeypatch):
    def countries(*options):
        lines = data_command("export", "-f", "jsonl", "--ids", "10,40", *options).out.splitlines()
        return [json.loads(line)["country"] for line in lines]

    monkeypatch.setenv("STEAMSTORE_COUNTRIES", "FR,DE,US")
    assert (countries(), countries("--latest-price")) == (["DE", None], ["US", "JP"])


@only_sqlite
@pytest.mark.parametrize("command", ["export", "export -f parquet", "search --json"])
def test_a_short_write_is_a_failure(small_catalogue, data_command, monkeypatch, command):
    class NearlyFull(io.RawIOBase):
        room = 100

        def writable(self):
            return True

        def write(self, data):
            if data and not self.room:
                raise OSError(errno.ENOSPC, "No space left on device")
            taken, self.room = min(len(data), self.room), max(self.room - len(data), 0)
            return taken

    # As under PYTHONUNBUFFERED, where nothing stands between the text and the raw stream.
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(NearlyFull(), write_through=True))
    ran = data_command(*command.split())
    assert (ran.code, ran.err) == (
        1,
        "steamstore: cannot write to standard output: No space left on device\n",
    )


@given(st.text(st.sampled_from("=+-@'\t\r\n ,\"a＝\x9b\u2028")))
def test_no_cell_is_a_formula_and_every_text_can_be_restored(text):
    file = io.BytesIO()
    text_files.write_csv(file, [[{"name": text, "count": -1}]], ["name", "count"])
    _, (cell, number) = csv.reader(io.StringIO(file.getvalue().decode("utf-8-sig"), newline=""))
    assert not cell.lstrip().startswith(tuple("=+-@＝"))
    assert (pd.Series([cell], dtype=object).replace(UNGUARD, "", regex=True)[0], number) == (text, "-1")
    assert (json.loads(to_json(text)), to_json(text).isprintable()) == (text, True)


@pytest.mark.parametrize("write", [text_files.write_csv, arrow.write_parquet])
def test_a_failure_to_read_is_not_taken_for_the_end(write):
    def batches():
        yield [{"name": "a"}]
        raise UnreachableError("the database has gone")

    with pytest.raises(UnreachableError, match="has gone"):
        write(io.BytesIO(), batches(), {"name": str})


def test_an_interrupted_export_leaves_the_old_file(tmp_path):
    path = tmp_path / "out.csv"
    path.write_text("old")
    path.chmod(0o600)

    def interrupt():
        with replacing(path) as file:
            file.write(b"half")
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        interrupt()
    assert (os.listdir(tmp_path), path.read_text()) == (["out.csv"], "old")  # noqa: PTH208
    (tmp_path / "link").symlink_to(path)
    with replacing(tmp_path / "link") as file:
        file.write(b"new")
    assert (path.read_text(), path.stat().st_mode & 0o777) == ("new", 0o600)


@only_sqlite
def test_an_output_that_cannot_be_written_is_named(small_catalogue, data_command, tmp_path):
    for name, reason in [("no/such.csv", "cannot write"), (".", "cannot write"), ("steamstore.db", "itself")]:
        ran = data_command("export", "-f", "csv", "-o", tmp_path / name)
        assert (ran.code, reason in ran.err) == (1, True)
