"""The rows of apps, bundles and subs: creating them, and holding them for a change."""

from collections.abc import Collection, Iterable
from datetime import datetime

from sqlalchemy import Connection, func, select

from steamstore.items import Kind, ProductKey
from steamstore.storage.bulk import (
    Row,
    chunks,
    ids_by_kind,
    insert_rows,
    is_among_ids,
    select_in,
    update_in,
    update_rows,
)
from steamstore.storage.revisions import next_revision, revision_of_new_rows
from steamstore.storage.schema.products import PRODUCTS
from steamstore.storage.search_index import update_search_index


def register(connection: Connection, keys: Iterable[ProductKey], now: datetime) -> int:
    """Add an `Unknown` row for each product that has none, and return how many."""
    added = 0
    for kind, ids in ids_by_kind(keys).items():
        table = PRODUCTS[kind]
        known = select(table.c.id).where(is_among_ids(table.c.id))
        how_many = known.with_only_columns(func.count())
        for chunk in chunks(sorted(ids)):
            # Nearly always all are known, and counting them is far cheaper than fetching them.
            are_all_known = connection.scalar(how_many, {"ids": chunk}) == len(chunk)
            ids.difference_update(chunk if are_all_known else connection.scalars(known, {"ids": chunk}).all())
        revision = revision_of_new_rows(connection, table) if ids else 0
        rows = [(product_id, now, revision) for product_id in sorted(ids)]
        insert_rows(connection, table, rows, ("id", "first_seen_at", "revision"))
        added += len(rows)
    return added


def lock(connection: Connection, kind: Kind, ids: Collection[int]) -> None:
    """Keep other workers from changing these rows until this transaction ends.

    Raising the revision is the lock: unlike FOR UPDATE and lock hints, it works on every database.
    Whoever writes a product's lists, prices or reviews locks its row first.
    """
    table = PRODUCTS[kind]
    if ids:
        update_in(connection, table.c.id, ids, {"revision": next_revision(connection, table)})


def hold(connection: Connection, kind: Kind, ids: Collection[int]) -> dict[int, Row]:
    """Lock rows, and read them."""
    lock(connection, kind, ids)
    table = PRODUCTS[kind]
    return {row["id"]: row for row in select_in(connection, select(table), table.c.id, ids)}


def update_products(connection: Connection, kind: Kind, held: dict[int, Row], updates: list[Row]) -> None:
    update_rows(connection, PRODUCTS[kind], updates)
    update_search_index(connection, kind, held, updates)
