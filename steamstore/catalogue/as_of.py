"""Products as they stood at an earlier moment, in every field that has a history."""

from collections import defaultdict
from collections.abc import Collection
from datetime import datetime, timedelta

from sqlalchemy import Connection, select

from steamstore.catalogue.loading import language_as_dict, load_rows
from steamstore.catalogue.prices import PRICE_FIELDS, chosen_prices, price_fields, price_histories
from steamstore.catalogue.records import ChangeType
from steamstore.config import Config
from steamstore.items import Kind
from steamstore.storage.bulk import Row, select_in
from steamstore.storage.field_history import values_as_of
from steamstore.storage.lowest import discount_percent, lowest_prices
from steamstore.storage.schema.history import events, reviews

_NO_PRICE: Row = {
    **dict.fromkeys(("currency", "regular", "final", "sale_ends_at", "valid_from")),
    "is_free_to_keep": False,
}
_NO_REVIEWS: Row = dict.fromkeys(("review_count", "review_percent"))


def load_rows_as_of(
    connection: Connection,
    config: Config,
    kind: Kind,
    ids: Collection[int],
    country: str | None,
    names: Collection[str],
    moment: datetime,
) -> list[Row]:
    """As `load_rows`. A field without a history keeps its present value."""
    rows = load_rows(connection, config, kind, ids, country, set(names) - PRICE_FIELDS)
    values = values_as_of(connection, kind, ids, moment)
    was_active = _activity(connection, kind, ids, moment)
    counted = _reviews(connection, ids, moment) if kind is Kind.APP else {}
    needs_price = PRICE_FIELDS.intersection(names)
    priced = _prices(connection, config, kind, ids, country, moment) if needs_price else {}
    for row in rows:
        then = values.get(row["id"], {}) | counted.get(row["id"], {})
        if "languages" in then:
            then["languages"] = [language_as_dict(tuple(each)) for each in then["languages"]]
        row.update(then, is_active=was_active.get(row["id"], row["is_active"]))
        if price := priced.get(row["id"]):
            row.update(price_fields(price, row["is_active"], moment))
    return rows


def _activity(connection: Connection, kind: Kind, ids: Collection[int], moment: datetime) -> dict[int, bool]:
    """Whether each product that has ever been removed was on the store at the moment."""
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
    histories = defaultdict(list)
    for row in price_histories(connection, kind, ids, country):
        if row["valid_from"] <= moment:
            histories[row["product_id"], row["country"]].append(row)
    lowest = {
        (row["product_id"], row["country"]): row for row in lowest_prices(connection, kind, ids, moment)
    }
    found = chosen_prices(connection, config, kind, ids, country)
    for product_id, price in found.items():
        series = product_id, price["country"]
        if price["seen_at"] and moment < min(price["checked_at"], price["seen_at"] + timedelta(days=1)):
            # It was seen for sale around then, so any region lock was found later.
            price["is_available"] = True
        price |= (histories[series] or [_NO_PRICE])[-1]
        price |= lowest.get(series) or dict.fromkeys(("lowest", "lowest_at", "lowest_since"))
        price["discount_percent"] = discount_percent(price["regular"], price["final"])
        price["is_lowest"] = price["final"] == price["lowest"] and _was_dearer(price, histories[series])
    return found


def _was_dearer(price: Row, history: list[Row]) -> bool:
    """As in `prices.is_lowest_now`."""
    comparable = [
        row["final"] or 0
        for row in history
        if row["currency"] == price["currency"]
        and row["valid_from"] >= (price["lowest_since"] or row["valid_from"])
    ]
    return max(comparable, default=0) > (price["final"] or 0)
