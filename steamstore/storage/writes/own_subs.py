"""Marks each app's own sub: the app's headline offer, unless that is known to hold other apps."""

from collections.abc import Iterable, Mapping
from datetime import datetime

from sqlalchemy import Connection, exists, select

from steamstore.items import Kind, Product
from steamstore.storage.bulk import Row, chunks, select_in, update_rows
from steamstore.storage.schema.products import sub_apps, subs
from steamstore.storage.writes.registry import lock


def mark_own_subs(
    connection: Connection, rows: Mapping[int, Row], seen: Iterable[tuple[Product, datetime | None]]
) -> None:
    """Takes products whose details have just been written, each with its page's time, or None for a listing.

    `rows` are their rows from before. The latest page decides; until there is one, a listing does.
    """
    described_subs, headline_of, others = list[int](), dict[int, int](), dict[int, int]()
    for product, page_time in seen:
        read_at = rows[product.id]["read_at"]
        if product.kind is Kind.SUB:
            described_subs.append(product.id)
        elif product.kind is Kind.APP and (not read_at or (page_time and page_time >= read_at)):
            for offer in product.offers:
                if offer.kind is Kind.SUB and offer.id:
                    (headline_of if offer == product.headline_offer else others)[offer.id] = product.id
    for chunk in chunks(sorted(described_subs)):
        holds_others = exists().where(sub_apps.c.sub_id == subs.c.id, sub_apps.c.app_id != subs.c.own_app_id)
        connection.execute(subs.update().where(subs.c.id.in_(chunk), holds_others).values(own_app_id=None))
    query = select(subs.c.id, subs.c.own_app_id, sub_apps.c.app_id).outerjoin(sub_apps)
    found = select_in(connection, query, subs.c.id, headline_of.keys() | others.keys())
    shared = {row["id"] for row in found if row["app_id"] not in (None, headline_of.get(row["id"]))}
    owners: dict[int, int | None] = {}
    for sub_id, owner, _ in map(dict.values, found):
        if sub_id in headline_of and sub_id not in shared and owner is None:
            owners[sub_id] = headline_of[sub_id]
        elif sub_id not in headline_of and owner == others[sub_id]:
            owners[sub_id] = None
    lock(connection, Kind.SUB, owners)
    update_rows(connection, subs, [{"id": each, "own_app_id": owner} for each, owner in owners.items()])
