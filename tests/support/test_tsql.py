"""The T-SQL check must be able to fail. It loads .NET, so it runs in processes of its own."""

import json
import os
import subprocess
import sys

import pytest

from tests.support import tsql
from tests.support.guard import sql_recorder
from tests.support.processes import CHECKOUT

GOOD = [
    "select(t).where(t.c.id.in_(range(2000))).order_by(t.c.id).limit(5).offset(5)",
    "select(t).where(t.c.id.in_([]), t.c.flag == true(), t.c.name != literal_column(\"'why?'\"))",
    "select(t.c.name, func.count()).group_by(t.c.name).having(func.count() > 1)",
    "t.update().values(flag=False)",
]
# SQLite runs every one of these.
BAD = {
    "select(t.c.id).where(t.c.flag.is_(True))": "Incorrect syntax",
    "select(t.c.id).where(tuple_(t.c.id, t.c.name).in_([(1, 'a')]))": "",
    "select(t.c.id).order_by(t.c.name.nulls_first())": "NULLS",
    "select(t.c.id > 1)": "Incorrect syntax",
    "select(t).where(t.c.id.in_(range(2200))).order_by(t.c.id).limit(5).offset(5)": "2202 parameters",
    "select(t.c.id).offset(3)": "does not compile",
    "select(func.instr(t.c.name, 'a'))": "instr() is not known",
    "select(t.c.id + 1).group_by(t.c.id + 1)": "GROUP BY",
    "select(t).order_by(t.c.id.desc(), t.c.name, t.c.id)": "twice in ORDER BY",
}
PRELUDE = (
    "from sqlalchemy import *; c = create_engine('sqlite://').connect(); "
    "t = Table('t', MetaData(), Column('id', Integer), Column('name', Unicode), Column('flag', Boolean)); "
    "t.create(c); inspect(c).has_table('t')"
)


def record(folder, statements):
    """Executes the statements in a child process, each on the line after its number in the list."""
    code = "\n".join([PRELUDE, *(f"c.execute({statement})" for statement in statements)])
    subprocess.run(
        [sys.executable, "-c", code], env={**os.environ, sql_recorder.FOLDER: str(folder)}, check=True
    )


def check(folder, *options):
    command = [sys.executable, "-m", "tests.support.tsql", "check", folder, *options]
    return subprocess.run(command, cwd=CHECKOUT, capture_output=True, text=True)


def test_a_statement_is_recorded_once_and_again_for_a_longer_list(tmp_path):
    record(tmp_path, [f"select(t.c.id).where(t.c.id.in_(range({size}))).limit(1)" for size in (2, 2, 9, 5)])
    (file,) = tmp_path.glob("*.jsonl")
    records = [json.loads(line) for line in file.read_text().splitlines()]
    assert [(each["parameters"], each["origin"]) for each in records] == [
        (2, "__main__:2"),
        (9, "__main__:4"),
    ]
    assert records[0]["sql"].split() == [
        "SELECT",
        "TOP",
        "1",
        "t.id",
        "FROM",
        "t",
        "WHERE",
        "t.id",
        "IN",
        "(?,",
        "?)",
    ]


@pytest.mark.services
def test_bad_statements_are_rejected_and_good_ones_are_not(tmp_path):
    record(tmp_path, [*GOOD, *BAD])
    result = check(tmp_path, "--fewest=0")
    assert result.returncode == 1
    assert f", {len(BAD)} rejected" in result.stdout
    verdicts = dict(
        line.split(": ", 1) for line in result.stderr.splitlines() if line.startswith("__main__:")
    )
    for line, expected in enumerate(BAD.values(), len(GOOD) + 2):
        assert expected in verdicts[f"__main__:{line}"]


@pytest.mark.services
def test_the_migrations_pass_but_an_empty_recording_does_not(tmp_path):
    result = check(tmp_path)
    assert result.returncode == 1
    assert ", 0 rejected" in result.stdout
    assert result.stderr.startswith("fewer than")


def test_the_schema_is_unicode_and_numbers_no_rows_by_accident():
    ours = [sql for sql in tsql.migration_statements() if "alembic_version" not in sql]
    assert sum("CREATE TABLE" in sql for sql in ours) == len(tsql.declared_tables())
    assert [sql for sql in ours if tsql.unwanted_in_ddl(sql)] == []
    careless = "CREATE TABLE t (a INTEGER IDENTITY, b VARCHAR(9), c NTEXT, d DATETIME, e DATETIME2(0))"
    assert tsql.unwanted_in_ddl(careless) == ["IDENTITY", "VARCHAR", "NTEXT", "DATETIME"]
