"""Reads prices: which stored price a record carries, what it means at a given moment, and its history."""

from collections.abc import Collection, Iterator
from datetime import datetime, timedelta
from typing import Any

from sqlalchemy import (
    ColumnElement,
    Connection,
    Select,
    and_,
    bindparam,
    case,
    exists,
    false,
    literal_column,
    or_,
    select,
    true,
)

from steamstore.config import Config
from steamstore.items import Kind
from steamstore.steam.countries import currency_of
from steamstore.storage.bulk import Row, chunks, is_among_ids, select_in
from steamstore.storage.lowest import discount_percent
from steamstore.storage.schema.columns import MOMENT
from steamstore.storage.schema.history import current_prices, prices

FRESH_HOURS = 48
# In a shorter history, nearly every sale is a new low.
FEWEST_DAYS = 30

# A record's name for each column of `current_prices` that it has.
_STORED_FIELDS = {
    **{name: name for name in ("country", "currency", "discount_percent", "sale_ends_at", "is_free_to_keep")},
    **{name: name for name in ("is_available", "price_of_parts")},
    **{name: f"price_{name}" for name in ("final", "regular", "lowest", "lowest_at", "seen_at")},
    "valid_from": "price_since",
}
PRICE_FIELDS = frozenset(
    (
        *_STORED_FIELDS.values(),
        "is_free",
        "is_lowest_now",
        "is_new_lowest",
        "price_now",
        "discount_now",
        "sale_has_ended",
        "price_days_old",
    )
)

_HOUR = timedelta(hours=1)
_price = current_prices.c


def sale_runs(now: datetime | ColumnElement[datetime]) -> ColumnElement[bool]:
    return or_(_price.sale_ends_at.is_(None), _price.sale_ends_at > now)


def sale_is_on(now: datetime | ColumnElement[datetime]) -> ColumnElement[bool]:
    # The partial indexes of sales match a literal 0, but not a bound parameter.
    return and_(_price.discount_percent > literal_column("0"), sale_runs(now))


def is_lowest_now(now: datetime | ColumnElement[datetime]) -> ColumnElement[bool]:
    """On sale at its lowest price, and seen dearer before. So a first price is never the lowest."""
    earlier = prices.alias("dearer").c
    was_dearer = exists().where(
        *(earlier[name] == _price[name] for name in ("kind", "product_id", "country", "currency")),
        earlier.final > _price.final,
        or_(_price.lowest_since.is_(None), earlier.valid_from >= _price.lowest_since),
    )
    return and_(sale_is_on(now), _price.final == _price.lowest, was_dearer)


# Since its lowest price was first seen, it has had another price, or has been at that one outside this sale.
_since = prices.alias("since").c
_HAS_RETURNED = exists().where(
    *(_since[name] == _price[name] for name in ("kind", "product_id", "country", "currency")),
    _since.valid_from >= _price.lowest_at,
    _since.valid_from < _price.valid_from,
    or_(
        _since.final != _price.final, _since.final == _since.regular, _since.sale_ends_at <= _price.valid_from
    ),
)
_long_ago = bindparam("long_ago", type_=MOMENT)
_HAS_LONG_HISTORY = exists().where(
    *(_since[name] == _price[name] for name in ("kind", "product_id", "country", "currency")),
    _since.valid_from <= _long_ago,
    or_(_price.lowest_since.is_(None), _price.lowest_since <= _long_ago),
)
_IN_ANY_COUNTRY = select(
    _price.product_id,
    _price.checked_at,
    *(_price[name] for name in _STORED_FIELDS),
    case((is_lowest_now(bindparam("now", type_=MOMENT)), true()), else_=false()).label("is_lowest"),
    case((and_(_price.final == _price.lowest, _HAS_RETURNED), true()), else_=false()).label("has_returned"),
    case((and_(_price.final < _price.regular, _HAS_LONG_HISTORY), true()), else_=false()).label("has_past"),
).where(_price.kind == bindparam("kind"), is_among_ids(_price.product_id), _price.checked_at.is_not(None))
_IN_ONE_COUNTRY = _IN_ANY_COUNTRY.where(_price.country == bindparam("country"))
# An app that is free in the first country counts as free in another, unless something stored says otherwise.
# Sweeps do not ask for its price there, as `appdetails` cannot tell free from not for sale.
_abroad = current_prices.alias("abroad").c
_FREE_ABROAD = _IN_ANY_COUNTRY.where(
    *(_price.country == bindparam("first"), _price.regular == 0, _price.is_available == true()),
    ~exists().where(
        *(_abroad.kind == _price.kind, _abroad.product_id == _price.product_id),
        _abroad.country == bindparam("country"),
        or_(
            _abroad.regular.is_not(None),
            _abroad.is_available == false(),
            and_(_abroad.swept_on.is_not(None), _abroad.is_listed == false()),
        ),
    ),
)


