"""Discounts, and the lowest price, which begins again with a new currency or a bundle's new contents."""

from collections import defaultdict
from collections.abc import Collection
from datetime import datetime, timedelta

from sqlalchemy import Connection, select

from steamstore.items import Kind
from steamstore.storage.bulk import Row, select_in, update_rows
from steamstore.storage.history_rules import CONTENTS
from steamstore.storage.imported import IMPORT
from steamstore.storage.provenance import SWEEP_PRECEDENCE_DAYS
from steamstore.storage.schema.history import current_prices, field_history, prices


def discount_percent(regular: int | None, final: int | None) -> int | None:
    if regular is None or final is None:
        return None
    return round(100 * (regular - final) / regular) if regular > final else 0


def is_new_lowest(lowest: int | None, regular: int | None, final: int | None) -> bool:
    """A 0 would hide every real price for ever. So a giveaway never counts, and "free" only until a price."""
    if final:
        return not lowest or final < lowest
    return final == 0 and not regular and lowest is None


def recompute_lowest(connection: Connection, kind: Kind, ids: Collection[int]) -> None:
    update_rows(connection, current_prices, lowest_prices(connection, kind, ids))


def lowest_prices(
    connection: Connection, kind: Kind, ids: Collection[int], until: datetime | None = None
) -> list[Row]:
    """The `lowest` columns of `current_prices` for every country, from the history up to a moment."""
    is_new_contents = field_history.c.field.in_(CONTENTS), field_history.c.change.is_not(None)
    query = select(field_history).where(field_history.c.kind == kind.value, *is_new_contents)
    found = select_in(connection, query.order_by(field_history.c.valid_from), field_history.c.product_id, ids)
    last_change = {row["product_id"]: row for row in found if not until or row["valid_from"] <= until}
    histories = defaultdict(list)
    query = select(prices).where(prices.c.kind == kind.value).order_by(prices.c.valid_from)
    for row in select_in(connection, query, prices.c.product_id, ids):
        if not until or row["valid_from"] <= until:
            histories[row["product_id"], row["country"]].append(row)
    return [
        {"kind": kind.value, "product_id": product_id, "country": country}
        | _lowest(history, last_change.get(product_id))
        for (product_id, country), history in histories.items()
        # A product has no current price, and so no lowest, until we have seen one ourselves.
        if until or any(row["source"] != IMPORT for row in history)
    ]


def _lowest(history: list[Row], change: Row | None) -> Row:
    lowest: Row = {"lowest": None, "lowest_at": None, "lowest_since": change and change["valid_from"]}
    currency = None
    for row in _since(history, change) if change else history:
        if currency and row["currency"] not in (currency, None):
            lowest |= {"lowest": None, "lowest_at": None}
        currency, final = row["currency"] or currency, row["final"]
        if is_new_lowest(lowest["lowest"], row["regular"], final):
            lowest |= {"lowest": final, "lowest_at": row["valid_from"]}
    return lowest


def _since(history: list[Row], change: Row) -> list[Row]:
    """The prices of the new contents."""
    at = change["valid_from"]
    earlier = [row for row in history if row["valid_from"] <= at and row["source"] != IMPORT]
    later = [row for row in history if row["valid_from"] > at]
    if not earlier:
        return later
    # A country that did not show the change still has the old contents' price until its next sweep.
    was_replaced_soon = later and later[0]["valid_from"] - at <= timedelta(days=SWEEP_PRECEDENCE_DAYS)
    if was_replaced_soon and earlier[-1]["country"] != change["country"]:
        return later
    return [earlier[-1] | {"valid_from": at}, *later]
