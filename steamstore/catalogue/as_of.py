"""Products as they stood at an earlier moment. A field without a history is null.

Filters and the choice of a price are SQL on the tables of present values. So the values of that moment are
put into those same tables in a temporary database, and the same SQL runs there.
"""

import sqlite3
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cache

from sqlalchemy import Connection, Engine, NullPool, create_engine, select

from steamstore.catalogue.loading import language_as_dict
from steamstore.catalogue.prices import PRICE_FIELDS, chosen_prices, price_fields
from steamstore.catalogue.records import ChangeType
from steamstore.catalogue.search.filters import Filters
from steamstore.catalogue.search.matching import matching_ids, price_country
from steamstore.clock import Clock
from steamstore.config import Config
from steamstore.errors import InputError
from steamstore.items import PAGE, UNKNOWN_TITLE, Kind
from steamstore.storage.bulk import Row, chunks, insert_dicts, insert_rows, select_in
from steamstore.storage.database import Database
from steamstore.storage.field_history import IS_RENAMING, values_as_of
from steamstore.storage.fields import FIELDS
from steamstore.storage.lowest import discount_percent, lowest_prices
from steamstore.storage.provenance import PARTIAL
from steamstore.storage.schema.columns import TITLE_LENGTH, fit, metadata
from steamstore.storage.schema.history import (
    availability,
    current_prices,
    events,
    field_history,
    link_events,
    prices,
    reviews,
)
from steamstore.storage.schema.products import PRODUCTS, app_details
from steamstore.storage.search_index import update_search_index
from steamstore.storage.writes.price_rules import blank_state
from steamstore.text import title_key

_REVIEW_FIELDS = ("review_count", "review_percent", "is_review_count_partial")
_ALWAYS_KNOWN = {"kind", "id", "first_seen_at", "is_active", *_REVIEW_FIELDS}
_PRICE_FIELDS = PRICE_FIELDS - {"price_of_parts", "price_seen_at", "price_days_old"}
_WITH_HISTORY = {name for fields in FIELDS.values() for name, field in fields.items() if field.has_history}


@dataclass(frozen=True, slots=True)
class _StoppedClock(Clock):
    moment: datetime = datetime.min  # noqa: DTZ901

    def now(self) -> datetime:
        return self.moment


def has_history(kind: Kind, name: str) -> bool:
    """Whether a field of `ProductRecord` is known for earlier moments."""
    # An app's subs are those of its offers, where a bundle's are its contents.
    if (kind, name) == (Kind.APP, "sub_ids"):
        return False
    return name in _ALWAYS_KNOWN or name in _PRICE_FIELDS or name in _WITH_HISTORY


def matching_ids_as_of(
    database: Database, config: Config, filters: Filters, kind: Kind, moment: datetime
) -> set[int]:
    """The products that the filters matched at the moment. One that was not yet known has no values."""
    names = _fields_read(filters)
    if not names or kind not in filters.kinds:
        return database.read(matching_ids, config, filters, kind)
    country = database.read(price_country, config, filters)
    with _temporary_databases().connect() as past:
        # Every product, as a filter may look a name up among them all.
        for ids in chunks(sorted(database.read(matching_ids, config, Filters(), kind))):
            _put_products(past, kind, database.read(_products, kind, ids, names, moment))
            if filters.text:
                insert_dicts(past, field_history, database.read(_renamings, kind, ids, moment))
            if "drm_notice" in names:
                read = database.read(_with_page_read, ids, moment)
                insert_rows(past, app_details, [(each,) for each in read], ("app_id",))
            if filters.compares_prices:
                _put_prices(past, *database.read(_prices, kind, ids, [country], moment))
        return matching_ids(past, _at(config, moment), replace(filters, country=country), kind)


def stream_rows_as_of(
    database: Database,
    config: Config,
    batches: Iterable[tuple[Kind, Sequence[int]]],
    country: str | None,
    names: Collection[str],
    moment: datetime,
) -> Iterator[list[Row]]:
    """As `load_rows`, for each batch of ids."""
    # An app that is free in the first country may count as free in this one.
    countries = [country, config.country] if country else []
    with _temporary_databases().connect() as past:
        for kind, ids in batches:
            rows, priced = database.read(_products, kind, ids, names, moment), {}
            if _PRICE_FIELDS.intersection(names):
                _put_prices(past, *database.read(_prices, kind, ids, countries, moment))
                priced = chosen_prices(past, _at(config, moment), kind, ids, country)
                past.rollback()
            unknown = {name: None for name in names if not has_history(kind, name)}
            for row in rows:
                if "languages" in row:
                    row["languages"] = [language_as_dict(tuple(each)) for each in row["languages"]]
                if price := priced.get(row["id"]):
                    row.update(price_fields(price, row["is_active"], moment))
                row.update(unknown, kind=kind)
            yield rows


def _fields_read(filters: Filters) -> set[str]:
    names = set()
    for declared, value in filters.given():
        if declared.reads and has_history(Kind.APP, declared.reads):
            names.add(declared.reads)
        # Switched off, those filters leave nothing out.
        elif declared.reads and value is not False:
            raise InputError(
                f"the filter {declared.parameter} cannot be used as of an earlier moment: "
                f"{declared.reads} has no history"
            )
    return names


def _at(config: Config, moment: datetime) -> Config:
    return replace(config, clock=_StoppedClock(moment=moment))


@cache
def _temporary_databases() -> Engine:
    """Each connection is to an empty database of its own, in a file that SQLite deletes on closing."""
    with create_engine("sqlite://", poolclass=NullPool).connect() as model:
        metadata.create_all(model, checkfirst=False)
        schema = ";".join(model.exec_driver_sql("SELECT sql FROM sqlite_master WHERE sql NOT NULL").scalars())

    def connect() -> sqlite3.Connection:
        return sqlite3.connect("").executescript(f"BEGIN; {schema}; COMMIT").connection

    return create_engine("sqlite://", creator=connect, poolclass=NullPool)


