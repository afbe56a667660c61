"""The fields of many products, as a list of values for each. Records and exports are made from this."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import MISSING, fields
from functools import cache, lru_cache
from operator import itemgetter
from typing import Any

from sqlalchemy import Connection, Table, and_, bindparam, false, func, select

from steamstore.catalogue.search.id_ranges import Ids, Query
from steamstore.catalogue.search.packed import read_packed, read_packed_lists
from steamstore.catalogue.search.price_state import (
    PRICE_FIELDS,
    STORED_PRICE_FIELDS,
    chosen_prices,
    price_fields,
)
from steamstore.catalogue.search.records import ProductRecord
from steamstore.config import Config
from steamstore.items import Kind
from steamstore.storage.bulk import is_among_ids
from steamstore.storage.fields import FIELDS, Field
from steamstore.storage.schema.history import current_prices
from steamstore.storage.schema.products import PLATFORMS, PRODUCTS, app_offers

Columns = dict[str, Any]
"""Each value is a list, or one of the classes of `packed`."""

_DECLARED = {field.name: field for field in fields(ProductRecord)}
_NO_PRICE = {name: _DECLARED[field].default for name, field in STORED_PRICE_FIELDS.items()}
_PLAIN_PRICE_FIELDS = {"is_free", *STORED_PRICE_FIELDS.values()}
_OFFERED = {"bundle_ids": Kind.BUNDLE.value, "sub_ids": Kind.SUB.value}


def load_columns(
    connection: Connection,
    config: Config,
    kind: Kind,
    ids: Collection[int],
    country: str | None,
    names: Sequence[str],
) -> Columns:
    """The named fields of `ProductRecord`, as JSON has them, for those products that exist, in order of id.

    Prices are in `country`, or else where one was last seen.
    """
    table, wanted = PRODUCTS[kind], Ids.of(connection, PRODUCTS[kind], ids)
    own_names = tuple(name for name in table.c.keys() if name in {"id", "is_active", *names})  # noqa: SIM118
    own_names += tuple(f"on_{name}" for name in PLATFORMS if kind is Kind.APP and "platforms" in names)
    needs_price = PRICE_FIELDS.intersection(names)
    # These need neither a choice between countries nor the time, so they can come with the products' rows.
    has_plain_price = bool(country == config.country and needs_price and needs_price <= _PLAIN_PRICE_FIELDS)
    columns = _packed(connection, kind, wanted, own_names, country if has_plain_price else None)
    if not columns:
        rows = [row for row in wanted.rows(connection, _select(table, own_names)) if row[0] in wanted]
        columns = _transposed(own_names, rows)
    found = columns["id"] = list(columns["id"])
    columns["kind"] = [kind] * len(found)
    if "on_windows" in columns:
        flags = zip(*(columns[f"on_{name}"] for name in PLATFORMS), strict=True)
        columns["platforms"] = [
            [name for name, on in zip(PLATFORMS, each, strict=True) if on] for each in flags
        ]
    by_table = defaultdict(list)
    for name in names:
        if name in FIELDS[kind] and name not in columns:
            by_table[FIELDS[kind][name].table].append(FIELDS[kind][name])
    for stored in by_table.values():
        columns |= (_lists if stored[0].is_list else _details)(connection, wanted, found, stored)
    if kind is Kind.APP and _OFFERED.keys() & names:
        columns |= _offered(connection, wanted, found)
    if not needs_price <= columns.keys():
        columns |= _prices(connection, config, kind, wanted, country, columns, names)
    return {name: columns[name] if name in columns else _unknown(name, len(found)) for name in names}


def as_column_value(name: str, value: Any) -> Any:
    """A plain value of `storage.fields` as a column holds it."""
    return list(map(_language, map(tuple, value))) if name == "languages" else value


@lru_cache(maxsize=1024)
def _language(row: tuple[Any, ...]) -> dict[str, Any]:
    return dict(zip(("name", "interface", "audio", "subtitles"), row, strict=True))


def _unknown(name: str, count: int) -> list[Any]:
    field = _DECLARED[name]
    if field.default_factory is MISSING:
        return [field.default] * count
    return [field.default_factory() for _ in range(count)]


def _can_pack(connection: Connection, wanted: Ids) -> bool:
    return wanted.is_dense and connection.dialect.name == "sqlite"


def _packed(
    connection: Connection, kind: Kind, wanted: Ids, names: tuple[str, ...], country: str | None
) -> Columns | None:
    """The products' own columns and, with a `country`, the `_PLAIN_PRICE_FIELDS`."""
    if not _can_pack(connection, wanted):
        return None
    ids = sorted(wanted.ids)
    columns = read_packed(connection, _own_query(kind, names, bool(country)), ids=ids, country=country)
    # SQLite reads them in order of id, and is quicker if it is not asked to.
    return columns if columns and list(columns["id"]) == ids else None


