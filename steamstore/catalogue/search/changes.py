"""What is new, removed, returned, repriced, released, delayed or renamed since some moment."""

from collections.abc import Callable, Collection, Iterator, Mapping
from datetime import datetime
from functools import partial
from typing import Any

from sqlalchemy import (
    Column,
    ColumnElement,
    Connection,
    cast,
    exists,
    func,
    literal,
    null,
    or_,
    select,
)

from steamstore.catalogue.loading import load_titles
from steamstore.catalogue.records import Change, ChangeType
from steamstore.catalogue.search.conditions import is_dead_link
from steamstore.catalogue.search.matching import select_where
from steamstore.catalogue.search.paging import ResultPage, offset_of
from steamstore.catalogue.search.sql import Condition, Query, using_index
from steamstore.errors import InputError
from steamstore.items import Kind, ProductKey
from steamstore.steam.countries import country_code
from steamstore.storage.bulk import Row
from steamstore.storage.field_history import change_of, select_changes
from steamstore.storage.first_imports import is_news
from steamstore.storage.imported import is_observed
from steamstore.storage.lowest import discount_percent
from steamstore.storage.schema.history import current_prices, events, field_history, prices
from steamstore.storage.schema.imports import imported_prices
from steamstore.storage.schema.products import PRODUCTS, subs
from steamstore.storage.writes.price_rules import has_ended_unseen

_OF_PRODUCTS = (ChangeType.NEW, ChangeType.REMOVED, ChangeType.RETURNED, ChangeType.REPRICED)
_OF_FIELDS = (ChangeType.RELEASED, ChangeType.DELAYED, ChangeType.RENAMED)


def changes(
    connection: Connection,
    since: datetime,
    *,
    types: Collection[ChangeType] = (),
    kind: Kind | None = None,
    country: str | None = None,
    page: int = 1,
    per_page: int = 25,
    matching: Mapping[Kind, list[Condition]] | None = None,
    hide_own_subs: bool = False,
    deepest: int | None = None,
) -> ResultPage[Change]:
    """Changes at or after `since`, newest first, in all countries unless one is named.

    Releases, delays and renames are listed only if `types` names them, as `list(ChangeType)` does.
    With the `matching_conditions` of a search, only changes of the products that match now are listed.
    A product is new when it is first seen, unless that is in a first import. Its first price in a country
    is not a repricing. A page costs as much as all before it, so one past `deepest` changes is refused.
    """
    offset = offset_of(page, per_page)
    country = country_code(country) if country else None
    types = types or _OF_PRODUCTS
    # A search's conditions may bind hundreds of parameters, so a statement holds one kind's, once.
    parts: Mapping[Any, list[Condition] | None] = {kind: None} if matching is None else matching
    sources: list[tuple[Query, int]] = []
    for each, conditions in parts.items():
        if kind in (None, each):
            narrowed = partial(_narrowed, kind=each, conditions=conditions, hide_own_subs=hide_own_subs)
            queries = map(narrowed, _sources(connection, since, types, each))
            sources += [(query, _count(connection, query)) for query in queries]
            if ChangeType.REPRICED in types:
                sources.append(_repricings(connection, since, country, narrowed))
    total = sum(count for _, count in sources)
    if total <= offset:
        return ResultPage(items=[], total=total, page=page, per_page=per_page, country=country)
    if deepest and offset >= deepest:
        raise InputError(
            f"only the newest {deepest:,} changes can be paged through here: narrow them by change, kind or "
            "country, or use `steamstore export --history --since` or `steamstore changes --json`"
        )
    # No source can give the page more than its own newest rows, which an index finds without sorting all.
    newest = [
        row
        for query, count in sources
        if count
        for row in connection.execute(_newest_first(query).limit(offset + per_page))
    ]
    newest.sort(key=lambda row: (row.happened_at, row.kind, row.id, row.country or "", row.change))
    rows = newest[::-1][offset : offset + per_page]
    keys = [ProductKey(Kind(row.kind), row.id) for row in rows]
    titles = load_titles(connection, keys)
    items = [
        Change(
            change=ChangeType(row.change),
            happened_at=row.happened_at,
            **key._asdict() | titles[key] | _particulars(connection, key, row),
        )
        for key, row in zip(keys, rows, strict=True)
    ]
    return ResultPage(items=items, total=total, page=page, per_page=per_page, country=country)


def _newest_first(query: Query) -> Query:
    moment, *rest = query.selected_columns
    return query.order_by(moment.desc(), *(column.desc() for column in rest))


def _word(text: str) -> ColumnElement[str]:
    return cast(literal(text, literal_execute=True), events.c.event.type)


