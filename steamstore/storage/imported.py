"""Tells the imported rows of `prices` from those that we observed.

Imported rows count for the lowest price and are shown in a history. They are never news, and never decide
what an observation means.
"""

from collections.abc import Iterable, Sequence

from sqlalchemy import ColumnElement, Connection, FromClause, or_, select

from steamstore.storage.bulk import Row, delete_rows, select_in
from steamstore.storage.schema.history import prices
from steamstore.storage.schema.imports import imported_prices

IMPORT = "import"
"""The `source` of an imported row."""


def is_observed(table: FromClause = prices) -> ColumnElement[bool]:
    return or_(table.c.source.is_(None), table.c.source != IMPORT)


def observed_prices(connection: Connection, ids: Iterable[int], **scope: str) -> list[Row]:
    """These products' rows, each product's oldest first. `scope` names their kind, and may name a country."""
    query = select(prices).filter_by(**scope).where(is_observed()).order_by(prices.c.valid_from)
    return select_in(connection, query, prices.c.product_id, ids)


def delete_imported_at(connection: Connection, observed: Sequence[Row]) -> set[int]:
    """Make room for new rows of one kind and country. Returns the ids of those that had imported prices."""
    if not observed:
        return set()
    moments = {(row["product_id"], row["valid_from"]) for row in observed}
    query = select(imported_prices).filter_by(kind=observed[0]["kind"], country=observed[0]["country"])
    found = select_in(connection, query, imported_prices.c.product_id, {each for each, _ in moments})
    for table in (prices, imported_prices):
        delete_rows(
            connection, table, [row for row in found if (row["product_id"], row["valid_from"]) in moments]
        )
    return {row["product_id"] for row in found}
