"""Records which rows of `prices` are written after their own moment, so that `export --since` finds them."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from typing import Any

from sqlalchemy import Connection

from steamstore.storage.bulk import Row, replace_rows
from steamstore.storage.schema.history import price_revisions, prices

# A crawl commits a price within this time of seeing it.
COMMIT_DELAY = timedelta(minutes=1)

_KEY = prices.primary_key.columns.keys()


@contextmanager
def recording_revisions(connection: Connection, now: datetime) -> Iterator[None]:
    """Dates all that `note_revised` is told within it. The writers know only when a price was seen."""
    noted: dict[tuple[Any, ...], bool] = {}
    # Held here, because asking a broken connection for it would raise, and hide the error that broke it.
    info = connection.info
    info[price_revisions.name] = noted
    try:
        yield
    finally:
        info.pop(price_revisions.name, None)
    rows = [(dict(zip(_KEY, key, strict=True), revised_at=now), is_new) for key, is_new in noted.items()]
    late = [row for row, is_new in rows if not is_new or row["valid_from"] < now - COMMIT_DELAY]
    replace_rows(connection, price_revisions, late)


def note_revised(connection: Connection, rows: Iterable[Row], *, are_new: bool = False) -> None:
    """Takes rows of `prices` that have been changed or deleted, or else added."""
    noted = connection.info.get(price_revisions.name, {})
    for row in rows:
        key = tuple(row[name] for name in _KEY)
        noted[key] = are_new and noted.get(key, True)
