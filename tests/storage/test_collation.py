"""SQL Server's default collation takes パズル for ぱずる, which the test databases cannot show."""

import io
import re

from alembic import command
from sqlalchemy.dialects import mssql

from steamstore.storage.migrations import alembic_config
from steamstore.storage.schema.declared import declared_tables

BINARY = "COLLATE Latin1_General_100_BIN2"


def test_every_folded_column_is_declared_and_migrated_to_a_binary_collation():
    with alembic_config("mssql+pyodbc://") as config:
        config.output_buffer = script = io.StringIO()
        command.upgrade(config, "head", sql=True)
    migrated = set(re.findall(rf"TABLE (\w+) [^;]*{BINARY}", script.getvalue()))
    folded = [
        column
        for table in declared_tables()
        for column in table.c
        if (column.name.startswith("search_") and column.type.python_type is str) or column.name == "word"
    ]
    assert all(BINARY in column.type.compile(mssql.dialect()) for column in folded)
    assert {column.table.name for column in folded} == migrated >= {"app_tags", "apps", "follows"}
