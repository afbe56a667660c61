"""Finds the database that `steamstore.open()` was asked for. It never creates one."""

import os
from contextlib import ExitStack
from pathlib import Path

from sqlalchemy import URL, exc, make_url

from steamstore.config import Config
from steamstore.demo_data import demo_overrides
from steamstore.errors import InputError
from steamstore.notebooks.catalogue import Catalogue
from steamstore.storage.database import Database


def open_catalogue(source: str | os.PathLike[str] | None = None, *, demo: bool = False) -> Catalogue:
    if demo and source is not None:
        raise InputError("name a database or ask for the demo's, not both")
    config = Config.load(demo_overrides() if demo else None)
    url = _url(config.database_url if source is None else os.fspath(source))
    if url.get_backend_name() == "sqlite" and not Path(url.database or "").is_file():
        advice = f": make it with `steamstore run{' --demo' if demo else ''}`" if source is None else ""
        raise InputError(f"there is no database at {url.database}{advice}")
    database = Database(url.render_as_string(hide_password=False))
    with ExitStack() as on_failure:
        on_failure.callback(database.close)
        if not database.exists():
            raise InputError(f"{database.name} is not a steamstore database")
        database.upgrade()
        on_failure.pop_all()
    return Catalogue(database, config)


def _url(source: str) -> URL:
    if "://" not in source:
        path = Path(source).expanduser()
        url = URL.create("sqlite", database=str(path / "steamstore.db" if path.is_dir() else path))
    else:
        try:
            url = make_url(source)
        except (exc.ArgumentError, ValueError):
            # Not quoted, as it may hold a password.
            raise InputError("the database's URL is not like postgresql://user:password@host/name") from None
    # A notebook may change its folder while the database is open.
    is_file = url.get_backend_name() == "sqlite"
    return url.set(database=str(Path(url.database or "").absolute())) if is_file else url
