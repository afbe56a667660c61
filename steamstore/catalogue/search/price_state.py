"""Which stored price a record carries, and what that price means at a given moment."""

from datetime import datetime, timedelta

from sqlalchemy import Connection, and_, bindparam, case, exists, false, or_, select, true

from steamstore.catalogue.search.conditions import is_lowest_now
from steamstore.catalogue.search.id_ranges import Ids
from steamstore.config import Config
from steamstore.items import Kind
from steamstore.steam.countries import currency_of
from steamstore.storage.bulk import Row
from steamstore.storage.schema.columns import MOMENT
from steamstore.storage.schema.history import current_prices

FRESH_HOURS = 48

# A record's name for each column of `current_prices` that it has.
STORED_PRICE_FIELDS = {
    **{name: name for name in ("country", "currency", "discount_percent", "sale_ends_at", "is_free_to_keep")},
    **{name: name for name in ("is_available", "price_of_parts")},
    **{name: f"price_{name}" for name in ("final", "regular", "lowest", "lowest_at", "seen_at")},
    "valid_from": "price_since",
}
PRICE_FIELDS = frozenset(
    (
        *STORED_PRICE_FIELDS.values(),
        "is_free",
        "is_lowest_now",
        "price_now",
        "discount_now",
        "sale_has_ended",
        "price_days_old",
    )
)

_HOUR = timedelta(hours=1)
_price = current_prices.c
_IN_ANY_COUNTRY = select(
    _price.product_id,
    _price.checked_at,
    *(_price[name] for name in STORED_PRICE_FIELDS),
    case((is_lowest_now(bindparam("now", type_=MOMENT)), true()), else_=false()).label("is_lowest"),
).where(_price.kind == bindparam("kind"), _price.checked_at.is_not(None))
_IN_ONE_COUNTRY = _IN_ANY_COUNTRY.where(_price.country == bindparam("country"))
# What is free in the first country is not asked about in the others, and `appdetails` cannot say "free".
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
_SELECTED = tuple(_IN_ANY_COUNTRY.selected_columns.keys())


def chosen_prices(
    connection: Connection, config: Config, kind: Kind, ids: Ids, country: str | None
) -> dict[int, Row]:
    """Each product's row of `current_prices` in `country`, or else the one most recently seen."""
    query = _IN_ONE_COUNTRY if country else _IN_ANY_COUNTRY
    chosen: dict[int, Row] = {}
    for row in ids.rows(connection, query, kind=kind.value, country=country, now=config.clock.now()):
        price, rival = dict(zip(_SELECTED, row, strict=True)), chosen.get(row[0])
        if rival is None or _is_preferred(config, price, rival):
            chosen[row[0]] = price
    if kind is Kind.APP and country and country in config.countries[1:]:
        countries = {"country": country, "first": config.country}
        for row in ids.rows(connection, _FREE_ABROAD, kind=kind.value, now=config.clock.now(), **countries):
            local = {"country": country, "currency": currency_of(country)}
            chosen[row[0]] = dict(zip(_SELECTED, row, strict=True)) | local
    return chosen


def price_fields(price: Row, is_active: bool, now: datetime) -> Row:
    """The `PRICE_FIELDS` of a record."""
    found = {field: price[name] for name, field in STORED_PRICE_FIELDS.items()} | price_state(
        price, is_active, now
    )
    found["is_free"] = price["regular"] == 0
    found["is_lowest_now"] = bool(found["discount_now"] and price["is_lowest"])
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
    # Within a day, a country that sells the product says more than one that does not.
    seen_at = price["seen_at"] or datetime.min  # noqa: DTZ901
    return seen_at.date(), bool(price["is_available"]) and price["final"] is not None, seen_at
