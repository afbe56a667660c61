"""Checks the statements that the tests executed, and every migration, as T-SQL.

    STEAMSTORE_TEST_SQL_DIR=build/sql pytest
    python -m tests.support.tsql check build/sql

Microsoft's parser, ScriptDom, judges the syntax. The rules here add what a parser cannot know.
"""

import argparse
import functools
import io
import json
import os
import re
import sys
from itertools import count
from pathlib import Path
from unittest import mock

from alembic import command
from sqlalchemy.dialects.mssql.base import MSDialect

from steamstore.storage.migrations import alembic_config
from steamstore.storage.schema.declared import declared_tables
from tests.support import install
from tests.support.guard.sql_recorder import SQL_SERVER_2019

# The driver's call takes two of the 2,100 for the statement and the parameters' types.
MAX_PARAMETERS = 2098
FEWEST_STATEMENTS = 150
FUNCTIONS = {
    *("abs", "avg", "cast", "ceiling", "charindex", "coalesce", "concat", "count", "dense_rank", "floor"),
    *("lag", "lead", "len", "lower", "ltrim", "max", "min", "nullif", "rank", "replace", "round"),
    *("row_number", "rtrim", "string_agg", "substring", "sum", "trim", "upper", "db_name", "datepart"),
    *("datetime2", "decimal", "key", "nchar", "numeric", "nvarchar", "varchar"),
}
_LITERAL = re.compile(r"'(?:[^']|'')*'")
# The database numbers jobs and runs, and Alembic's own table holds only digits.
DELIBERATE_IN_DDL = {(name, "IDENTITY") for name in ("jobs", "runs", "follows")} | {
    ("alembic_version", "VARCHAR")
}
_UNWANTED_IN_DDL = re.compile(r"\b(IDENTITY|VARCHAR|CHAR|NTEXT|TEXT|DATETIME)\b")


@functools.cache
def _parser():
    os.environ.update(DOTNET_ROOT=str(install.dotnet()), DOTNET_SYSTEM_GLOBALIZATION_INVARIANT="1")
    sys.path.append(str(install.pythonnet()))
    import pythonnet

    pythonnet.load("coreclr")
    import clr

    clr.AddReference(str(install.scriptdom()))
    from Microsoft.SqlServer.TransactSql.ScriptDom import TSql150Parser
    from System.IO import StringReader

    parser = TSql150Parser(True)
    return lambda sql: parser.Parse(StringReader(sql), None)[1]


def faults(sql, parameters=0):
    """Why SQL Server would refuse a statement."""
    bare = _LITERAL.sub("''", sql)
    numbers = count(1)
    errors = _parser()(re.sub(r"\?", lambda _: f"@P{next(numbers)}", bare))
    found = [f"line {error.Line}: {error.Message}" for error in errors]
    if parameters > MAX_PARAMETERS:
        found.append(f"{parameters} parameters are more than SQL Server takes")
    unknown = {name.lower() for name in re.findall(r"(\w+)\(", bare)} - FUNCTIONS
    found += [f"{name}() is not known to work on SQL Server" for name in sorted(unknown)]
    if re.search(r"GROUP BY (?:(?!HAVING|ORDER BY|UNION|\) AS |\)\)).)*\?", bare):
        found.append("SQL Server cannot match an expression in GROUP BY that holds a parameter")
    for order in re.findall(r"ORDER BY ((?:[\w.]+(?: ASC| DESC)?, )+[\w.]+)(?![\w.(])", bare):
        columns = [term.split()[0] for term in order.split(", ")]
        if len(set(columns)) < len(columns):
            found.append("SQL Server refuses a column twice in ORDER BY")
    return found


def migration_statements():
    output = io.StringIO()
    # Knowing no version, the dialect would write for SQL Server 2005, which has no DATE.
    version = mock.patch.object(MSDialect, "server_version_info", SQL_SERVER_2019, create=True)
    with version, alembic_config("mssql+pyodbc://") as config:
        config.output_buffer = output
        command.upgrade(config, "head", sql=True)
    return [batch.strip() for batch in re.split(r"(?m)^GO$", output.getvalue()) if batch.strip()]


def unwanted_in_ddl(sql):
    table = re.search(r"CREATE TABLE (\w+)|$", sql)[1]
    return [word for word in _UNWANTED_IN_DDL.findall(sql) if (table, word) not in DELIBERATE_IN_DDL]


def migration_faults(sql):
    return faults(sql) + [f"{word} has no place in the schema" for word in unwanted_in_ddl(sql)]


def recorded(folder):
    lines = (line for file in sorted(folder.glob("*.jsonl")) for line in file.read_text("utf-8").splitlines())
    return list({record["sql"]: record for record in map(json.loads, lines)}.values())


def check(folder, fewest):
    records, migrations = recorded(folder), migration_statements()
    verdicts = [("a migration", sql, migration_faults(sql)) for sql in migrations]
    for record in records:
        found = [record["error"]] if "error" in record else faults(record["sql"], record["parameters"])
        verdicts.append((record["origin"], record["sql"], found))
    problems = [f"{origin}: {'; '.join(found)}\n{_brief(sql)}\n" for origin, sql, found in verdicts if found]
    distinct = len({_brief(record["sql"]) for record in records})
    print(
        f"T-SQL: {distinct} distinct statements and {len(migrations)} of migrations, {len(problems)} rejected"
    )
    if distinct < fewest:
        problems.append(f"fewer than {fewest} statements in {folder}: was STEAMSTORE_TEST_SQL_DIR set?")
    elif fewest:
        named = {word for record in records for word in re.findall(r"\w+", record["sql"])}
        unused = [table.name for table in declared_tables() if table.name not in named]
        problems += [f"no recorded statement uses the table {name}" for name in unused]
    return problems


def _brief(sql):
    return re.sub(r"IN \(\?(, \?)*\)", "IN (...)", sql)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("action", choices=["check"])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--fewest", type=int, default=FEWEST_STATEMENTS, help="0 for a part of the suite")
    arguments = parser.parse_args()
    sys.exit("\n".join(check(arguments.folder, arguments.fewest)) or None)


if __name__ == "__main__":
    main()
