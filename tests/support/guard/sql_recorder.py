"""Writes down each SQLAlchemy statement that this process executes, as SQL Server would get it.

It runs in any Python that has SQLAlchemy: no project imports. tests.support.tsql reads the result.
"""

import functools
import json
import os
import sys
from hashlib import sha1
from pathlib import Path

FOLDER = "STEAMSTORE_TEST_SQL_DIR"
SQL_SERVER_2019 = (15,)

_lengths = {}


def install(sqlalchemy):
    sqlalchemy.event.listen(sqlalchemy.Engine, "after_execute", _after_execute)


@functools.cache
def _dialect():
    from sqlalchemy.dialects.mssql import pyodbc

    dialect = pyodbc.dialect(paramstyle="qmark")
    dialect.server_version_info = SQL_SERVER_2019
    dialect._setup_version_attributes()
    return dialect


def as_tsql(statement, parameters=None):
    """The text, with a `?` for each parameter and each member of an IN list, and how many there are."""
    compiled = statement.compile(dialect=_dialect(), column_keys=sorted(parameters or ()))
    expanded = compiled.construct_expanded_state(parameters or None)
    return {"sql": expanded.statement, "parameters": len(expanded.positional_parameters)}


def _after_execute(connection, statement, many, parameters, options, result):
    context = result.context
    if context.compiled is None or context.isddl:
        return
    # A statement is compiled again only when its IN lists are longer or shorter than ever before.
    shape, length = context.compiled.string, len(context.statement)
    shortest, longest = _lengths.get(shape, (sys.maxsize, 0))
    if shortest <= length <= longest:
        return
    _lengths[shape] = min(shortest, length), max(longest, length)
    origin = _origin()
    # Reflection asks each database in its own way, and a test may type SQL for the one that it has.
    if origin is None or (context.is_text and not origin.startswith("steamstore.")):
        return
    if not _is_first_to_see(shape, length):
        return
    try:
        record = as_tsql(statement, many[0] if many else parameters)
    except Exception as error:
        record = {"sql": shape, "error": f"it does not compile for SQL Server: {error}"}
    with Path(os.environ[FOLDER], f"{os.getpid()}.jsonl").open("a", encoding="utf-8") as file:
        file.write(json.dumps({**record, "origin": origin}) + "\n")


def _is_first_to_see(shape, length):
    """Of all the tests' processes, hundreds of which run the same statements."""
    try:
        Path(os.environ[FOLDER], f"{sha1(shape.encode()).hexdigest()}-{length}").touch(exist_ok=False)
    except FileExistsError:
        return False
    return True


def _origin():
    """The module and line that executed the statement, or None if a dialect did."""
    frame = sys._getframe(2)
    while (module := frame.f_globals.get("__name__", "")).startswith(
        ("sqlalchemy", "steamstore.storage.bulk")
    ):
        if module.startswith("sqlalchemy.dialects"):
            return None
        frame = frame.f_back
    return f"{module}:{frame.f_lineno}"
