"""The rows of apps, bundles and subs: creating, locking, loading and updating them."""

from collections.abc import Collection, Iterable
from datetime import datetime

from sqlalchemy import Connection, select

from steamstore.items import Kind, ProductKey
from steamstore.storage.bulk import (
    Row,
    ids_by_kind,
    insert_rows,
    select_in,
    update_each,
    update_in,
)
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


def lock(connection: Connection, kind: Kind, ids: Collection[int]) -> None:
    """Keep other workers from changing these rows until this transaction ends.

    Raising the revision is the lock: unlike FOR UPDATE and lock hints, it works on every database. It also
    shows that a RavenDB document built from an earlier revision is stale. Lock a product's row before
    writing its lists, prices or reviews.
    """
    table = PRODUCTS[kind]
    update_in(connection, table.c.id, ids, {"revision": table.c.revision + 1})


def load_products(
    connection: Connection, kind: Kind, ids: Collection[int], names: Collection[str] = ()
) -> dict[int, Row]:
    """Rows by id, with all their columns, or with those of `names` that this kind has."""
    table = PRODUCTS[kind]
    query = select(*(column for column in table.c if not names or column.name in names))
    return {row["id"]: row for row in select_in(connection, query, table.c.id, ids)}


def lock_and_load(connection: Connection, kind: Kind, ids: Collection[int]) -> dict[int, Row]:
    """Lock rows, and load them."""
    lock(connection, kind, ids)
    return load_products(connection, kind, ids)


def update_products(
    connection: Connection, kind: Kind, rows: dict[int, Row], updates: dict[int, Row]
) -> None:
    """Set the columns in `updates` on the products whose loaded `rows` are given."""
    updates = {each: update for each, update in updates.items() if update}
    update_each(connection, PRODUCTS[kind].c.id, updates)
    update_search_index(connection, kind, rows, [{"id": each, **update} for each, update in updates.items()])
