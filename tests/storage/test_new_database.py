import re

from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from steamstore.storage.database import Database
from steamstore.storage.migrations import head, revision_of, upgrade
from steamstore.storage.schema.columns import metadata
from steamstore.storage.schema.declared import declared_tables


def definitions(connection):
    """Each column, constraint and index as SQL, in no order."""
    stored = connection.exec_driver_sql(
        "SELECT name, sql FROM sqlite_master WHERE tbl_name != 'alembic_version'"
    )
    return {(name, part.strip(" \t)")) for name, sql in stored for part in re.split("[,\n]", sql or "")}


def test_a_new_database_is_exactly_what_the_migrations_build(tmp_path):
    migrated, created = (
        Database(f"sqlite:///{tmp_path}/old.db"),
        Database.open(f"sqlite:///{tmp_path}/new.db"),
    )
    migrated.write(upgrade, head())
    assert migrated.read(definitions) == created.read(definitions)
    assert created.read(revision_of) == head()
    with migrated.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []
        # A row that a migration added would be missing from a new database.
        assert [table.name for table in declared_tables() if connection.execute(table.select()).all()] == []
