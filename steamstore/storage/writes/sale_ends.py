"""Gives a sale the end that Steam stated for it elsewhere.

Only pages, the API and the route for subs state an end. A discount belongs to a sub, so it has one percentage
and one end in every country, for the sub and for its app. A bundle's price holds until the first of its
parts' sales ends. `find_sale_ends` looks up the end of a sale that lacks one, and `propagate_sale_ends`
copies a new end to related sales, so the order of the observations does not matter.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from sqlalchemy import Connection, and_, bindparam, exists, select

from steamstore.items import Kind, ProductKey
from steamstore.storage.bulk import Row, ids_by_kind, select_in, update_in, update_rows
from steamstore.storage.imported import is_observed
from steamstore.storage.schema.history import current_prices, prices
from steamstore.storage.schema.products import PRODUCTS, bundle_apps, bundle_subs, subs
from steamstore.storage.writes.imported_returns import update_returns
from steamstore.storage.writes.price_rules import SALE_GAP
from steamstore.storage.writes.registry import lock
from steamstore.storage.writes.revisions import note_revised

# A part's sale that is first seen later than this after a bundle's price is not in that price.
PARTS_SEEN_WITHIN = timedelta(hours=12)
# Each currency rounds a discounted price in its own way.
PERCENT_MARGIN = 3

_PARTS = {Kind.APP: bundle_apps.c.app_id, Kind.SUB: bundle_subs.c.sub_id}
_SERIES = ("kind", "product_id", "country")
_LATER = prices.alias("later")
_past, _later = prices.c, _LATER.c
_IS_CURRENT = and_(*(current_prices.c[name] == _past[name] for name in (*_SERIES, "valid_from")))
_ON_SALE = (
    select(prices, current_prices.c.seen_at)
    .outerjoin_from(prices, current_prices, _IS_CURRENT)
    .where(_past.final < _past.regular, is_observed())
)
_REPLACEMENT = exists().where(
    *(_later[name] == _past[name] for name in _SERIES),
    _later.valid_from > _past.valid_from,
    is_observed(_LATER),
)


class StatedSale(NamedTuple):
    """A sale whose end is known."""

    percent: float
    offer_id: int | None
    first_seen_at: datetime
    ends_at: datetime


def end_of_same_sale(row: Row, sales: Iterable[StatedSale]) -> datetime | None:
    """`row` is a price on sale, with the `seen_at` of an observation."""
    ends = (
        sale.ends_at
        for sale in sales
        if abs(sale.percent - _percent_off(row)) <= PERCENT_MARGIN
        and (sale.offer_id == row["offer_id"] or None in (sale.offer_id, row["offer_id"]))
        and sale.first_seen_at - SALE_GAP <= row["seen_at"] < sale.ends_at
    )
    return min(ends, default=None)


def end_of_parts(row: Row, sales: Iterable[StatedSale]) -> datetime | None:
    seen_at = row["seen_at"]
    ends = (
        each.ends_at for each in sales if each.first_seen_at - PARTS_SEEN_WITHIN <= seen_at < each.ends_at
    )
    return min(ends, default=None)


def find_sale_ends(
    connection: Connection, kind: Kind, country: str, ids: Collection[int], at: datetime
) -> None:
    """Give an end to the sales of these products that were seen `at` that moment, and lack one."""
    if not ids:
        return
    lacking = _on_sale(connection, kind, ids, at, _past.country == country, _past.sale_ends_at.is_(None))
    lacking = [row | {"seen_at": at} for row in lacking if row["valid_from"] <= at]
    ids = {row["product_id"] for row in lacking}
    same = _stated(connection, _same_offer(connection, kind, ids), at)
    parts = _stated(connection, _parts(connection, ids if kind is Kind.BUNDLE else ()), at)
    ends = [
        end_of_parts(row, parts[row["product_id"]]) or end_of_same_sale(row, same[row["product_id"]])
        for row in lacking
    ]
    _set_ends(connection, kind, zip(lacking, ends, strict=True))
    found = [row["product_id"] for row, end in zip(lacking, ends, strict=True) if end]
    propagate_sale_ends(connection, kind, country, dict.fromkeys(found), at)


def propagate_sale_ends(
    connection: Connection, kind: Kind, country: str, earlier: Mapping[int, datetime | None], at: datetime
) -> None:
    """Copy the ends that were learnt `at` that moment. `earlier` has each product's previous end."""
    if not earlier:
        return
    stated = _on_sale(connection, kind, earlier, at, _past.country == country, _past.sale_ends_at > at)
    by_id = {row["product_id"]: row for row in stated if row["valid_from"] <= at}
    related = _same_offer(connection, kind, by_id)
    by_end: dict[datetime, dict[ProductKey, Row]] = defaultdict(dict)
    for product_id, keys in related.items():
        by_end[by_id[product_id]["sale_ends_at"]] |= dict.fromkeys(keys, by_id[product_id])
    for end, sources in by_end.items():
        differs = _past.sale_ends_at.is_(None) | (_past.sale_ends_at != end)
        for other_kind, ids in ids_by_kind(sources).items():
            ends = []
            for row in _on_sale(connection, other_kind, ids, at, differs):
                source = sources[ProductKey(other_kind, row["product_id"])]
                # A sale that ended before this one was seen is another.
                if (row["sale_ends_at"] or end) > source["valid_from"]:
                    ends.append((row, end_of_same_sale(row, [_as_sale(source)])))
            _set_ends(connection, other_kind, ends)
    parts = {key for keys in related.values() for key in keys if key.kind in _PARTS}
    _propagate_to_bundles(connection, parts, set(earlier.values()), at)


