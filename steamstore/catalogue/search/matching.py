"""From filters to a statement: the one path that searches, exports, follows and analysis all take.

`matching_conditions` asks each filter for its SQL condition, and `select_where` makes a statement of them.
Prices are compared in one country, which `price_country` chooses.
"""

from collections.abc import Collection, Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any

from sqlalchemy import ColumnElement, Connection, FromClause, and_, case, false, or_, select, true

from steamstore.catalogue.search.conditions import is_active
from steamstore.catalogue.search.filters import MAX_IDS, About, Filters, Repeats
from steamstore.catalogue.search.sql import (
    ONE,
    ZERO,
    Among,
    Condition,
    HasPrice,
    Indexed,
    JoinInOrder,
    Query,
    Unless,
    using_index,
)
from steamstore.config import Config
from steamstore.items import Kind
from steamstore.steam.countries import currency_of
from steamstore.storage.bulk import chunks
from steamstore.storage.schema.history import current_prices
from steamstore.storage.schema.products import PRODUCTS

SAMPLE_SIZE = 200
# Passing over a product in a scan costs about this share of looking one up by its id.
SCAN_COST = 0.2

LATEST_PRICE_HELP = (
    "Unless a country is named, give each product's most recently seen price, whatever its country, "
    "in place of the first configured country's."
)

_price = current_prices.c


def matching_conditions(
    connection: Connection, config: Config, filters: Filters
) -> dict[Kind, list[Condition]]:
    """For each kind of product that can match, the conditions on its table, the narrowest first."""
    country = price_country(connection, config, filters)
    is_comparable = comparable_prices(connection, country) if country and filters.compares_prices else true()
    now = config.clock.now()
    return {
        kind: _narrowest_first(connection, kind, _conditions(connection, filters, kind, now, is_comparable))
        for kind in filters.kinds
    }


def _conditions(
    connection: Connection, filters: Filters, kind: Kind, now: datetime, is_comparable: Condition
) -> list[Condition]:
    of_product: list[Condition] = []
    of_price: list[Condition] = []
    for declared, given in filters.given():
        for value in given if declared.repeats is Repeats.ALL else [given]:
            made = declared.where(value, connection=connection, kind=kind, now=now) if declared.where else []
            (of_price if declared.about is About.PRICE else of_product).extend(
                made if isinstance(made, list) else [made]
            )
    if of_price:
        is_on_sale = filters.min_discount or filters.at_lowest or filters.giveaway
        index = "ix_current_prices_sales" if is_on_sale else "ix_current_prices_search"
        of_row = and_(_price.kind == kind.value, is_comparable, *of_price)
        of_product.append(HasPrice(PRODUCTS[kind].c.id, of_row, index))
        if filters.active is None:
            # A removed product keeps its last price, but cannot be bought for it.
            of_product.append(is_active(True, kind))
    return of_product


def _narrowest_first(connection: Connection, kind: Kind, conditions: list[Condition]) -> list[Condition]:
    """SQLite cannot tell a rare tag from a common one, so a sample decides where a statement starts."""
    if sum(not isinstance(each, Unless) for each in conditions) < 2:
        return sorted(conditions, key=lambda each: isinstance(each, Unless))
    shares = sampled_shares(connection, kind, conditions)
    costs = {
        each: share + (0 if isinstance(each, Indexed) else SCAN_COST)
        for each, share in zip(conditions, shares, strict=True)
    }
    return sorted(conditions, key=costs.__getitem__)


def sampled_shares(connection: Connection, kind: Kind, conditions: Sequence[Condition]) -> list[float]:
    """About what share of the products meets each condition. Never 0, as a sample may miss a few."""
    if not conditions:
        return []
    # `and_` makes a comparison of a constant, as SQL Server takes no bare 0 or 1 after WHEN.
    sample = select_where(kind, [], *(case((and_(each), ONE), else_=ZERO) for each in conditions))
    # In order of id: the index of a filtered column would give a sample of its lowest values.
    rows = connection.execute(sample.order_by(PRODUCTS[kind].c.id).limit(SAMPLE_SIZE)).all()
    return [(sum(row[place] for row in rows) + 1) / (len(rows) + 1) for place in range(len(conditions))]