@cache
def _own_query(kind: Kind, names: tuple[str, ...], with_price: bool) -> Query:
    table, price = PRODUCTS[kind], current_prices.c
    query: Query = select(*table.c[names]).where(is_among_ids(table.c.id))
    if not with_price:
        return query
    stored: dict[str, Any] = {field: price[name] for name, field in STORED_PRICE_FIELDS.items()}
    stored |= {"is_free": price.regular == 0}
    stored |= {name: func.coalesce(stored[name], false()) for name in ("is_free", "is_free_to_keep")}
    is_its_price = and_(
        *(price.kind == kind.value, price.product_id == table.c.id),
        *(price.country == bindparam("country"), price.checked_at.is_not(None)),
    )
    labelled = (column.label(name) for name, column in stored.items())
    return query.add_columns(*labelled).outerjoin_from(table, current_prices, is_its_price)


def _prices(
    connection: Connection,
    config: Config,
    kind: Kind,
    wanted: Ids,
    country: str | None,
    products: Columns,
    names: Sequence[str],
) -> Columns:
    derived = PRICE_FIELDS.intersection(names) - _PLAIN_PRICE_FIELDS
    chosen = chosen_prices(connection, config, kind, wanted, country)
    prices, now = [chosen.get(each, _NO_PRICE) for each in products["id"]], config.clock.now()
    columns = {field: list(map(itemgetter(name), prices)) for name, field in STORED_PRICE_FIELDS.items()}
    columns["is_free"] = [regular == 0 for regular in columns["price_regular"]]
    if derived:
        states = [price_fields(*each, now) for each in zip(prices, products["is_active"], strict=True)]
        columns |= {name: [state[name] for state in states] for name in derived}
    return columns


def _lists(connection: Connection, wanted: Ids, found: list[int], stored: list[Field]) -> Columns:
    (field,) = stored
    names = (field.table.c[0].name, *(column.name for column in field.columns))
    is_languages = field.name == "languages"
    if _can_pack(connection, wanted):
        member = "(4 * has_interface + 2 * has_audio + has_subtitles) || name" if is_languages else names[1]
        read = _flagged_language if is_languages else field.columns[0].type.python_type
        if packed := read_packed_lists(connection, field.table.c[0], member, wanted, found, read):
            return {field.name: packed}
    rows = wanted.rows(connection, _select(field.table, names))
    return {
        field.name: _grouped(found, ((row[0], _language(row[1:])) for row in rows) if is_languages else rows)
    }


@lru_cache(maxsize=1024)
def _flagged_language(text: str) -> dict[str, Any]:
    """From a digit, whose three bits are the flags, and a name."""
    return _language((text[1:], *(bool(int(text[0]) & bit) for bit in (4, 2, 1))))


def _details(connection: Connection, wanted: Ids, found: list[int], stored: list[Field]) -> Columns:
    table = stored[0].table
    names = (table.c[0].name, *(field.name for field in stored))
    rows = {row[0]: row._asdict() for row in wanted.rows(connection, _select(table, names))}
    return {
        field.name: [
            field.of_cells(rows[each]) if each in rows else unknown
            for each, unknown in zip(found, _unknown(field.name, len(found)), strict=True)
        ]
        for field in stored
    }


def _offered(connection: Connection, wanted: Ids, found: list[int]) -> Columns:
    """The bundles and subs that each app's page offers, once each."""
    rows = wanted.rows(connection, _select(app_offers, ("app_id", "offer_kind", "offer_id")))
    offers = dict.fromkeys(map(tuple, rows))
    return {
        name: _grouped(found, ((app, offer) for app, of_kind, offer in offers if offer and of_kind == kind))
        for name, kind in _OFFERED.items()
    }


def _grouped(owners: list[int], pairs: Iterable[Any]) -> list[list[Any]]:
    members = defaultdict(list)
    for owner, member in pairs:
        members[owner].append(member)
    return [members[owner] for owner in owners]


def _transposed(names: Sequence[str], rows: Sequence[Sequence[Any]]) -> Columns:
    values = zip(*rows, strict=True) if rows else [()] * len(names)
    return dict(zip(names, map(list, values), strict=True))


@cache
def _select(table: Table, names: tuple[str, ...]) -> Any:
    return select(*(table.c[name] for name in names)).order_by(*table.primary_key)
