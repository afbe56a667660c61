"""When a product was off the store."""

from datetime import datetime
from itertools import pairwise

from sqlalchemy import Connection, select

from steamstore.catalogue.search.records import ChangeType
from steamstore.items import ProductKey
from steamstore.storage.schema.history import events, prices
from steamstore.storage.schema.products import PRODUCTS


def removals_and_returns(connection: Connection, key: ProductKey) -> dict[datetime, bool]:
    """Each moment at which the product left (False) or came back (True), oldest first.

    A return is recorded when the page is next read, but a sweep may have seen a new price well before.
    """
    of_product = {"kind": key.kind.value, "product_id": key.id}
    query = select(events.c.happened_at, events.c.event).filter_by(**of_product)
    rows = connection.execute(query.order_by(events.c.happened_at))
    presence = {moment: event == ChangeType.RETURNED for moment, event in rows}
    if all(presence.values()):
        return presence
    query = select(prices.c.valid_from).filter_by(**of_product).where(prices.c.final.is_not(None))
    priced_at = sorted(connection.scalars(query))
    scanned_at = connection.scalar(select(PRODUCTS[key.kind].c.scanned_at).filter_by(id=key.id))
    for start, end in pairwise([*presence, None]):
        since = (moment for moment in priced_at if start and moment > start and (not end or moment < end))
        if start and not presence[start] and (returned := next(since, None)):
            presence[returned] = True
            if not end and scanned_at and scanned_at > returned:
                presence[scanned_at] = False
    return dict(sorted(presence.items()))