def select_where(
    kind: Kind, conditions: Sequence[Condition], *columns: ColumnElement[Any], prices: Condition | None = None
) -> Query:
    """Selects from the products that meet the conditions. It starts from the first, if that is `Indexed`.

    Given the `comparable_prices`, the columns may also be of `current_prices`.
    """
    table, rest = PRODUCTS[kind], list(conditions)
    first = rest.pop(0) if rest and isinstance(rest[0], Indexed) else None
    priced = next((each for each in conditions if isinstance(each, HasPrice)), None)
    # The product's own row is looked up last, as the other conditions leave few that need it.
    rows: FromClause = table
    product_id: ColumnElement[int] = table.c.id
    if isinstance(first, HasPrice):
        rows, product_id = current_prices, _price.product_id
        rest.append(first.of_row)
    elif isinstance(first, Indexed):
        rows = first.ids.subquery()
        product_id = rows.c[0]
    if priced is not None and priced is not first:
        rows = JoinInOrder(rows, current_prices, (_price.product_id == product_id) & priced.of_row)
    if first is not None:
        rows = JoinInOrder(rows, table, table.c.id == product_id)
    if priced is None and prices is not None:
        is_own_price = and_(_price.product_id == table.c.id, _price.kind == kind.value, prices)
        rows = rows.outerjoin(current_prices, is_own_price)
    rest = [
        Among(product_id, each.rows) if isinstance(each, Among) else each
        for each in rest
        if each is not priced
    ]
    query = select(*columns).select_from(rows).where(*rest)
    query = using_index(query, current_prices, "ix_current_prices_search" if priced is None else priced.index)
    return using_index(query, table, f"ix_{table.name}_search").correlate(None)


def select_matching(
    connection: Connection, config: Config, filters: Filters, kind: Kind, *columns: ColumnElement[Any]
) -> Query:
    """Selects from the matching products of one kind."""
    if kind not in filters.kinds:
        return select_where(kind, [false()], *columns)
    conditions = matching_conditions(connection, config, replace(filters, kind=kind))
    return select_where(kind, conditions[kind], *columns)


def matching_ids(
    connection: Connection, config: Config, filters: Filters, kind: Kind, among: Collection[int] | None = None
) -> set[int]:
    """The ids of the matching products of one kind; if `among` is given, only of those ids, however many."""
    if among is not None:
        wanted = sorted(set(among).intersection(filters.ids or among))
        parts = (replace(filters, ids=tuple(part)) for part in chunks(wanted, MAX_IDS))
        return set().union(*(matching_ids(connection, config, part, kind) for part in parts))
    return set(connection.scalars(select_matching(connection, config, filters, kind, PRODUCTS[kind].c.id)))


def comparable_prices(connection: Connection, country: str) -> Condition:
    """The country's rows of `current_prices`, but for any in a currency that it no longer uses."""
    is_in_currency = or_(_price.currency == usual_currency(connection, country), _price.final == ZERO)
    return and_(_price.country == country, _price.is_available == true(), is_in_currency)


def price_country(connection: Connection, config: Config, filters: Filters) -> str | None:
    """The country whose prices the results carry. None if the filters neither name one nor compare prices."""
    return compared_country(connection, config, filters) if filters.compares_prices else filters.country


def compared_country(connection: Connection, config: Config, filters: Filters) -> str:
    """The country in which prices are compared, sorted or counted."""
    return filters.country or default_country(connection, config) or config.country


def default_country(connection: Connection, config: Config) -> str | None:
    """The first configured country that has prices."""
    priced = select(_price.country).where(_price.final.is_not(None)).limit(1)
    found = (connection.scalar(priced.where(_price.country == country)) for country in config.countries)
    return next(filter(None, found), None)


def with_default_country(connection: Connection, config: Config, filters: Filters) -> Filters:
    """Without a country, each product would carry the price of whichever country was swept last."""
    return filters if filters.country else replace(filters, country=default_country(connection, config))


def usual_currency(connection: Connection, country: str) -> str:
    """The currency that Steam is known to charge there, unless the stored prices say otherwise."""
    stored = select(_price.currency).where(_price.country == country, _price.final > 0).limit(1)
    expected = currency_of(country)
    found = connection.scalar(stored.where(_price.currency == expected))
    return found or connection.scalar(stored) or expected
