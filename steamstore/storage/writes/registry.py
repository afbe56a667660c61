"""The rows of apps, bundles and subs: creating them, and holding them for a change."""

from collections.abc import Collection, Iterable
from datetime import datetime

from sqlalchemy import Connection, select

from steamstore.items import Kind, ProductKey
from steamstore.storage.bulk import Row, chunks, insert_rows, select_in, update_rows
from steamstore.storage.bulk import ids_by_kind as ids_by_kind
from steamstore.storage.schema.products import PRODUCTS
from steamstore.storage.search_index import update_search_index


def register(connection: Connection, keys: Iterable[ProductKey], now: datetime) -> int:
    """Add an `Unknown` row for each product that has none, and return how many."""
    added = 0
    for kind, ids in ids_by_kind(keys).items():
        table = PRODUCTS[kind]
        known = {row["id"] for row in select_in(connection, select(table.c.id), table.c.id, ids)}
        rows = [(product_id, now) for product_id in sorted(ids - known)]
        insert_rows(connection, table, rows, ("id", "first_seen_at"))
        added += len(rows)
    return added


def hold(connection: Connection, kind: Kind, ids: Collection[int]) -> dict[int, Row]:
    """Read rows that no other worker can change before this transaction ends.

    Raising the revision is the lock: unlike FOR UPDATE and lock hints, it works on every database.
    Whoever writes a product's lists, prices or reviews holds its row first.
    """
    table = PRODUCTS[kind]
    for chunk in chunks(sorted(ids)):
        connection.execute(table.update().where(table.c.id.in_(chunk)).values(revision=table.c.revision + 1))
    return {row["id"]: row for row in select_in(connection, select(table), table.c.id, ids)}


def update_products(connection: Connection, kind: Kind, held: dict[int, Row], updates: list[Row]) -> None:
    update_rows(connection, PRODUCTS[kind], updates)
    update_search_index(connection, kind, held, updates)
