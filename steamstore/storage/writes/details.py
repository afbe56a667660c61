"""Writes a product's fields from its page and from listings. A field that is not stated stays as it is."""

from collections import defaultdict
from collections.abc import Collection
from typing import Any

from sqlalchemy import Connection, select

from steamstore.items import NEVER, PAGE, UNKNOWN_TITLE, Kind, Product, Scan, Sweep
from steamstore.storage.bulk import Row, delete_in, insert_dicts, insert_rows, select_in, update_rows
from steamstore.storage.fields import FIELDS, fields_with, page_values
from steamstore.storage.history_rules import FieldObservation
from steamstore.storage.provenance import BATCH, SEARCH, stored_source
from steamstore.storage.schema.columns import TITLE_LENGTH, fit
from steamstore.storage.schema.products import Trait, app_details
from steamstore.storage.writes.history import FieldHistoryWriter
from steamstore.storage.writes.listings import LISTING_COLUMNS, Description, digest, listed_values
from steamstore.text import distinct_words, title_key

SWEPT = {kind: frozenset(field.name for field in fields_with(kind, Trait.SWEPT)) for kind in Kind}
WITHOUT_HISTORY = {
    kind: [field for field in fields.values() if not field.traits & (Trait.HISTORY | Trait.REVIEWS)]
    for kind, fields in FIELDS.items()
}


class DetailWriter:
    """The fields of some locked products, changed in memory and then written.

    Each `read_` method takes a product's row, and returns the columns that the caller is to set on it.
    """

    is_correction = False

    def __init__(self, connection: Connection, kind: Kind, rows: Collection[Row]) -> None:
        self._connection = connection
        self._kind = kind
        self._lists: dict[str, dict[int, list[Any]]] = defaultdict(dict)
        self._details: dict[int, Row] = defaultdict(dict)
        self.history = FieldHistoryWriter(connection, kind, rows)
        self.changed: set[int] = set()
        """The products whose lists or `app_details` changed."""
        self.reworded: set[int] = set()
        """Those in which a sweep replaced what the page had said, in a field without a history."""

    def read_page(self, row: Row, scan: Scan, product: Product) -> Row:
        values = page_values(product, scan.country)
        for name in scan.unread:
            values.pop(name, None)
        origin = FieldObservation(scan.seen_at, PAGE, "", scan.language, scan.country)
        fields = self.history.read(row, values, origin, row["read_at"], is_correction=self.is_correction)
        update: Row = {}
        if scan.seen_at >= (row["read_at"] or scan.seen_at):
            update, stated = self._page_fields(row, scan, values)
            fields |= stated
        return update | self._store(row["id"], fields, product)

    def read_listing(self, row: Row, described: Description, sweep: Sweep) -> Row:
        source = stored_source(sweep.source)
        seen_column, digest_column = LISTING_COLUMNS[source]
        values, last_seen = listed_values(row, described, sweep), row[seen_column]
        origin = FieldObservation(sweep.seen_at, source, "", sweep.language, sweep.country)
        # An app's row has more fields in one search than in another, so a missing one deletes nothing.
        withdraws = self.is_correction and source != SEARCH
        fields = self.history.read(row, values, origin, last_seen, is_correction=withdraws)
        swept = {name: values[name] for name in SWEPT[self._kind] if name in values}
        fields |= {name: value for name, value in swept.items() if row[name] is None}
        update: Row = {"listed_on": max(sweep.price_day, row["listed_on"] or NEVER)}
        if sweep.seen_at >= (last_seen or sweep.seen_at):
            update |= {seen_column: sweep.seen_at, digest_column: described.digest}
            is_reworded = not last_seen or described.digest != row[digest_column]
            if is_reworded and source != SEARCH and not row["read_at"]:
                fields |= self._listing_fields(swept, source)
            elif is_reworded and source == BATCH and last_seen and sweep.seen_at >= row["read_at"]:
                # The API replaces a page's values only when its own have changed, so they never flap.
                fields |= swept
                if any(row[name] not in (None, value) for name, value in swept.items()):
                    update["lists_digest"] = None
                    self.reworded.add(row["id"])
        return update | self._store(row["id"], fields, described.product)

    def read_tags(self, row: Row, tags: list[str], origin: FieldObservation) -> None:
        """Takes the tags of a search row that was read before, now that more of them have names."""
        fields = self.history.read(row, {"tags": tags}, origin, None, is_correction=False)
        if "tags" in fields:
            self._lists["tags"][row["id"]] = fields["tags"]

    def write(self) -> None:
        self.history.write()
        for name, lists in self._lists.items():
            field = FIELDS[self._kind][name]
            delete_in(self._connection, field.table.c[0], lists)
            rows = [row for owner, members in lists.items() for row in field.rows(owner, members)]
            insert_rows(self._connection, field.table, rows)
        owner = app_details.c.app_id
        stored = {row["app_id"] for row in select_in(self._connection, select(owner), owner, self._details)}
        details = [{"app_id": app_id, **cells} for app_id, cells in self._details.items()]
        update_rows(self._connection, app_details, [row for row in details if row["app_id"] in stored])
        blank = dict.fromkeys(app_details.c.keys())
        insert_dicts(
            self._connection, app_details, [blank | row for row in details if row["app_id"] not in stored]
        )

    def _page_fields(self, row: Row, scan: Scan, values: Row) -> tuple[Row, Row]:
        """For the latest page: its time and digests, and those fields without a history that it sets."""
        stated = [field for field in WITHOUT_HISTORY[self._kind] if field.name in values]
        fields = {field.name: values[field.name] for field in stated}
        lists = {field.name: fields.pop(field.name) for field in stated if field.is_list}
        details = {field.name: fields.pop(field.name) for field in stated if field.table is app_details}
        update: Row = {"read_at": scan.seen_at, "lists_digest": digest(lists)}
        if update["lists_digest"] != row["lists_digest"]:
            fields |= lists
        if self._kind is Kind.APP:
            update["details_digest"] = digest((details, fields.get("short_description")))
            if update["details_digest"] != row["details_digest"]:
                fields |= details if row["details_digest"] else {"description": None} | details
        return update, fields

    def _listing_fields(self, stated: Row, source: str) -> Row:
        """The fields without a history that a listing sets while the page has not been read."""
        return stated

    def _store(self, product_id: int, values: Row, product: Product) -> Row:
        """Keep what belongs in other tables for `write`, and return the rest as columns."""
        columns: Row = {}
        for name, value in values.items():
            field = FIELDS[self._kind][name]
            if field.is_list:
                self._lists[name][product_id] = value
            elif field.table is app_details:
                self._details[product_id] |= field.cells(value)
            else:
                columns |= field.cells(value)
                continue
            self.changed.add(product_id)
        if "title" in values:
            title = values["title"]
            columns |= {
                "title": title or UNKNOWN_TITLE,
                "search_title": title and fit(title_key(title), TITLE_LENGTH),
            }
        if "description" in values:
            text = f"{product.short_description or ''} {values['description'] or ''}"
            self._details[product_id]["search_description"] = distinct_words(text) or None
        return columns