def _products(
    connection: Connection, kind: Kind, ids: Collection[int], names: Collection[str], moment: datetime
) -> list[Row]:
    """The plain values of at least those named fields that have a history, but for the price's."""
    product = PRODUCTS[kind].c
    query = select(*product["id", "is_active", "first_seen_at"]).order_by(product.id)
    rows = select_in(connection, query, product.id, ids)
    values = values_as_of(connection, kind, ids, moment, names)
    was_active = _activity(connection, kind, ids, moment)
    needs_reviews = kind is Kind.APP and any(name in names for name in _REVIEW_FIELDS)
    counted = _reviews(connection, ids, moment) if needs_reviews else {}
    for row in rows:
        row |= values[row["id"]] | counted.get(row["id"], {})
        row["is_active"] = was_active.get(row["id"], row["is_active"])
    return rows


def _activity(connection: Connection, kind: Kind, ids: Collection[int], moment: datetime) -> dict[int, bool]:
    """Whether each product that has ever been removed was on the store at the moment."""
    rows = [
        row
        for table in (link_events, events)
        for row in select_in(connection, select(table).filter_by(kind=kind.value), table.c.product_id, ids)
    ]
    is_active: dict[int, bool] = {}
    for row in sorted(rows, key=lambda row: row["happened_at"]):
        came_back = row["event"] == ChangeType.RETURNED
        if row["happened_at"] <= moment:
            is_active[row["product_id"]] = came_back
        else:
            is_active.setdefault(row["product_id"], not came_back)
    return is_active


def _reviews(connection: Connection, ids: Collection[int], moment: datetime) -> dict[int, Row]:
    query = select(reviews).where(reviews.c.valid_from <= moment).order_by(*reviews.primary_key)
    counted = {app_id: dict(zip(_REVIEW_FIELDS, (None, None, False), strict=True)) for app_id in ids}
    for row in select_in(connection, query, reviews.c.app_id, ids):
        row["is_review_count_partial"] = row["source"] == PARTIAL
        counted[row["app_id"]] = {name: row[name] for name in _REVIEW_FIELDS}
    return counted


def _renamings(connection: Connection, kind: Kind, ids: Collection[int], moment: datetime) -> list[Row]:
    past = field_history.c
    query = select(field_history).filter_by(kind=kind.value, field="title")
    return select_in(connection, query.where(IS_RENAMING, past.valid_from <= moment), past.product_id, ids)


def _with_page_read(connection: Connection, ids: Collection[int], moment: datetime) -> set[int]:
    past, app = field_history.c, PRODUCTS[Kind.APP].c
    query = select(past.product_id).filter_by(kind=Kind.APP.value, field="title", source=PAGE)
    first_read = select_in(connection, query.where(past.valid_from <= moment), past.product_id, ids)
    last_read = select_in(connection, select(app.id).where(app.read_at <= moment), app.id, ids)
    return {row["product_id"] for row in first_read} | {row["id"] for row in last_read}


def _prices(
    connection: Connection,
    kind: Kind,
    ids: Collection[int],
    countries: Sequence[str | None],
    moment: datetime,
) -> tuple[list[Row], list[Row]]:
    """The rows of `current_prices` at the moment, and the earlier rows of `prices` of those on sale."""
    histories: dict[tuple[int, str], list[Row]] = defaultdict(list)
    states: dict[tuple[int, str], Row] = {}
    for table in (prices, availability):
        query = select(table).where(table.c.kind == kind.value, table.c.valid_from <= moment)
        query = query.where(table.c.country.in_(countries)) if countries else query
        for row in select_in(connection, query.order_by(*table.primary_key), table.c.product_id, ids):
            series = row["product_id"], row["country"]
            state = states.get(series) or states.setdefault(series, blank_state(kind.value, *series))
            if table is prices:
                histories[series].append(row)
                state |= row | {"is_available": True, "checked_at": row["valid_from"]}
            elif row["is_available"] is not None:
                state |= {"is_available": row["is_available"], "checked_at": row["valid_from"]}
            elif not state["checked_at"]:
                state["swept_on"] = row["valid_from"].date()
    for row in lowest_prices(connection, kind, ids, moment):
        states.get((row["product_id"], row["country"]), {}).update(row)
    for state in states.values():
        state["discount_percent"] = discount_percent(state["regular"], state["final"])
        state["is_listed"] = bool(state["checked_at"])
    on_sale = [
        row for series, rows in histories.items() if states[series]["discount_percent"] for row in rows
    ]
    return list(states.values()), on_sale


def _put_prices(past: Connection, states: list[Row], history: list[Row]) -> None:
    insert_dicts(past, current_prices, states)
    insert_dicts(past, prices, history)


def _put_products(past: Connection, kind: Kind, products: list[Row]) -> None:
    fields = [FIELDS[kind][name] for name in products[0] if name in FIELDS[kind]]
    rows = []
    for product in products:
        title = product["title"]
        row = {name: product[name] for name in ("id", "is_active")}
        row["search_title"] = None if title == UNKNOWN_TITLE else fit(title_key(title), TITLE_LENGTH)
        for field in fields:
            row |= {} if field.is_list else field.cells(product[field.name])
        rows.append(row)
    insert_dicts(past, PRODUCTS[kind], rows)
    update_search_index(past, kind, {}, rows)
    for field in fields:
        if field.is_list:
            members = [row for each in products for row in field.rows(each["id"], each[field.name])]
            insert_rows(past, field.table, members)
