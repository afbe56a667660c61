"""The list of all tables, whichever module declares them."""

from importlib import import_module
from pkgutil import iter_modules

from sqlalchemy import Table

from steamstore.storage import schema
from steamstore.storage.schema.columns import metadata


def declared_tables() -> list[Table]:
    """Each comes after those that it refers to."""
    for module in iter_modules(schema.__path__):
        import_module(f"{schema.__name__}.{module.name}")
    return metadata.sorted_tables
