"""Searches and deals: filtered, sorted and paged."""

from dataclasses import replace
from enum import StrEnum
from typing import Any

from sqlalchemy import ColumnElement, Connection, case, cast, func, literal_column, null, select, union_all

from steamstore.config import Config
from steamstore.items import Kind, ProductKey
from steamstore.storage.queries.filters import Filters
from steamstore.storage.queries.loading import Query, load_records
from steamstore.storage.queries.matching import Matcher
from steamstore.storage.queries.paging import Page, offset_of
from steamstore.storage.queries.records import ProductRecord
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


_KINDS = list(Kind)
_SORTED_BY = {
    Sort.RELEVANCE: "review_count",
    Sort.REVIEWS: "review_count",
    Sort.RATING: "review_percent",
    Sort.RELEASE: "release_date",
    Sort.TITLE: "search_title",
    Sort.ID: "id",
}


def search(
    connection: Connection,
    config: Config,
    filters: Filters,
    *,
    sort: Sort = Sort.RELEVANCE,
    reverse: bool = False,
    page: int = 1,
    per_page: int = 25,
) -> Page[ProductRecord]:
    """One page of the matching products.

    Without a country each carries its most recently seen price, unless prices are filtered or sorted by:
    then all carry the first configured country's, and the page's `country` says so.
    """
    offset = offset_of(page, per_page)
    matcher = Matcher(connection, config, filters, compares_prices=sort in {Sort.PRICE, Sort.DISCOUNT})
    keys = _keys(connection, matcher, sort, reverse, offset, per_page) if matcher.kinds else []
    if len(keys) < per_page and (keys or not offset):
        total = offset + len(keys)
    else:
        total = sum(connection.scalar(matching(matcher, kind, func.count())) or 0 for kind in matcher.kinds)
    records = load_records(connection, config, keys, matcher.country)
    return Page(items=records, total=total, page=page, per_page=per_page, country=matcher.country)


def deals(
    connection: Connection,
    config: Config,
    filters: Filters,
    *,
    sort: Sort = Sort.DISCOUNT,
    reverse: bool = False,
    page: int = 1,
    per_page: int = 25,
) -> Page[ProductRecord]:
    """As `search`, among active products that are on sale in the country now."""
    on_sale = replace(filters, min_discount=filters.min_discount or 1, active=True)
    return search(connection, config, on_sale, sort=sort, reverse=reverse, page=page, per_page=per_page)


def matching(matcher: Matcher, kind: Kind, *columns: ColumnElement[Any], with_prices: bool = False) -> Query:
    """Selects `columns` for the matching products of one kind."""
    query = select(*columns).select_from(PRODUCTS[kind]).where(*matcher.products(kind))
    if matcher.filters.compares_prices:
        return query.join(current_prices, matcher.price_of(kind)).where(*matcher.prices())
    return query.outerjoin(current_prices, matcher.price_of(kind)) if with_prices else query


def _keys(
    connection: Connection, matcher: Matcher, sort: Sort, reverse: bool, offset: int, limit: int
) -> list[ProductKey]:
    found = union_all(*(_sortable(matcher, kind, sort) for kind in matcher.kinds)).subquery()
    value = found.c.sort_value
    order: list[ColumnElement[Any]] = [value.desc() if sort.descends != reverse else value]
    if sort is not Sort.ID:
        order.insert(0, case((value.is_(None), literal_column("1")), else_=literal_column("0")))
        order += [found.c.popularity.desc(), found.c.id]
    if "match_rank" in found.c:
        order.insert(0, found.c.match_rank.desc() if reverse else found.c.match_rank)
    if len(matcher.kinds) > 1:
        order.append(found.c.kind)
    query = select(found.c.kind, found.c.id).order_by(*order).limit(limit).offset(offset or None)
    return [ProductKey(_KINDS[kind], product_id) for kind, product_id in connection.execute(query)]


def _sortable(matcher: Matcher, kind: Kind, sort: Sort) -> Query:
    def fact(name: str) -> ColumnElement[Any]:
        return PRODUCTS[kind].c[name] if name in PRODUCTS[kind].c else cast(null(), apps.c[name].type)

    value: ColumnElement[Any]
    if sort is Sort.PRICE:
        value = current_prices.c.final
    elif sort is Sort.DISCOUNT:
        value = case((matcher.sale_runs(), current_prices.c.discount_percent), else_=literal_column("0"))
    else:
        value = fact(_SORTED_BY[sort])
    columns: list[ColumnElement[Any]] = [
        literal_column(str(_KINDS.index(kind))).label("kind"),
        fact("id").label("id"),
        value.label("sort_value"),
        func.coalesce(fact("review_count"), literal_column("0")).label("popularity"),
    ]
    if sort is Sort.RELEVANCE and matcher.filters.text:
        columns.append(matcher.rank(kind).label("match_rank"))
    return matching(matcher, kind, *columns, with_prices=sort not in _SORTED_BY)
