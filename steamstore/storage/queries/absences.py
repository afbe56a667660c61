"""When a product was off the store."""

from datetime import datetime

from sqlalchemy import Connection, select

from steamstore.items import ProductKey
from steamstore.storage.queries.records import ChangeType
from steamstore.storage.schema.history import events


def removals_and_returns(connection: Connection, key: ProductKey) -> dict[datetime, bool]:
    """Each moment at which the product left (False) or came back (True), oldest first."""
    query = select(events.c.happened_at, events.c.event).filter_by(kind=key.kind.value, product_id=key.id)
    rows = connection.execute(query.order_by(events.c.happened_at))
    return {moment: event == ChangeType.RETURNED for moment, event in rows}
