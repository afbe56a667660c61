"""Tells a product that has come to match a search from one that we have only now read about."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import Any

from sqlalchemy import Column, Connection, Select, func, select

from steamstore.items import Kind
from steamstore.storage.bulk import select_in
from steamstore.storage.queries import Filters
from steamstore.storage.runs import DAILY_RUN, Outcome
from steamstore.storage.schema.history import field_history, prices, reviews
from steamstore.storage.schema.operating import runs
from steamstore.storage.schema.products import PRODUCTS, apps

LONGEST_FIRST_IMPORT = timedelta(days=1)

_WHOLE_STORE_CRAWLS = (DAILY_RUN, "catalog", "store")
_Query = Select[*tuple[Any, ...]]


def only_newly_read(
    connection: Connection, filters: Filters, kind: Kind, ids: set[int], since: datetime
) -> set[int]:
    """The products of the first import that were first listed, priced or read after `since`, with no change.

    Reading every page takes days, and an old game is no news on the day that we learn its publisher.
    """
    if not ids:
        return set()
    product, import_end = PRODUCTS[kind].c, _first_import_end(connection)
    old, newly_read, changed = set(), set(), set()
    for row in select_in(connection, select(product.id, product.first_seen_at), product.id, ids):
        first_seen = row["first_seen_at"]
        if not (first_seen and import_end and first_seen >= import_end):
            old.add(row["id"])
            if first_seen and first_seen >= since:
                newly_read.add(row["id"])
    for query, product_id in _histories(filters, kind):
        for row in select_in(connection, query, product_id, old):
            if row["first"] >= since:
                newly_read.add(row["id"])
            if row["last"] >= since and row["last"] > row["first"]:
                changed.add(row["id"])
    return newly_read - changed


def repriced_since(
    connection: Connection, filters: Filters, kind: Kind, moments: dict[int, datetime]
) -> set[int]:
    """Those of the products that have had a new price since their moment, if the search compares prices."""
    if not filters.compares_prices:
        return set()
    rows = select_in(connection, _price_spans(filters, kind), prices.c.product_id, moments)
    return {row["id"] for row in rows if row["last"] >= moments[row["id"]]}


def _first_import_end(connection: Connection) -> datetime | None:
    """When the whole store had first been crawled, or else a day after that began. None before it began."""
    began = connection.scalar(select(func.min(apps.c.first_seen_at)).where(apps.c.search_title.is_not(None)))
    if began is None:
        return None
    is_whole = (runs.c.command.in_(_WHOLE_STORE_CRAWLS), runs.c.outcome == Outcome.DONE.value)
    done = connection.scalar(select(func.min(runs.c.seen_at)).where(*is_whole, runs.c.seen_at >= began))
    latest: datetime = began + LONGEST_FIRST_IMPORT
    return min(done + timedelta(seconds=1), latest) if done else latest


def _histories(filters: Filters, kind: Kind) -> Iterator[tuple[_Query, Column[int]]]:
    """Each history that bears on the search: a query of its first and last moments, and its id column."""
    past = field_history.c
    yield _spans(past.product_id).where(past.kind == kind.value).group_by(past.source), past.product_id
    if filters.compares_prices:
        yield _price_spans(filters, kind), prices.c.product_id
    if filters.min_rating or filters.min_reviews:
        yield _spans(reviews.c.app_id), reviews.c.app_id


def _price_spans(filters: Filters, kind: Kind) -> _Query:
    return _spans(prices.c.product_id).where(prices.c.kind == kind.value, prices.c.country == filters.country)


def _spans(product_id: Column[int]) -> _Query:
    moment = product_id.table.c.valid_from
    columns = (product_id.label("id"), func.min(moment).label("first"), func.max(moment).label("last"))
    return select(*columns).group_by(product_id)
