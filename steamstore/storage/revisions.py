"""A product's revision, which rises whenever its row, lists or prices may have changed."""

from sqlalchemy import ColumnElement, Connection, Table, func, select


def latest_revision(connection: Connection, products: Table) -> int:
    return connection.scalar(select(func.max(products.c.revision))) or 0


def revision_of_new_rows(connection: Connection, products: Table) -> int:
    revision = next_revision(connection, products)
    return revision if isinstance(revision, int) else 0


def next_revision(connection: Connection, products: Table) -> ColumnElement[int] | int:
    """What to set on the rows that a transaction changes.

    SQLite has one writer at a time, so there it is above all others in the table, and the search cache can
    ask what has changed since a revision.
    """
    if connection.dialect.name == "sqlite":
        return latest_revision(connection, products) + 1
    return products.c.revision + 1
