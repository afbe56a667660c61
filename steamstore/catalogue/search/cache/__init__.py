"""The search cache: a server's copy, in memory, of the columns that searches filter and sort by.

SQLite visits every match to count or sort them, where Arrow takes a whole column at once. The copy answers
only for the products that have not changed since it was made, and SQL for the rest, so no result is stale.
"""

import logging
import threading
import time
from collections.abc import Iterable
from contextlib import suppress
from typing import TYPE_CHECKING

from sqlalchemy import Connection, func, select

from steamstore.catalogue.search.selection import Selection
from steamstore.config import Config
from steamstore.errors import SteamstoreError
from steamstore.items import Kind
from steamstore.storage.database import Database
from steamstore.storage.schema.products import apps
from steamstore.text import cause

if TYPE_CHECKING:
    from steamstore.catalogue.search.cache.copies import ProductsCopy
    from steamstore.catalogue.search.cache.matches import CachedMatches

logger = logging.getLogger(__name__)

# SQL alone is fast enough for fewer, and PyArrow is then never loaded.
FEWEST_APPS = 20_000
CHANGES_BEFORE_RENEWAL = 1000
RENEWAL_GAP_SECONDS = 30

Matches = dict[Kind, "CachedMatches"]

_OPTION = "steamstore_search_cache"


class SearchCache:
    def __init__(self, database: Database, config: Config) -> None:
        self._database = database
        self._config = config
        self._copies: dict[Kind, ProductsCopy] = {}
        self._renewing = threading.Lock()
        self._renew_after = 0.0

    def attach(self) -> None:
        """From now on the database's searches use this cache. It serves only SQLite."""
        if self._database.file:
            self._database.engine.update_execution_options(**{_OPTION: self})
            # If the database is down, the first search says so.
            with suppress(SteamstoreError):
                self._database.read(self._renew_soon)

    def matches(self, connection: Connection, selections: Iterable[Selection]) -> Matches:
        """Each selection's matches, by kind. Empty if SQL has to find those of any one."""
        if not (copies := self._copies):
            self._renew_soon(connection)
            return {}
        from steamstore.catalogue.search.cache.expressions import UnsupportedError
        from steamstore.catalogue.search.cache.matches import find_matches

        found = {}
        for selection in selections:
            try:
                matches = find_matches(connection, copies[selection.kind], selection)
            except UnsupportedError:
                return {}
            if not matches or len(matches.changed_ids) > CHANGES_BEFORE_RENEWAL:
                self._renew_soon(connection)
            if not matches:
                return {}
            found[selection.kind] = matches
        return found

    def renew(self) -> None:
        """Make new copies. Until they are whole, searches use the old ones."""
        from steamstore.catalogue.search.cache.preloading import preloaded_copy

        with self._database.connect() as connection:
            self._copies = {kind: preloaded_copy(connection, self._config, kind) for kind in Kind}

    def _renew_soon(self, connection: Connection) -> None:
        if time.monotonic() < self._renew_after:
            return
        if (connection.scalar(select(func.count()).select_from(apps)) or 0) < FEWEST_APPS:
            self._renew_after = time.monotonic() + RENEWAL_GAP_SECONDS
        elif self._renewing.acquire(blocking=False):
            # Not a daemon: one that is stopped inside Arrow would abort the process as it exits.
            threading.Thread(target=self._renew_in_thread, name="search cache", daemon=False).start()

    def _renew_in_thread(self) -> None:
        try:
            self.renew()
        except Exception as error:
            logger.warning("Searches may be slow, as their cache cannot be renewed: %s", cause(error))
        finally:
            self._renew_after = time.monotonic() + RENEWAL_GAP_SECONDS
            self._renewing.release()


def cached_matches(connection: Connection, selections: Iterable[Selection]) -> Matches:
    cache: SearchCache | None = connection.get_execution_options().get(_OPTION)
    return cache.matches(connection, selections) if cache else {}
