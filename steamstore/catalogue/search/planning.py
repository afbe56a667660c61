"""Steers SQLite's planner, which has no statistics here. The other databases get the plain statement.

Left alone it reads a product's wide row where a narrow index would do, at three times the cost.
"""

from typing import Any

from sqlalchemy import Join, Table
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler

from steamstore.catalogue.search.parts import Query


class JoinInOrder(Join):
    """An inner join whose left side is read first. Its right side is a table."""

    inherit_cache = True


def using_index(query: Query, table: Table, index: str) -> Query:
    return query.with_hint(table, f"INDEXED BY {index}", "sqlite")


@compiles(JoinInOrder, "sqlite")
def _cross_join(join: JoinInOrder, compiler: SQLCompiler, **options: Any) -> str:
    # SQLite documents CROSS JOIN as the join that it never reorders.
    left, _, right = str(compiler.visit_join(join, **options)).rpartition(" JOIN ")  # type: ignore[no-untyped-call]
    return f"{left} CROSS JOIN {right}"


@compiles(Table, "sqlite")
def _table_with_hint(table: Table, compiler: SQLCompiler, **options: Any) -> str:
    # SQLAlchemy's SQLite dialect drops table hints.
    name = str(compiler.visit_table(table, **options))  # type: ignore[no-untyped-call]
    hint = (options.get("fromhints") or {}).get(table) if options.get("asfrom") else None
    return f"{name} {hint}" if hint else name
