"""Searches and deals: the matching products, sorted and paged."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from enum import StrEnum
from math import prod
from typing import Any

from sqlalchemy import (
    ColumnElement,
    Connection,
    FromClause,
    SelectBase,
    case,
    cast,
    func,
    literal_column,
    null,
    select,
    true,
    union,
    union_all,
)

from steamstore.catalogue.loading import load_records
from steamstore.catalogue.prices import sale_is_on, sale_runs
from steamstore.catalogue.records import ProductRecord
from steamstore.catalogue.search.conditions import price_now
from steamstore.catalogue.search.filters import Filters
from steamstore.catalogue.search.matching import (
    comparable_prices,
    compared_country,
    matching_conditions,
    sampled_shares,
    select_where,
)
from steamstore.catalogue.search.paging import ResultPage, offset_of
from steamstore.catalogue.search.sql import (
    ONE,
    ZERO,
    Among,
    Condition,
    HasPrice,
    Indexed,
    Query,
    Unless,
    using_index,
)
from steamstore.catalogue.search.titles import title_rank
from steamstore.config import Config
from steamstore.items import Kind, ProductKey
from steamstore.storage.schema.history import current_prices
from steamstore.storage.schema.products import PRODUCTS, apps

# How many times the rows that should fill a page are read, so that they nearly always do.
SPARE = 3

_KINDS = list(Kind)


class Sort(StrEnum):
    """Products that lack the value come last in either direction."""

    RELEVANCE = "relevance"
    """The best match for the text, then the most reviewed."""
    REVIEWS = "reviews"
    RATING = "rating"
    PRICE = "price"
    DISCOUNT = "discount"
    ENDS = "ends"
    """The sale that ends soonest."""
    RELEASE = "release"
    TITLE = "title"
    ID = "id"

    @property
    def descends(self) -> bool:
        """Whether the greatest comes first unless the order is reversed."""
        return self not in {Sort.PRICE, Sort.ENDS, Sort.TITLE, Sort.ID}

    @property
    def is_by_price(self) -> bool:
        return self in {Sort.PRICE, Sort.DISCOUNT, Sort.ENDS}


# The indexed column behind each order that has one.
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


def search(
    connection: Connection,
    config: Config,
    filters: Filters,
    *,
    sort: Sort = Sort.RELEVANCE,
    reverse: bool = False,
    page: int = 1,
    per_page: int = 25,
    lists: Collection[str] | None = None,
) -> ResultPage[ProductRecord]:
    """One page of the matching products.

    Without a country each carries its most recently seen price, unless prices are filtered or sorted by:
    then all carry the default country's, and the page's `country` says so. `lists` is as for `load_records`.
    """
    offset = offset_of(page, per_page)
    if sort.is_by_price or filters.compares_prices:
        filters = replace(filters, country=compared_country(connection, config, filters))
    prices = comparable_prices(connection, filters.country) if filters.country and sort.is_by_price else None
    order = _Order(filters, sort, reverse, config.clock.now(), prices)
    conditions = matching_conditions(connection, config, filters)
    keys, total = _find(connection, conditions, order, range(offset, offset + per_page))
    records = load_records(connection, config, keys, filters.country, lists)
    return ResultPage(items=records, total=total, page=page, per_page=per_page, country=filters.country)


def deals(
    connection: Connection,
    config: Config,
    filters: Filters,
    *,
    sort: Sort = Sort.DISCOUNT,
    reverse: bool = False,
    page: int = 1,
    per_page: int = 25,
    lists: Collection[str] | None = None,
) -> ResultPage[ProductRecord]:
    """As `search`, among active products that are on sale in the country now."""
    on_sale = replace(filters, min_discount=filters.min_discount or 1, active=True)
    return search(
        connection, config, on_sale, sort=sort, reverse=reverse, page=page, per_page=per_page, lists=lists
    )


def column_of(kind: Kind, name: str) -> ColumnElement[Any]:
    """A column of `apps` as another kind has it, which may be always null."""
    return PRODUCTS[kind].c[name] if name in PRODUCTS[kind].c else cast(null(), apps.c[name].type)


@dataclass(frozen=True)
class _Order:
    """The SQL of one sort. Ties go by reviews, kind and id, so that pages neither overlap nor leave gaps."""

    filters: Filters
    sort: Sort
    reverse: bool
    now: datetime
    prices: Condition | None
    """The `comparable_prices`, if the sort is by price."""

    @property
    def descends(self) -> bool:
        return self.sort.descends != self.reverse

    @property
    def ranks_titles(self) -> bool:
        return self.sort is Sort.RELEVANCE and bool(self.filters.text)

    def value(self, kind: Kind) -> ColumnElement[Any]:
        if not self.sort.is_by_price:
            return column_of(kind, SORTED_BY[self.sort].name)
        value: ColumnElement[Any] = price_now(self.now)
        if self.sort is Sort.DISCOUNT:
            value = case((sale_runs(self.now), current_prices.c.discount_percent), else_=ZERO)
        elif self.sort is Sort.ENDS:
            value = case((sale_is_on(self.now), current_prices.c.sale_ends_at))
        # A removed product has no price to be sorted by, unless the removed are what was asked for.
        return value if self.filters.active is False else case((PRODUCTS[kind].c.is_active == true(), value))

    def reaches(self, value: ColumnElement[Any], bound: Any) -> Condition:
        """Whether the value comes no later in the order than `bound`."""
        reaches: Condition = value >= bound if self.descends else value <= bound
        return reaches

    def rows(self, kind: Kind, conditions: Sequence[Condition]) -> Query:
        """The matches of one kind, with the columns that `page` sorts by."""
        columns = {
            "kind": literal_column(str(_KINDS.index(kind))),
            "id": column_of(kind, "id"),
            "sort_value": self.value(kind),
        }
        if self.sort not in {Sort.RELEVANCE, Sort.REVIEWS, Sort.ID}:
            columns["popularity"] = func.coalesce(column_of(kind, "review_count"), ZERO)
        if self.ranks_titles:
            columns["title_rank"] = title_rank(kind, self.filters.text)
        labelled = (each.label(name) for name, each in columns.items())
        return select_where(kind, conditions, *labelled, prices=self.prices)

    def page(self, rows: FromClause, window: range) -> Query:
        row = rows.c
        keys: list[ColumnElement[Any]] = []
        if self.ranks_titles:
            keys.append(row.title_rank.desc() if self.reverse else row.title_rank)
        if self.sort is not Sort.ID:
            keys.append(case((row.sort_value.is_(None), ONE), else_=ZERO))
        keys.append(row.sort_value.desc() if self.descends else row.sort_value)
        if "popularity" in row:
            keys.append(row.popularity.desc())
        # SQL Server refuses to sort by a constant, or twice by one column.
        if len(self.filters.kinds) > 1:
            keys.append(row.kind)
        if self.sort is not Sort.ID:
            keys.append(row.id)
        return select(row.kind, row.id).order_by(*keys).limit(len(window)).offset(window.start or None)

    def index(self, kind: Kind) -> tuple[ColumnElement[Any], Query]:
        """The indexed column behind the order, and the ids that have a value in it."""
        if not self.sort.is_by_price:
            table = PRODUCTS[kind].alias()
            column = table.c[SORTED_BY[self.sort].name]
            return column, select(table.c.id).where(column.is_not(None))
        column = SORTED_BY[self.sort]
        ids = select(current_prices.c.product_id).filter_by(country=self.filters.country, kind=kind.value)
        if self.sort is Sort.PRICE:
            return column, using_index(
                ids.where(column.is_not(None)), current_prices, "ix_current_prices_final"
            )
        return column, using_index(ids.where(column > ZERO), current_prices, "ix_current_prices_discount")


def _find(
    connection: Connection, conditions: Mapping[Kind, list[Condition]], order: _Order, window: range
) -> tuple[list[ProductKey], int]:
    """The products on one page, and the number on all."""
    if not conditions:
        return [], 0
    if first_rows := _first_rows(connection, conditions, order, window.stop):
        rows = connection.execute(order.page(union_all(*first_rows).subquery(), window)).all()
        if len(rows) == len(window):
            return _keys(rows), _count(connection, conditions, order.filters)
    # The matches are found once, and kept for both the page and the count.
    found = union_all(*(order.rows(kind, each) for kind, each in conditions.items())).cte("found")
    total = select(func.count()).select_from(found).correlate(None).label("total")
    if rows := connection.execute(order.page(found, window).add_columns(total)).all():
        return _keys(rows), rows[0].total
    return [], _count(connection, conditions, order.filters) if window.start else 0


def _first_rows(
    connection: Connection, conditions: Mapping[Kind, list[Condition]], order: _Order, wanted: int
) -> list[Query]:
    """The matches among the products that an index puts first in the order.

    If they fill the page it is the right one, found without sorting every match. The list is empty where
    no index has the order, or where so few products match that sorting them all is quicker.
    """
    if Kind.APP not in conditions or order.ranks_titles or order.sort not in SORTED_BY:
        return []
    # An ended sale raises a price and lowers a discount, so the stored ones bound only the usual direction.
    if order.sort.is_by_price and order.reverse:
        return []
    share = prod(sampled_shares(connection, Kind.APP, conditions[Kind.APP]))
    length = SPARE * wanted / share
    if length * SPARE > share * _rough_app_count(connection, order.now):
        return []
    column, ids = order.index(Kind.APP)
    values = ids.with_only_columns(column).order_by(column.desc() if order.descends else column)
    if (bound := connection.scalar(values.limit(1).offset(round(length)))) is None:
        return []
    queries = []
    for kind, of_kind in conditions.items():
        if order.sort.is_by_price or column.name in PRODUCTS[kind].c:
            column, ids = order.index(kind)
            is_early = order.reaches(order.value(kind), bound)
            priced = next((each for each in of_kind if isinstance(each, HasPrice)), None)
            start = Indexed(is_early, ids.where(order.reaches(column, bound)))
            if priced is not None and order.sort is Sort.DISCOUNT:
                # Thousands of sales tie at the top discount, and one pass over them beats a look-up of each.
                is_top_sale = priced.of_row & order.reaches(column, bound)
                start = HasPrice(PRODUCTS[kind].c.id, is_top_sale, priced.index)
                of_kind = [each for each in of_kind if each is not priced]
            queries.append(order.rows(kind, [start, is_early, *of_kind]))
    return queries


def _rough_app_count(connection: Connection, now: datetime) -> int:
    """It only chooses a plan, so each connection counts once an hour."""
    hour, count = connection.info.get("app_count", (None, 0))
    if hour != now.hour:
        count = connection.scalar(select(func.count()).select_from(apps)) or 0
        connection.info["app_count"] = now.hour, count
    return int(count)


def _count(connection: Connection, conditions: Mapping[Kind, list[Condition]], filters: Filters) -> int:
    total = 0
    for kind, of_kind in conditions.items():
        indexed = [each for each in of_kind if isinstance(each, Indexed)]
        left_out = [each.left_out for each in of_kind if isinstance(each, Unless)]
        if kind is not Kind.APP or filters.text or filters.ids or len(indexed + left_out) < len(of_kind):
            total += connection.scalar(select_where(kind, of_kind, func.count())) or 0
            continue
        # Counting in the indexes alone, less the few apps that are left out, saves looking up every match.
        total += _count_among(connection, indexed[0].ids if indexed else select(apps.c.id), indexed[1:])
        if left_out:
            total -= _count_among(connection, union(*map(select(apps.c.id).where, left_out)), indexed)
    return total


def _count_among(connection: Connection, ids: SelectBase, conditions: Sequence[Indexed]) -> int:
    rows = ids.subquery()
    query = select(func.count()).select_from(rows)
    return connection.scalar(query.where(*(Among(rows.c[0], each.ids) for each in conditions))) or 0


def _keys(rows: Iterable[Any]) -> list[ProductKey]:
    return [ProductKey(_KINDS[row.kind], row.id) for row in rows]
