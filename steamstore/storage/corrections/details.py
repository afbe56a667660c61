"""Corrects a product's fields.

A crawl keeps a stored field that a page does not state. A correction empties it, as the stored value may be
a misreading, unless a sweep may have supplied it.
"""

from collections.abc import Collection, Mapping

from sqlalchemy import Connection

from steamstore.items import NEVER, Kind, ProductKey, Scan
from steamstore.storage.bulk import Row
from steamstore.storage.corrections.memory import Listed
from steamstore.storage.fields import load_fields
from steamstore.storage.provenance import BATCH
from steamstore.storage.writes.details import SWEPT, WITHOUT_HISTORY, DetailWriter


class DetailCorrector(DetailWriter):
    is_correction = True

    def __init__(
        self,
        connection: Connection,
        kind: Kind,
        rows: Collection[Row],
        listed: Mapping[ProductKey, Listed] | None = None,
    ) -> None:
        """For pages, pass what this replay's sweeps have `listed`."""
        super().__init__(connection, kind, rows)
        self._listed = listed or {}
        names = [] if listed is None else [field.name for field in WITHOUT_HISTORY[kind]]
        self._stored = load_fields(connection, kind, [row["id"] for row in rows], names)

    def _page_fields(self, row: Row, scan: Scan, values: Row) -> tuple[Row, Row]:
        update, _ = super()._page_fields(row, scan, values)
        listed = self._listed.get(scan.key)
        swept = (listed.names if listed else SWEPT[self._kind]) if row["listed_on"] else frozenset()
        wanted = {
            field.name: values.get(field.name, field.empty)
            for field in WITHOUT_HISTORY[self._kind]
            if field.name not in scan.unread and (field.name in values or field.name not in swept)
        }
        # A sweep that replaces a page's wording drops the page's digest.
        was_swept_since = row["read_at"] == scan.seen_at or (row["listed_on"] or NEVER) > scan.price_day
        if row["read_at"] and row["lists_digest"] is None and was_swept_since:
            update["lists_digest"] = None
            wanted = {name: value for name, value in wanted.items() if name not in SWEPT[self._kind]}
        stored = self._stored[row["id"]]
        if update.get("details_digest") != row.get("details_digest"):
            # Its row of `app_details` may not exist yet, and `search_description` is made with this field.
            stored = stored | {"description": ""}
        return update, {name: value for name, value in wanted.items() if value != stored[name]}

    def _listing_fields(self, stated: Row, source: str) -> Row:
        # Only the API states them all.
        return dict.fromkeys(SWEPT[self._kind]) | stated if source == BATCH else stated
