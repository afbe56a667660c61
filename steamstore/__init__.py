"""A fresh copy of the Steam store's catalogue and price history."""

from __future__ import annotations

from os import PathLike
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from steamstore.notebooks import Catalogue

__version__ = "0.2.0"
# So that `from steamstore import *` does not replace the built-in `open`.
__all__ = ["__version__"]


def open(database: str | PathLike[str] | None = None, *, demo: bool = False) -> Catalogue:
    """The stored data as Arrow tables: `steamstore.open().apps(tag="RPG").to_pandas()`.

    `database` is a SQLite file, a data folder or a SQLAlchemy URL. By default it is the configured one.
    """
    # Imported here, as every command and worker imports this module.
    from steamstore.notebooks import open_catalogue

    return open_catalogue(database, demo=demo)