def chosen_prices(
    connection: Connection, config: Config, kind: Kind, ids: Collection[int], country: str | None
) -> dict[int, Row]:
    """Each product's row of `current_prices` in `country`, or else the one most recently seen."""
    chosen: dict[int, Row] = {}
    now = config.clock.now()
    given = {"kind": kind.value, "country": country, "first": config.country, "now": now}
    given["long_ago"] = now - timedelta(FEWEST_DAYS)

    def read(query: Select[*tuple[Any, ...]]) -> Iterator[Row]:
        for chunk in chunks(sorted(ids)):
            result = connection.execute(query, given | {"ids": chunk})
            names = list(result.keys())
            yield from (dict(zip(names, row, strict=True)) for row in result.all())

    for price in read(_IN_ONE_COUNTRY if country else _IN_ANY_COUNTRY):
        rival = chosen.get(price["product_id"])
        if rival is None or _is_preferred(config, price, rival):
            chosen[price["product_id"]] = price
    if kind is Kind.APP and country and country in config.countries[1:]:
        for price in read(_FREE_ABROAD):
            chosen[price["product_id"]] = price | {"country": country, "currency": currency_of(country)}
    return chosen


def price_histories(
    connection: Connection, kind: Kind, ids: Collection[int], country: str | None
) -> list[Row]:
    """The fields of a `PricePoint` for each change of price, by product and country, oldest first."""
    query = select(prices).where(prices.c.kind == kind.value).order_by(*list(prices.primary_key)[1:])
    if country:
        query = query.where(prices.c.country == country)
    rows = select_in(connection, query, prices.c.product_id, ids)
    for row in rows:
        row.update(kind=kind, discount_percent=discount_percent(row["regular"], row["final"]))
    return rows


def price_fields(price: Row, is_active: bool, now: datetime) -> Row:
    """A record's `PRICE_FIELDS`, from one of the `chosen_prices`."""
    found = {field: price[name] for name, field in _STORED_FIELDS.items()}
    found |= price_state(price, is_active, now)
    found["is_free"] = price["regular"] == 0
    found["is_lowest_now"] = bool(found["discount_now"] and price["is_lowest"])
    is_first_time = found["is_lowest_now"] and not price["has_returned"]
    found["is_new_lowest"] = None if is_first_time and not price["has_past"] else is_first_time
    return found


def price_state(price: Row, is_active: bool, now: datetime) -> Row:
    """The fields that depend on the time."""
    can_be_bought = is_active and price["is_available"]
    ends_at, seen_at = price["sale_ends_at"], price["seen_at"]
    has_ended = bool(price["discount_percent"]) and ends_at is not None and ends_at <= now
    hours_old = (now - seen_at) // _HOUR if seen_at else 0
    return {
        "price_now": price["regular" if has_ended else "final"] if can_be_bought else None,
        "discount_now": (price["discount_percent"] or None) if can_be_bought and not has_ended else None,
        "sale_has_ended": has_ended,
        "price_days_old": hours_old // 24 if hours_old > FRESH_HOURS else None,
    }


def country_order(config: Config, country: str) -> tuple[int, str]:
    """Sorts the configured countries first."""
    return (*config.countries, country).index(country), country


def _is_preferred(config: Config, price: Row, rival: Row) -> bool:
    ours, theirs = _recency(price), _recency(rival)
    if ours == theirs:
        return country_order(config, price["country"]) < country_order(config, rival["country"])
    return ours > theirs


def _recency(price: Row) -> tuple[object, ...]:
    # Within a day, prefer a country that sells the product.
    seen_at = price["seen_at"] or datetime.min  # noqa: DTZ901
    return seen_at.date(), bool(price["is_available"]) and price["final"] is not None, seen_at
