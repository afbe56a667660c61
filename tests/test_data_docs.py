"""docs/data.md and docs/commands.md say what is so, and their examples run."""

import re
import shlex
from collections import defaultdict

import pytest
import requests
from sqlalchemy import text

from steamstore.catalogue.records import field_names
from steamstore.catalogue.search import ProductRecord
from steamstore.storage.documents import Projection
from steamstore.watching.watch_files import read_watch_file
from tests.support.data_fixtures import AWKWARD_TITLE
from tests.support.databases import declared_tables
from tests.support.processes import CHECKOUT

DATA = (CHECKOUT / "docs/data.md").read_text("utf-8")
COMMANDS = "".join((CHECKOUT / "docs" / name).read_text("utf-8") for name in ("commands.md", "watching.md"))
only_sqlite = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page, re.S | re.M)


def documented():
    """The names in the first cell of each row, under each name in a heading, or else under the heading."""
    names, subjects = defaultdict(set), []
    for line in DATA.splitlines():
        if line.startswith("#"):
            subjects = re.findall(r"`(\w+)`", line) or [line.lstrip("# ")]
        elif line.startswith("| `"):
            for subject in subjects:
                names[subject].update(re.findall(r"`(\w+)`", line.split("|")[1]))
    return names


def run_commands(page, data_command):
    for line in "".join(blocks(page, "sh")).splitlines():
        ran = data_command(*shlex.split(line)[1:])
        assert (ran.code, bool(ran.out or ran.err.startswith("Wrote"))) == (0, True), (line, ran)


def test_every_table_column_and_exported_field_is_documented():
    expected = {table.name: set(table.c.keys()) for table in declared_tables()}
    assert documented() == expected | {"Exported fields": set(field_names(ProductRecord))}


def test_the_sql_examples(small_catalogue):
    with small_catalogue.connect() as connection:
        genres, sales, then = (connection.execute(text(sql)).all() for sql in blocks(DATA, "sql"))
    assert [(name, count, float(mean)) for name, count, mean in genres] == [
        ("Action", 1, 19.99),
        ("RPG", 1, 9.99),
    ]
    assert sales == [("Pórtal™ 2", 1, 75), ("Knights of the Portal", 1, 10)]
    assert then == [("DE", "EUR", 1950), ("US", "USD", 1999)]


@only_sqlite
def test_the_pandas_examples(small_catalogue, data_command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run_commands(DATA, data_command)
    made = {}
    exec("\n".join(blocks(DATA, "python")), made)
    assert made["median_by_tag"].to_dict() == {"Co-op": 14.99, "Puzzle": 19.99}
    assert list(made["daily"]) == [19.99, 4.99]
    assert {AWKWARD_TITLE, "NA"} < set(made["table"]["title"])
    assert made["table"]["tags"][0] == ["Puzzle", "Co-op"]


@pytest.mark.services
@only_sqlite
def test_the_rql_examples(small_catalogue, ravendb, ravendb_settings):
    projection = Projection(small_catalogue, ravendb)
    while projection.write_some():
        pass
    url = "{STEAMSTORE_RAVENDB_URL}/databases/{STEAMSTORE_RAVENDB_DATABASE}/queries".format(
        **ravendb_settings
    )

    def ask(rql):
        query = {"Query": rql, "WaitForNonStaleResults": True}
        return requests.post(url, json=query, headers={"Accept-Encoding": "identity"}, timeout=60).json()

    cheap, bundles = (ask(rql)["Results"] for rql in blocks(DATA, "rql"))
    assert [(each["title"], each["price"]) for each in cheap] == [("Pórtal™ 2", 499)]
    assert [each["title"] for each in bundles] == ["Portal Bundle"]


@only_sqlite
def test_the_command_examples(small_catalogue, data_command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run_commands(COMMANDS, data_command)
    lists = [read_watch_file(blocks(COMMANDS, kind)[0].encode(), "US") for kind in ("text", "csv")]
    assert [([entry.key.id for entry in each.entries], each.problems) for each in lists] == [
        ([620, 400, 232, 620], []),
        ([620, 400], []),
    ]


def test_every_link_between_pages_leads_to_a_page_and_a_heading():
    def anchors(page):
        headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.M)
        return {re.sub(r"[^\w\- ]", "", each.lower()).replace(" ", "-") for each in headings}

    links = [
        (page, *link)
        for page in (CHECKOUT / "README.md", *(CHECKOUT / "docs").glob("*.md"))
        for link in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8"))
    ]
    assert len(links) > 100
    for page, path, anchor in links:
        target = page.parent / path if path else page
        assert target.exists(), (page.name, path)
        assert not anchor or anchor in anchors(target), (page.name, path, anchor)
