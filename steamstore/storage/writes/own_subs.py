"""Marks each app's own sub: the app's headline offer, unless that is known to hold other apps."""

from collections.abc import Collection

from sqlalchemy import Connection, exists, select

from steamstore.items import Kind, Product
from steamstore.storage.bulk import chunks, select_in, update_rows
from steamstore.storage.schema.products import sub_apps, subs


def mark_own_subs(connection: Connection, products: Collection[Product]) -> None:
    """Takes products whose details have just been written."""
    for chunk in chunks(sorted(product.id for product in products if product.kind is Kind.SUB)):
        holds_others = exists().where(sub_apps.c.sub_id == subs.c.id, sub_apps.c.app_id != subs.c.own_app_id)
        connection.execute(subs.update().where(subs.c.id.in_(chunk), holds_others).values(own_app_id=None))
    app_of = {
        offer.id: product.id
        for product in products
        if product.kind is Kind.APP
        and (offer := product.headline_offer)
        and offer.kind is Kind.SUB
        and offer.id
    }
    unmarked = select(subs.c.id, sub_apps.c.app_id).outerjoin(sub_apps).where(subs.c.own_app_id.is_(None))
    rows = select_in(connection, unmarked, subs.c.id, app_of)
    shared = {row["id"] for row in rows if row["app_id"] not in (None, app_of[row["id"]])}
    own = sorted({row["id"] for row in rows} - shared)
    update_rows(connection, subs, [{"id": sub_id, "own_app_id": app_of[sub_id]} for sub_id in own])
