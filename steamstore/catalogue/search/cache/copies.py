"""One kind's products as Arrow arrays, each with a row for every product, in order of id."""

import threading
from collections import OrderedDict
from collections.abc import Callable
from hashlib import blake2b
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from sqlalchemy import Connection, SelectBase, select

from steamstore.catalogue.search.cache.reading import read_batch, statement_key
from steamstore.catalogue.search.cache.words import WordIndex
from steamstore.catalogue.search.planning import using_index
from steamstore.catalogue.search.selection import has_price
from steamstore.items import Kind
from steamstore.storage.revisions import latest_revision
from steamstore.storage.schema.history import current_prices
from steamstore.storage.schema.products import PRODUCTS, app_tags

MOST_CHANGES = 5000
MAX_KEPT_BYTES = 128 * 2**20
MAX_KEPT_ARRAYS = 5000

# A filter on any other column is left to SQL.
_OWN_COLUMNS = {
    *("id", "is_active", "status", "search_title", "own_app_id", "type", "review_count", "review_percent"),
    *("release_date", "release_text", "is_coming_soon", "is_early_access", "deck_status"),
    *("on_windows", "on_mac", "on_linux"),
}
_PRICE_COLUMNS = ("product_id", "final", "regular", "discount_percent", "sale_ends_at")


class ProductsCopy:
    """All but `columns` is read when first needed. It is right for each product not in `changed_ids`."""

    def __init__(self, connection: Connection, kind: Kind) -> None:
        self.kind, self.table = kind, PRODUCTS[kind]
        self._schema_version = _schema_version(connection)
        is_changed = self.table.c.revision > latest_revision(connection, self.table)
        self._changed = select(self.table.c.id).where(is_changed).limit(MOST_CHANGES + 1)
        own = select(*(column for column in self.table.c if column.name in _OWN_COLUMNS))
        self.columns = read_batch(connection, own).sort_by("id")
        self._ids = self.columns["id"]
        self._words = WordIndex(self.columns["search_title"])
        self._unchanged = 0, pa.repeat(pa.scalar(True), len(self._ids))
        self._kept: OrderedDict[bytes, Any] = OrderedDict()
        self._size = 0
        self._keeping = threading.Lock()

    def changed_ids(self, connection: Connection) -> list[int] | None:
        """None if there are too many, or a restore has replaced the tables."""
        ids = list(connection.scalars(self._changed).all())
        return (
            ids if len(ids) <= MOST_CHANGES and _schema_version(connection) == self._schema_version else None
        )

    def prices(self, connection: Connection, country: str, currency: str) -> Any:
        """Columns of `current_prices`, which are null where a product has no price to compare."""

        def read() -> Any:
            query = select(*current_prices.c[_PRICE_COLUMNS]).where(has_price(self.kind, country, currency))
            found = read_batch(connection, using_index(query, current_prices, "ix_current_prices_search"))
            return found.take(self._inverse(self._rows_of(found["product_id"])))

        return self.kept((country, currency), read)

    def sale_ends(self, connection: Connection, country: str, currency: str) -> Any:
        """The distinct moments at which those prices' sales end, in order."""
        ends = self.prices(connection, country, currency)["sale_ends_at"]
        return self.kept((country, currency, "ends"), lambda: ends.drop_null().unique().sort())

    def is_among(self, connection: Connection, ids: SelectBase) -> Any:
        """For each product, whether the query gives its id."""
        return self.kept(statement_key(ids), lambda: self.has_id(read_batch(connection, ids)[0]))

    def with_tag(self, connection: Connection, search_name: str) -> Any:
        """For each app that has the tag, its `row` in the arrays and the tag's `position` in its list."""

        def read() -> Any:
            query = select(app_tags.c.app_id, app_tags.c.position).filter_by(search_name=search_name)
            ids, positions = read_batch(connection, query).columns
            return pa.record_batch(
                {"row": self._rows_of(ids), "position": positions.cast(pa.int16())}
            ).drop_null()

        return self.kept(("tag", search_name), read)

    def has_id(self, ids: Any) -> Any:
        return self._inverse(self._rows_of(ids)).is_valid()

    def is_unchanged(self, changed_ids: list[int]) -> Any:
        # The changed products only grow in number, so that number tells whether they are the same.
        count, mask = self._unchanged
        if count != len(changed_ids):
            mask = pc.invert(self.has_id(pa.array(changed_ids, pa.int64())))
            self._unchanged = len(changed_ids), mask
        return mask

    def has_in_title(self, part_of_word: str) -> Any:
        is_found = self._inverse(self._words.rows_with(part_of_word)).is_valid()
        return pc.if_else(self.columns["search_title"].is_valid(), is_found, None)

    def kept(self, key: object, make: Callable[[], Any]) -> Any:
        """The array that `make` gave for this key. Past the limits, the one used longest ago is dropped."""
        # The key of a long search can be larger than its array.
        digest = blake2b(repr(key).encode(errors="backslashreplace"), digest_size=16).digest()
        with self._keeping:
            if digest in self._kept:
                self._kept.move_to_end(digest)
                return self._kept[digest]
        made = make()
        with self._keeping:
            if (array := self._kept.setdefault(digest, made)) is made:
                self._size += made.nbytes
            while self._size > MAX_KEPT_BYTES or len(self._kept) > MAX_KEPT_ARRAYS:
                self._size -= self._kept.popitem(last=False)[1].nbytes
        return array

    def _rows_of(self, ids: Any) -> Any:
        """Null for a product that is newer than the copy."""
        if not len(self._ids):
            return pa.nulls(len(ids), pa.int32())
        rows = pc.min_element_wise(pc.search_sorted(self._ids, ids).cast(pa.int64()), len(self._ids) - 1)
        return pc.if_else(pc.equal(self._ids.take(rows), ids), rows, None).cast(pa.int32())

    def _inverse(self, rows: Any) -> Any:
        """For each product, its place in `rows`."""
        return pc.inverse_permutation(rows, max_index=max(len(self._ids) - 1, 0))[: len(self._ids)]


def _schema_version(connection: Connection) -> object:
    return connection.exec_driver_sql("PRAGMA schema_version").scalar()
