"""Searches and deals: filtered, sorted and paged."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from sqlalchemy import (
    ColumnElement,
    Connection,
    FromClause,
    case,
    cast,
    func,
    literal_column,
    null,
    select,
    union_all,
)

from steamstore.config import Config
from steamstore.items import Kind, ProductKey
from steamstore.storage.queries import titles
from steamstore.storage.queries.conditions import sale_runs
from steamstore.storage.queries.filters import Filters
from steamstore.storage.queries.loading import Query, load_records
from steamstore.storage.queries.matching import Matcher, Start
from steamstore.storage.queries.paging import Page, offset_of
from steamstore.storage.queries.records import ProductRecord
from steamstore.storage.queries.sorting import SORTED_BY, Sort, near_the_top
from steamstore.storage.schema.history import current_prices
from steamstore.storage.schema.products import PRODUCTS, apps

_KINDS = list(Kind)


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
    matcher = Matcher(connection, config, filters, compares_prices=sort.is_by_price)
    window = range(offset, offset + per_page)
    keys: list[ProductKey] = []
    total = None
    if narrowed := near_the_top(connection, filters, matcher.country, sort, reverse):
        top = Matcher(
            connection, config, narrowed, start=Start.PRICES if sort.is_by_price else Start.PRODUCTS
        )
        keys, _ = _find(connection, top, sort, reverse, window, counts=False)
    if len(keys) < per_page:
        keys, total = _find(connection, matcher, sort, reverse, window, counts=True)
    if total is None:
        total = sum(connection.scalar(matcher.count(kind)) or 0 for kind in matcher.kinds)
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


def _find(
    connection: Connection, matcher: Matcher, sort: Sort, reverse: bool, window: range, *, counts: bool
) -> tuple[list[ProductKey], int | None]:
    """The products on one page and, if it comes cheaply, the number on all."""
    if not matcher.kinds:
        return [], 0
    matches = union_all(*(_sortable(matcher, kind, sort) for kind in matcher.kinds))
    # Where matches are costly to find they are found once, and kept for both the page and the count.
    filters = matcher.filters
    counts &= bool(filters.text or filters.compares_prices or filters.tags or filters.genres)
    found = matches.cte("found") if counts else matches.subquery("found")
    query = select(found.c.kind, found.c.id).order_by(*_order(found, sort, reverse, len(matcher.kinds) > 1))
    if counts:
        total = select(func.count()).select_from(found).correlate(None)
        query = query.add_columns(total.label("total"))
    rows = connection.execute(query.limit(len(window)).offset(window.start or None)).all()
    keys = [ProductKey(_KINDS[row[0]], row[1]) for row in rows]
    if len(keys) < len(window) and (keys or not window.start):
        return keys, window.start + len(keys)
    return keys, rows[0].total if rows and counts else None


def _order(found: FromClause, sort: Sort, reverse: bool, mixes_kinds: bool) -> Iterator[ColumnElement[Any]]:
    """A total order, so that pages neither overlap nor leave gaps."""
    if "match_rank" in found.c:
        yield found.c.match_rank.desc() if reverse else found.c.match_rank
    value = found.c.sort_value
    if sort is not Sort.ID:
        yield case((value.is_(None), literal_column("1")), else_=literal_column("0"))
    yield value.desc() if sort.descends != reverse else value
    if "popularity" in found.c:
        yield found.c.popularity.desc()
    if mixes_kinds:
        yield found.c.kind
    if sort is not Sort.ID:
        yield found.c.id


def _sortable(matcher: Matcher, kind: Kind, sort: Sort) -> Query:
    def fact(name: str) -> ColumnElement[Any]:
        return PRODUCTS[kind].c[name] if name in PRODUCTS[kind].c else cast(null(), apps.c[name].type)

    value: ColumnElement[Any]
    if sort is Sort.PRICE:
        value = current_prices.c.final
    elif sort is Sort.DISCOUNT:
        value = case((sale_runs(matcher.now), current_prices.c.discount_percent), else_=literal_column("0"))
    else:
        value = fact(SORTED_BY[sort].name)
    columns: list[ColumnElement[Any]] = [
        literal_column(str(_KINDS.index(kind))).label("kind"),
        fact("id").label("id"),
        value.label("sort_value"),
    ]
    if sort not in {Sort.RELEVANCE, Sort.REVIEWS, Sort.ID}:
        columns.append(func.coalesce(fact("review_count"), literal_column("0")).label("popularity"))
    if sort is Sort.RELEVANCE and matcher.filters.text:
        columns.append(titles.rank(kind, matcher.filters.text).label("match_rank"))
    return matcher.select(kind, *columns, with_prices=sort.is_by_price)