def _source(*columns: ColumnElement[Any]) -> Query:
    names = ("happened_at", "kind", "id", "country", "change")
    return select(*(column.label(name) for column, name in zip(columns, names, strict=True)))


def _sources(
    connection: Connection, since: datetime, types: Collection[ChangeType], kind: Kind | None
) -> Iterator[Query]:
    """A query for each table that holds changes of the wanted types, but for prices."""
    nowhere = cast(null(), prices.c.country.type)
    if ChangeType.NEW in types:
        for each in [kind] if kind else list(Kind):
            product = PRODUCTS[each].c
            yield _source(
                product.first_seen_at, _word(each.value), product.id, nowhere, _word(ChangeType.NEW.value)
            ).where(product.first_seen_at >= since, ~is_dead_link(PRODUCTS[each]), is_news(connection, each))
    if wanted := [each.value for each in (ChangeType.REMOVED, ChangeType.RETURNED) if each in types]:
        event = events.c
        query = _source(event.happened_at, event.kind, event.product_id, nowhere, event.event)
        yield query.where(event.happened_at >= since, event.event.in_(wanted))
    if wanted := [each.value for each in _OF_FIELDS if each in types]:
        past = field_history.c
        query = _source(past.valid_from, past.kind, past.product_id, nowhere, past.change)
        query = query.where(past.change.is_not(None), past.change.in_(wanted), past.valid_from >= since)
        yield using_index(query, field_history, "ix_field_history_changes")


def _repricings(
    connection: Connection, since: datetime, country: str | None, narrowed: Callable[[Query], Query]
) -> tuple[Query, int]:
    """The query, and its number of rows."""

    def rows_since(moment: Column[datetime]) -> Query:
        row = moment.table.c
        query = _source(moment, row.kind, row.product_id, row.country, _word(ChangeType.REPRICED.value))
        query = query.where(moment >= since, *([row.country == country] if country else []))
        return using_index(narrowed(query), moment.table, f"ix_{moment.table.name}_{moment.name}")

    earlier = prices.alias("earlier")
    is_not_first = exists().where(
        *(earlier.c[name] == prices.c[name] for name in ("kind", "product_id", "country")),
        earlier.c.valid_from < prices.c.valid_from,
        is_observed(earlier),
    )
    rows = rows_since(prices.c.valid_from)
    no_news = rows_since(current_prices.c.first_from), rows_since(imported_prices.c.valid_from)
    # Each count comes from an index, where testing each row would be a hundred times slower.
    total = _count(connection, rows) - sum(_count(connection, each) for each in no_news)
    return rows.where(is_observed(), is_not_first), total


def _narrowed(
    source: Query, *, kind: Kind | None, conditions: list[Condition] | None, hide_own_subs: bool
) -> Query:
    found = source.selected_columns
    if kind:
        source = source.where(found.kind == kind.value)
    if hide_own_subs:
        own_subs = select(subs.c.id).where(subs.c.own_app_id.is_not(None)).correlate(None)
        source = source.where(or_(found.kind != Kind.SUB.value, found.id.not_in(own_subs)))
    if kind and conditions is not None:
        source = source.where(found.id.in_(select_where(kind, conditions, PRODUCTS[kind].c.id)))
    return source


def _count(connection: Connection, query: Query) -> int:
    return connection.scalar(query.with_only_columns(func.count(), maintain_column_froms=True)) or 0


def _particulars(connection: Connection, key: ProductKey, row: Any) -> Row:
    if row.change == ChangeType.REPRICED:
        return _repricing(connection, key, row.country, row.happened_at)
    if row.change not in (ChangeType.DELAYED, ChangeType.RENAMED):
        return {}
    query = select_changes(row.change).filter_by(
        kind=key.kind.value, product_id=key.id, valid_from=row.happened_at
    )
    change = change_of(connection.execute(query).first())
    return {"before": change.before, "after": change.after}


def _repricing(connection: Connection, key: ProductKey, country: str, moment: datetime) -> Row:
    query = (
        select(prices)
        .filter_by(kind=key.kind.value, product_id=key.id, country=country)
        .where(prices.c.valid_from <= moment, is_observed())
    )
    after, before = connection.execute(query.order_by(prices.c.valid_from.desc()).limit(2))
    has_ended = has_ended_unseen(before._asdict(), after._asdict(), moment)
    return {
        "country": country,
        "currency": after.currency,
        "price_final": after.final,
        "price_regular": after.regular,
        "discount_percent": discount_percent(after.regular, after.final),
        "earlier_currency": before.currency,
        "earlier_regular": before.regular,
        "earlier_final": before.regular if has_ended else before.final,
    }
