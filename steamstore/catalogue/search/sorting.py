"""The orders of search results, and a short cut to their first pages."""

from enum import StrEnum
from typing import Any

from sqlalchemy import ColumnElement, Connection, case, cast, null, select, true

from steamstore.catalogue.prices import sale_runs
from steamstore.catalogue.search.conditions import price_now
from steamstore.catalogue.search.matching import Matcher
from steamstore.catalogue.search.parts import ZERO, Query
from steamstore.catalogue.search.planning import using_index
from steamstore.items import Kind
from steamstore.storage.schema.history import current_prices
from steamstore.storage.schema.products import PRODUCTS, apps


class Sort(StrEnum):
    """Products that lack the value come last in either direction."""

    RELEVANCE = "relevance"
    """The best match for the text, then the most reviewed."""
    REVIEWS = "reviews"
    RATING = "rating"
    PRICE = "price"
    DISCOUNT = "discount"
    RELEASE = "release"
    TITLE = "title"
    ID = "id"

    @property
    def descends(self) -> bool:
        """Whether the greatest comes first unless the order is reversed."""
        return self not in {Sort.PRICE, Sort.TITLE, Sort.ID}

    @property
    def is_by_price(self) -> bool:
        return self in {Sort.PRICE, Sort.DISCOUNT}


SORTED_BY = {
    Sort.RELEVANCE: apps.c.review_count,
    Sort.REVIEWS: apps.c.review_count,
    Sort.RATING: apps.c.review_percent,
    Sort.PRICE: current_prices.c.final,
    Sort.DISCOUNT: current_prices.c.discount_percent,
    Sort.RELEASE: apps.c.release_date,
    Sort.TITLE: apps.c.search_title,
    Sort.ID: apps.c.id,
}


def column_of(kind: Kind, name: str) -> ColumnElement[Any]:
    """A column of `apps` as another kind has it, which may be always null."""
    return PRODUCTS[kind].c[name] if name in PRODUCTS[kind].c else cast(null(), apps.c[name].type)


def sort_value(matcher: Matcher, kind: Kind, sort: Sort) -> ColumnElement[Any]:
    if not sort.is_by_price:
        return column_of(kind, SORTED_BY[sort].name)
    discount = case((sale_runs(matcher.now), current_prices.c.discount_percent), else_=ZERO)
    value = price_now(matcher.now) if sort is Sort.PRICE else discount
    # A removed product has no price to be sorted by, unless the removed are what was asked for.
    return value if matcher.filters.active is False else case((PRODUCTS[kind].c.is_active == true(), value))


def start_of_order(
    connection: Connection, matcher: Matcher, sort: Sort, reverse: bool, length: int
) -> tuple[Any, dict[Kind, Query]] | None:
    """The value that about `length` apps reach in the order, and the ids of the products that may reach it.

    Both come from an index. If the matches among those ids fill a page it is the right one, found without
    sorting every match. None if the order has no such start.
    """
    # An ended sale raises a price and lowers a discount, so the stored ones bound only the usual direction.
    if sort.is_by_price and reverse:
        return None
    descends = sort.descends != reverse
    column, values = _values(matcher, Kind.APP, sort)
    values = values.with_only_columns(column).order_by(column.desc() if descends else column)
    if (bound := connection.scalar(values.limit(1).offset(length))) is None:
        return None
    ids = {}
    for kind in matcher.kinds:
        if sort.is_by_price or column.name in PRODUCTS[kind].c:
            column, query = _values(matcher, kind, sort)
            ids[kind] = query.where(column >= bound if descends else column <= bound)
    return bound, ids


def _values(matcher: Matcher, kind: Kind, sort: Sort) -> tuple[ColumnElement[Any], Query]:
    """The stored column behind an order, and the ids that have a value in it."""
    if not sort.is_by_price:
        table = PRODUCTS[kind].alias()
        column = table.c[SORTED_BY[sort].name]
        return column, select(table.c.id).where(column.is_not(None))
    price, column = current_prices.c, SORTED_BY[sort]
    query = select(price.product_id).where(price.country == matcher.country, price.kind == kind.value)
    if sort is Sort.PRICE:
        return column, using_index(
            query.where(column.is_not(None)), current_prices, "ix_current_prices_final"
        )
    return column, using_index(query.where(column > ZERO), current_prices, "ix_current_prices_discount")
