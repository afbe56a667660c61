"""Mends bundles' sales that were stored with the standing discount taken off the regular price twice.

Only `ajaxresolvebundles` was read so, and only before sweeps stored `current_prices.standing_discount`.
So a bundle's history in a country is looked at once, by the first sweep that finds that column empty.
"""

from collections import defaultdict
from collections.abc import Sequence

from sqlalchemy import Connection, select

from steamstore.items import Kind, Listing, Product, Sweep
from steamstore.steam.headline import rounding_margin
from steamstore.steam.money import less_percent
from steamstore.storage.bulk import Row, delete_rows, insert_dicts, select_in, update_in, update_rows
from steamstore.storage.imported import observed_prices
from steamstore.storage.lowest import discount_percent, recompute_lowest
from steamstore.storage.provenance import RESOLVE
from steamstore.storage.schema.history import current_prices, prices
from steamstore.storage.schema.products import bundles
from steamstore.storage.writes.imported_returns import update_returns
from steamstore.storage.writes.price_rules import quote
from steamstore.storage.writes.revisions import note_revised


def mend_misread_bundles(connection: Connection, listings: Sequence[Listing], sweep: Sweep) -> None:
    """Takes listings of locked bundles, before their prices are stored."""
    products = (listing.product for listing in listings if listing.product)
    listed = {each.id: each for each in products if each.standing_discount and each.price_regular}
    scope = {"kind": Kind.BUNDLE.value, "country": sweep.country}
    unchecked = select(current_prices).filter_by(**scope, standing_discount=None)
    unchecked = unchecked.where(current_prices.c.checked_at <= sweep.seen_at)
    ids = [row["product_id"] for row in select_in(connection, unchecked, current_prices.c.product_id, listed)]
    histories = defaultdict(list)
    for row in observed_prices(connection, ids, **scope):
        histories[row["product_id"]].append(row)
    changed = []
    for bundle_id, history in histories.items():
        bundle = listed[bundle_id]
        if (mended := mended_history(history, bundle)) == history:
            continue
        changed.append(bundle_id)
        delete_rows(connection, prices, history)
        insert_dicts(connection, prices, mended)
        note_revised(connection, [row for row in history if row not in mended])
        if (last := mended[-1]) != history[-1]:
            figures = {"discount_percent": discount_percent(last["regular"], last["final"])}
            figures["regular_margin"] = rounding_margin(bundle, last["currency"])
            update_rows(connection, current_prices, [last | figures])
    update_returns(connection, Kind.BUNDLE, changed)
    recompute_lowest(connection, Kind.BUNDLE, changed)
    update_in(connection, bundles.c.id, changed, {"document_is_stale": True})


def mended_history(history: list[Row], bundle: Product) -> list[Row]:
    """Works back from the price that `bundle` has now, and joins the rows that turn out to be the same."""
    later, margin = quote(bundle, None, bundle.currency), rounding_margin(bundle, bundle.currency)
    mended: list[Row] = []
    for place, stored in reversed(list(enumerate(history))):
        row = stored
        if _is_misread(stored, history[:place], later, bundle.standing_discount or 0, margin):
            row = stored | {"regular": later["regular"]}
        is_repeat = row["final"] == later["final"] and _is_near(row["regular"], later["regular"], margin)
        if mended and is_repeat and row["currency"] == later["currency"]:
            row = row | {"sale_ends_at": mended.pop()["sale_ends_at"] or row["sale_ends_at"]}
        mended.append(later := row)
    return mended[::-1]


def _is_misread(row: Row, earlier: list[Row], later: Row, standing: int, margin: int) -> bool:
    """Whether `row` is what the misreading made of a sale from the regular price of the `later` row."""
    regular, final = later["regular"], row["final"]
    if row["source"] != RESOLVE or not (regular and final) or row["currency"] != later["currency"]:
        return False
    if row["regular"] >= regular - margin:
        return False
    twice_off = less_percent(regular, standing)
    if row["regular"] > final:
        return _is_near(row["regular"], twice_off, 2 * margin)
    # A sale smaller than the standing discount was stored as none, like a lower regular price.
    was_regular = any(_is_near(each["regular"], regular, margin) for each in earlier)
    return bool(final >= twice_off - 2 * margin and (final == later["final"] or was_regular))


def _is_near(amount: int | None, other: int | None, margin: int) -> bool:
    return amount is not None and other is not None and abs(amount - other) <= margin
