"""Keeps the row by which an imported history returns to our price the same as that price.

A row of `prices` holds until the next. So an import that adds a sale after our latest row ends in a copy of
that row, and the copy must follow when ours is corrected or completed.
"""

from collections import defaultdict
from collections.abc import Iterable

from sqlalchemy import Connection, and_, select, true

from steamstore.items import Kind
from steamstore.storage.bulk import Row, delete_rows, insert_dicts, select_in
from steamstore.storage.imported import IMPORT, observed_prices
from steamstore.storage.lowest import recompute_lowest
from steamstore.storage.schema.history import prices
from steamstore.storage.schema.imports import imported_prices
from steamstore.storage.writes.revisions import note_revised

_RETURNS = (
    select(prices)
    .join_from(
        imported_prices, prices, and_(*(key == prices.c[key.name] for key in imported_prices.primary_key))
    )
    .where(imported_prices.c.is_return == true(), prices.c.source == IMPORT)
)


def update_returns(connection: Connection, kind: Kind, ids: Iterable[int]) -> None:
    """Call it after changing or deleting observed prices of these products."""
    query = _RETURNS.where(imported_prices.c.kind == kind.value)
    if not (returns := select_in(connection, query, imported_prices.c.product_id, ids)):
        return
    observed: dict[tuple[int, str], list[Row]] = defaultdict(list)
    for row in observed_prices(connection, {each["product_id"] for each in returns}, kind=kind.value):
        observed[row["product_id"], row["country"]].append(row)
    outdated, copies, orphans = [], [], []
    for stored in returns:
        at = stored["valid_from"]
        ours = [row for row in observed[stored["product_id"], stored["country"]] if row["valid_from"] < at]
        if not ours:
            orphans.append(stored)
        elif (copy := ours[-1] | {"valid_from": at, "source": IMPORT}) != stored:
            outdated.append(stored)
            copies.append(copy)
    delete_rows(connection, imported_prices, orphans)
    delete_rows(connection, prices, revised := outdated + orphans)
    insert_dicts(connection, prices, copies)
    note_revised(connection, revised)
    recompute_lowest(connection, kind, {row["product_id"] for row in revised})
