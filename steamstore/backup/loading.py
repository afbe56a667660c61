"""Replaces all tables with those of a backup, inside the caller's transaction."""

from typing import Any

from sqlalchemy import Connection, MetaData, Table
from sqlalchemy.schema import DropTable

from steamstore.backup.file import BackupReader
from steamstore.storage.bulk import insert_rows
from steamstore.storage.migrations import head, upgrade
from steamstore.storage.schema.declared import declared_tables


def replace_tables(connection: Connection, backup: BackupReader) -> None:
    """The rows load into the schema that they were saved from, and the usual migrations then run on them."""
    for table in (*reversed(declared_tables()), Table("alembic_version", MetaData())):
        connection.execute(DropTable(table))
    upgrade(connection, backup.manifest.revision)
    insert = _copy_rows if connection.dialect.driver == "psycopg" else insert_rows
    for saved in backup.manifest.tables:
        table = saved.declared()
        for rows in backup.batches(saved):
            insert(connection, table, rows)
        if connection.dialect.name == "postgresql":
            _update_sequence_and_statistics(connection, table)
    upgrade(connection, head())


def _copy_rows(connection: Connection, table: Table, rows: list[list[Any]]) -> None:
    """PostgreSQL's COPY is many times faster than its INSERT."""
    quote = connection.dialect.identifier_preparer.quote
    statement = f"COPY {quote(table.name)} ({', '.join(map(quote, table.c.keys()))}) FROM STDIN"
    with connection.connection.cursor() as cursor, cursor.copy(statement) as copy:  # type: ignore[attr-defined]
        for row in rows:
            copy.write_row(row)


def _update_sequence_and_statistics(connection: Connection, table: Table) -> None:
    """Loading explicit ids leaves PostgreSQL's sequence behind, and its planner's statistics empty."""
    if (column := table.autoincrement_column) is not None:
        sequence = f"pg_get_serial_sequence('{table.name}', '{column.name}')"
        connection.exec_driver_sql(f"SELECT setval({sequence}, max({column.name})) FROM {table.name}")
    connection.exec_driver_sql(f'ANALYZE "{table.name}"')
