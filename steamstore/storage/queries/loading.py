"""Records for products whose ids are known, at one statement a table."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import fields
from datetime import datetime
from functools import cache
from typing import Any

from sqlalchemy import Connection, Select, Table, bindparam, case, false, select, true

from steamstore.config import Config
from steamstore.items import Kind, Language, ProductKey
from steamstore.storage.bulk import Row, chunks
from steamstore.storage.queries.conditions import is_lowest_now
from steamstore.storage.queries.filters import PLATFORMS
from steamstore.storage.queries.price_state import price_state
from steamstore.storage.queries.records import ProductRecord, ProductSummary
from steamstore.storage.schema import products as tables
from steamstore.storage.schema.columns import MOMENT
from steamstore.storage.schema.history import current_prices
from steamstore.storage.writes.registry import ids_by_kind

Query = Select[*tuple[Any, ...]]

_IDS = bindparam("ids", expanding=True, type_=tables.apps.c.id.type)
_price = current_prices.c
# The record's name for each column of `current_prices` that it has.
_PRICE_FIELDS = {
    **{name: name for name in ("country", "currency", "discount_percent", "sale_ends_at", "is_free_to_keep")},
    **{name: name for name in ("is_available", "price_of_parts")},
    **{name: f"price_{name}" for name in ("final", "regular", "lowest", "lowest_at", "seen_at")},
    "valid_from": "price_since",
}
_PRICES = select(
    _price.product_id,
    *(_price[name] for name in _PRICE_FIELDS),
    case((is_lowest_now(bindparam("now", type_=MOMENT)), true()), else_=false()).label("is_lowest"),
).where(_price.product_id.in_(_IDS), _price.checked_at.is_not(None))

_LISTS = {
    Kind.APP: {
        "developers": tables.app_developers,
        "publishers": tables.app_publishers,
        "genres": tables.app_genres,
        "tags": tables.app_tags,
        "features": tables.app_features,
        "screenshots": tables.app_screenshots,
        "dlc_ids": tables.app_dlc,
    },
    Kind.BUNDLE: {"app_ids": tables.bundle_apps, "sub_ids": tables.bundle_subs},
    Kind.SUB: {"app_ids": tables.sub_apps},
}


def load_summaries(
    connection: Connection, config: Config, keys: Iterable[ProductKey], country: str | None
) -> dict[ProductKey, ProductSummary]:
    """Those of the products that exist, priced in `country` or else where a price was last seen."""
    return {
        ProductKey(kind, product_id): ProductSummary(**row)
        for kind, ids in ids_by_kind(keys).items()
        for product_id, row in _rows(connection, config, ProductSummary, kind, ids, country).items()
    }


def load_records(
    connection: Connection, config: Config, keys: Sequence[ProductKey], country: str | None
) -> list[ProductRecord]:
    """As `load_summaries`, in full and in the order of `keys`."""
    records = {}
    for kind, ids in ids_by_kind(keys).items():
        found = {}
        for product_id, row in _rows(connection, config, ProductRecord, kind, ids, country).items():
            platforms = [name for name in PLATFORMS if row.pop(f"on_{name}", None)]
            records[kind, product_id] = found[product_id] = ProductRecord(**row, platforms=platforms)
        _add_lists(connection, kind, found)
    return [records[key] for key in keys if key in records]


def load_titles(connection: Connection, keys: Iterable[ProductKey]) -> dict[ProductKey, Row]:
    """The `title` and `banner_url` of each product."""
    titles = {}
    for kind, ids in ids_by_kind(keys).items():
        table = tables.PRODUCTS[kind]
        query = select(table.c.id, table.c.title, table.c.banner_url).where(table.c.id.in_(_IDS))
        for row in _dicts(connection, query, ids):
            titles[ProductKey(kind, row.pop("id"))] = row
    return titles


def members(connection: Connection, table: Table, owners: Collection[int], width: int = 1) -> Iterator[Any]:
    """The owner and the first `width` values of each entry in the owners' lists, in the page's order."""
    for chunk in chunks(sorted(owners)):
        yield from connection.execute(_list_query(table, width), {"ids": chunk}).all()


def country_order(config: Config, country: str) -> tuple[int, str]:
    """Sorts the configured countries first."""
    return (*config.countries, country).index(country), country


def _rows(
    connection: Connection,
    config: Config,
    shape: type,
    kind: Kind,
    ids: Collection[int],
    country: str | None,
) -> dict[int, Row]:
    rows: dict[int, Row] = {
        row["id"]: row | {"kind": kind} for row in _dicts(connection, _product_query(shape, kind), ids)
    }
    query = _PRICES.where(_price.kind == kind.value, *([_price.country == country] if country else []))
    now = config.clock.now()
    chosen: dict[int, Row] = {}
    for price in _dicts(connection, query.params(now=now), rows):
        rival = chosen.get(price["product_id"])
        if rival is None or _is_preferred(config, price, rival):
            chosen[price["product_id"]] = price
    for product_id, price in chosen.items():
        row = rows[product_id]
        row |= {field: price[name] for name, field in _PRICE_FIELDS.items()}
        row |= price_state(price, row["is_active"], now)
        row["is_free"] = price["regular"] == 0
        row["is_lowest_now"] = bool(row["discount_now"] and price["is_lowest"])
    return rows


def _is_preferred(config: Config, price: Row, rival: Row) -> bool:
    ours, theirs = _recency(price), _recency(rival)
    if ours == theirs:
        return country_order(config, price["country"]) < country_order(config, rival["country"])
    return ours > theirs


def _recency(price: Row) -> tuple[object, ...]:
    # Within a day, a country that sells the product says more than one that does not.
    seen_at = price["seen_at"] or datetime.min  # noqa: DTZ901
    return seen_at.date(), bool(price["is_available"]) and price["final"] is not None, seen_at


def _add_lists(connection: Connection, kind: Kind, records: dict[int, ProductRecord]) -> None:
    for name, table in _LISTS[kind].items():
        lists = {product_id: getattr(record, name) for product_id, record in records.items()}
        for owner, value in members(connection, table, records):
            lists[owner].append(value)
    if kind is not Kind.APP:
        return
    for owner, name, interface, audio, subtitles in members(connection, tables.app_languages, records, 4):
        records[owner].languages.append(
            Language(name=name, interface=interface, audio=audio, subtitles=subtitles)
        )
    for owner, offer_kind, offer_id in members(connection, tables.app_offers, records, 2):
        ids = records[owner].bundle_ids if offer_kind == Kind.BUNDLE else records[owner].sub_ids
        if offer_id and offer_id not in ids:
            ids.append(offer_id)


def _dicts(connection: Connection, query: Query, ids: Collection[int]) -> Iterator[Row]:
    for chunk in chunks(sorted(ids)):
        result = connection.execute(query, {"ids": chunk})
        names = list(result.keys())
        yield from (dict(zip(names, row, strict=True)) for row in result.all())


@cache
def _product_query(shape: type, kind: Kind) -> Query:
    table = tables.PRODUCTS[kind]
    names = {field.name for field in fields(shape)}
    if shape is ProductRecord:
        names |= {f"on_{name}" for name in PLATFORMS}
    return select(*(column for column in table.c if column.name in names)).where(table.c.id.in_(_IDS))


@cache
def _list_query(table: Table, width: int) -> Query:
    owner, position, *values = table.c
    return select(owner, *values[:width]).where(owner.in_(_IDS)).order_by(owner, position)
