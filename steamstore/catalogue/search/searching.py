"""Searches and deals: filtered, sorted and paged."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from typing import Any

from sqlalchemy import (
    ColumnElement,
    Connection,
    FromClause,
    case,
    func,
    literal_column,
    select,
    union_all,
)

from steamstore.catalogue.loading import load_records
from steamstore.catalogue.records import ProductRecord
from steamstore.catalogue.search import titles
from steamstore.catalogue.search.filters import Filters
from steamstore.catalogue.search.matching import Matcher
from steamstore.catalogue.search.paging import ResultPage, offset_of
from steamstore.catalogue.search.parts import ZERO, Query, SortKey
from steamstore.catalogue.search.selection import Selection
from steamstore.catalogue.search.sorting import Sort, column_of, sort_value, start_of_order
from steamstore.config import Config
from steamstore.items import Kind, ProductKey

# How many times the rows that should fill a page are read, so that they nearly always do.
SPARE = 3

Columns = dict[str, ColumnElement[Any]]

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
    lists: Collection[str] | None = None,
) -> ResultPage[ProductRecord]:
    """One page of the matching products.

    Without a country each carries its most recently seen price, unless prices are filtered or sorted by:
    then all carry the default country's, and the page's `country` says so. `lists` is as for `load_records`.
    """
    offset = offset_of(page, per_page)
    matcher = Matcher(connection, config, filters, compares_prices=sort.is_by_price)
    keys, total = _find(connection, matcher, sort, reverse, range(offset, offset + per_page))
    records = load_records(connection, config, keys, matcher.country, lists)
    return ResultPage(items=records, total=total, page=page, per_page=per_page, country=matcher.country)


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


def _find(
    connection: Connection, matcher: Matcher, sort: Sort, reverse: bool, window: range
) -> tuple[list[ProductKey], int]:
    """The products on one page, and the number on all."""
    if not matcher.kinds:
        return [], 0
    if near_the_top := _near_the_top(connection, matcher, sort, reverse, window.stop):
        rows = connection.execute(_page(union_all(*near_the_top).subquery(), matcher, sort, reverse, window))
        if len(keys := _keys(rows)) == len(window):
            return keys, _count(connection, matcher)
    # The matches are found once, and kept for both the page and the count.
    found = union_all(*(_sortable(matcher, each, sort) for each in matcher.selections.values())).cte("found")
    total = select(func.count()).select_from(found).correlate(None).label("total")
    counted = connection.execute(_page(found, matcher, sort, reverse, window).add_columns(total)).all()
    if counted:
        return _keys(counted), counted[0].total
    return [], _count(connection, matcher) if window.start else 0


def _near_the_top(
    connection: Connection, matcher: Matcher, sort: Sort, reverse: bool, wanted: int
) -> list[Query]:
    """The matches at the start of the order, if there are so many matches that this saves time."""
    of_apps = matcher.selections.get(Kind.APP)
    if not of_apps or (sort is Sort.RELEVANCE and matcher.filters.text):
        return []
    length = round(SPARE * wanted * of_apps.product_count / max(of_apps.expected_matches, 1))
    if length * SPARE > of_apps.expected_matches:
        return []
    bound, ids = start_of_order(connection, matcher, sort, reverse, length) or (None, {})
    queries = []
    for kind, among in ids.items():
        value = sort_value(matcher, kind, sort)
        query = _sortable(matcher, matcher.selections[kind].starting_from(among), sort)
        queries.append(query.where(value >= bound if sort.descends != reverse else value <= bound))
    return queries


def _count(connection: Connection, matcher: Matcher) -> int:
    return sum(connection.scalar(matcher.count(kind)) or 0 for kind in matcher.kinds)


def _keys(rows: Iterable[Any]) -> list[ProductKey]:
    return [ProductKey(_KINDS[row.kind], row.id) for row in rows]


def _page(found: FromClause, matcher: Matcher, sort: Sort, reverse: bool, window: range) -> Query:
    query = select(found.c.kind, found.c.id)
    for key in _order(dict(found.c.items()), sort, reverse):
        if (key.value is found.c.kind and len(matcher.kinds) == 1) or (
            key.value is found.c.id and sort is Sort.ID
        ):
            # It would change nothing, and SQL Server refuses to sort by a constant or twice by one column.
            continue
        if key.puts_nulls_last:
            query = query.order_by(case((key.value.is_(None), literal_column("1")), else_=ZERO))
        query = query.order_by(key.value.desc() if key.descends else key.value)
    return query.limit(len(window)).offset(window.start or None)


def _order(columns: Columns, sort: Sort, reverse: bool) -> Iterator[SortKey]:
    """A total order of the `_sorted_columns`, so that pages neither overlap nor leave gaps."""
    if "match_rank" in columns:
        yield SortKey(columns["match_rank"], descends=reverse)
    yield SortKey(columns["sort_value"], sort.descends != reverse, puts_nulls_last=sort is not Sort.ID)
    if "popularity" in columns:
        yield SortKey(columns["popularity"], descends=True)
    yield SortKey(columns["kind"])
    yield SortKey(columns["id"])


def _sorted_columns(matcher: Matcher, kind: Kind, sort: Sort) -> Columns:
    columns: Columns = {
        "kind": literal_column(str(_KINDS.index(kind))),
        "id": column_of(kind, "id"),
        "sort_value": sort_value(matcher, kind, sort),
    }
    if sort not in {Sort.RELEVANCE, Sort.REVIEWS, Sort.ID}:
        columns["popularity"] = func.coalesce(column_of(kind, "review_count"), ZERO)
    if sort is Sort.RELEVANCE and matcher.filters.text:
        columns["match_rank"] = titles.rank(kind, matcher.filters.text)
    return columns


def _sortable(matcher: Matcher, selection: Selection, sort: Sort) -> Query:
    columns = _sorted_columns(matcher, selection.kind, sort)
    return selection.select(
        *(each.label(name) for name, each in columns.items()), with_prices=sort.is_by_price
    )