def _propagate_to_bundles(
    connection: Connection, parts: Iterable[ProductKey], replaced: set[datetime | None], at: datetime
) -> None:
    holding = {
        row["bundle_id"]
        for kind, ids in ids_by_kind(parts).items()
        for row in select_in(connection, select(_PARTS[kind].table.c.bundle_id), _PARTS[kind], ids)
    }
    rows = _on_sale(connection, Kind.BUNDLE, holding, at)
    sales = _stated(connection, _parts(connection, {row["product_id"] for row in rows}), at)
    ends = []
    for row in rows:
        end, stored = end_of_parts(row, sales[row["product_id"]]), row["sale_ends_at"]
        if end and (stored is None or end < stored or stored in replaced):
            ends.append((row, end))
    _set_ends(connection, Kind.BUNDLE, ends)


def _same_offer(connection: Connection, kind: Kind, ids: Collection[int]) -> dict[int, list[ProductKey]]:
    """Each product itself and, for an app or its own sub, the other."""
    keys = {each: [ProductKey(kind, each)] for each in ids}
    if kind is not Kind.BUNDLE:
        this, other, other_kind = subs.c.own_app_id, subs.c.id, Kind.SUB
        if kind is Kind.SUB:
            this, other, other_kind = other, this, Kind.APP
        for row in select_in(connection, select(this, other).where(other.is_not(None)), this, ids):
            keys[row[this.name]].append(ProductKey(other_kind, row[other.name]))
    return keys


def _parts(connection: Connection, bundle_ids: Collection[int]) -> dict[int, list[ProductKey]]:
    """Each bundle's parts, with their own subs or apps, which share their sales."""
    keys: dict[int, list[ProductKey]] = defaultdict(list)
    for kind, part in _PARTS.items():
        bundle = part.table.c.bundle_id
        rows = select_in(connection, select(bundle, part), bundle, bundle_ids)
        same = _same_offer(connection, kind, {row[part.name] for row in rows})
        for row in rows:
            keys[row["bundle_id"]] += same[row[part.name]]
    return keys


def _stated(
    connection: Connection, related: Mapping[int, list[ProductKey]], at: datetime
) -> dict[int, list[StatedSale]]:
    """For each id, the sales of its related products that are known to end after `at`, in any country."""
    sales = defaultdict(list)
    for kind, ids in ids_by_kind(key for keys in related.values() for key in keys).items():
        query = select(prices).where(_past.kind == kind.value, _past.final < _past.regular, is_observed())
        for row in select_in(connection, query.where(_past.sale_ends_at > at), _past.product_id, ids):
            sales[kind, row["product_id"]].append(_as_sale(row))
    return defaultdict(
        list, {each: [sale for key in keys for sale in sales[key]] for each, keys in related.items()}
    )


def _as_sale(row: Row) -> StatedSale:
    return StatedSale(_percent_off(row), row["offer_id"], row["valid_from"], row["sale_ends_at"])


def _percent_off(row: Row) -> float:
    return float(100 - 100 * row["final"] / row["regular"])


def _on_sale(connection: Connection, kind: Kind, ids: Iterable[int], at: datetime, *where: Any) -> list[Row]:
    """The history's sales that were in force `at` that moment or later, each with a `seen_at`."""
    query = _ON_SALE.where(_past.kind == kind.value, *where, ~_REPLACEMENT.where(_later.valid_from <= at))
    return [
        row | {"seen_at": max(row["valid_from"], min(row["seen_at"] or row["valid_from"], at))}
        for row in select_in(connection, query, _past.product_id, ids)
    ]


def _set_ends(connection: Connection, kind: Kind, ends: Iterable[tuple[Row, datetime | None]]) -> None:
    key = prices.primary_key.columns.keys()
    rows: list[Row] = [
        {name: row[name] for name in key} | {"sale_ends_at": end}
        for row, end in ends
        if end and end != row["sale_ends_at"]
    ]
    if not rows:
        return
    ids = {row["product_id"] for row in rows}
    lock(connection, kind, ids)
    update_in(connection, PRODUCTS[kind].c.id, ids, {"document_is_stale": True})
    update_rows(connection, prices, rows)
    update_returns(connection, kind, ids)
    note_revised(connection, rows)
    is_current = (current_prices.c[name] == bindparam(f"of_{name}") for name in key)
    parameters = [{f"of_{name}" if name in key else name: row[name] for name in row} for row in rows]
    connection.execute(current_prices.update().where(*is_current), parameters)
