"""Products as they stood at an earlier moment, in every field that has a history."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from datetime import datetime, timedelta

from sqlalchemy import Connection, select

from steamstore.catalogue.search.columns import Columns, as_column_value, load_columns
from steamstore.catalogue.search.id_ranges import Ids
from steamstore.catalogue.search.price_state import PRICE_FIELDS, chosen_prices, price_fields
from steamstore.catalogue.search.records import ChangeType
from steamstore.config import Config
from steamstore.items import Kind
from steamstore.storage.bulk import Row, select_in
from steamstore.storage.field_history import values_as_of
from steamstore.storage.lowest import discount_percent, lowest_prices
from steamstore.storage.schema.history import events, prices, reviews
from steamstore.storage.schema.products import PRODUCTS

_NO_PRICE: Row = {
    **dict.fromkeys(("currency", "regular", "final", "sale_ends_at", "valid_from")),
    "is_free_to_keep": False,
}
_NO_REVIEWS: Row = dict.fromkeys(("review_count", "review_percent"))


def load_columns_as_of(
    connection: Connection,
    config: Config,
    kind: Kind,
    ids: Collection[int],
    country: str | None,
    names: Sequence[str],
    moment: datetime,
) -> Columns:
    """As `load_columns`. A field without a history keeps its present value."""
    present = load_columns(connection, config, kind, ids, country, [*names, "id", "is_active"])
    columns = {name: list(values) for name, values in present.items()}
    then = defaultdict(dict, values_as_of(connection, kind, ids, moment))
    is_active = dict(zip(columns["id"], columns["is_active"], strict=True))
    is_active |= _activity(connection, kind, ids, moment)
    counted = _reviews(connection, ids, moment) if kind is Kind.APP else {}
    priced = (
        _prices(connection, config, kind, ids, country, moment) if PRICE_FIELDS.intersection(names) else {}
    )
    for place, each in enumerate(columns["id"]):
        values = then[each] | counted.get(each, {}) | {"is_active": is_active[each]}
        values |= price_fields(priced[each], is_active[each], moment) if each in priced else {}
        for name in values.keys() & columns.keys():
            columns[name][place] = as_column_value(name, values[name])
    return {name: columns[name] for name in names}


def _activity(connection: Connection, kind: Kind, ids: Collection[int], moment: datetime) -> dict[int, bool]:
    query = select(events).where(events.c.kind == kind.value).order_by(events.c.happened_at)
    is_active: dict[int, bool] = {}
    for row in select_in(connection, query, events.c.product_id, ids):
        came_back = row["event"] == ChangeType.RETURNED
        if row["happened_at"] <= moment:
            is_active[row["product_id"]] = came_back
        else:
            is_active.setdefault(row["product_id"], not came_back)
    return is_active


def _reviews(connection: Connection, ids: Collection[int], moment: datetime) -> dict[int, Row]:
    counted: dict[int, Row] = {}
    for row in select_in(connection, select(reviews).order_by(*reviews.primary_key), reviews.c.app_id, ids):
        counted.setdefault(row["app_id"], _NO_REVIEWS)
        if row["valid_from"] <= moment:
            counted[row["app_id"]] = {name: row[name] for name in _NO_REVIEWS}
    return counted


def _prices(
    connection: Connection,
    config: Config,
    kind: Kind,
    ids: Collection[int],
    country: str | None,
    moment: datetime,
) -> dict[int, Row]:
    """Rows like those of `chosen_prices`."""
    query = select(prices).where(prices.c.kind == kind.value, prices.c.valid_from <= moment)
    query = query.where(prices.c.country == country) if country else query
    histories = defaultdict(list)
    for row in select_in(connection, query.order_by(*prices.primary_key), prices.c.product_id, ids):
        histories[row["product_id"], row["country"]].append(row)
    lowest = {
        (row["product_id"], row["country"]): row for row in lowest_prices(connection, kind, ids, moment)
    }
    found = chosen_prices(connection, config, kind, Ids.of(connection, PRODUCTS[kind], ids), country)
    for product_id, price in found.items():
        series = product_id, price["country"]
        if price["seen_at"] and moment < min(price["checked_at"], price["seen_at"] + timedelta(days=1)):
            # If it is not sold there now, that was found later.
            price["is_available"] = True
        price |= (histories[series] or [_NO_PRICE])[-1]
        price |= lowest.get(series) or dict.fromkeys(("lowest", "lowest_at", "lowest_since"))
        price["discount_percent"] = discount_percent(price["regular"], price["final"])
        price["is_lowest"] = price["final"] == price["lowest"] and _was_dearer(price, histories[series])
    return found


def _was_dearer(price: Row, history: list[Row]) -> bool:
    """As in `conditions.is_lowest_now`."""
    comparable = [
        row["final"] or 0
        for row in history
        if row["currency"] == price["currency"]
        and row["valid_from"] >= (price["lowest_since"] or row["valid_from"])
    ]
    return max(comparable, default=0) > (price["final"] or 0)
