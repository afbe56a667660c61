"""What is new, removed, returned, repriced, released, delayed or renamed since some moment."""

from collections.abc import Collection, Iterator
from datetime import datetime
from itertools import compress
from typing import Any

from sqlalchemy import (
    ColumnElement,
    Connection,
    Table,
    and_,
    cast,
    exists,
    false,
    func,
    literal,
    null,
    or_,
    select,
    union_all,
)

from steamstore.items import Kind, ProductKey
from steamstore.steam.countries import country_code
from steamstore.storage.bulk import Row
from steamstore.storage.field_history import change_of, select_changes
from steamstore.storage.lowest import discount_percent
from steamstore.storage.queries.conditions import is_dead_link
from steamstore.storage.queries.loading import Query, load_titles
from steamstore.storage.queries.matching import Matcher
from steamstore.storage.queries.paging import Page, offset_of
from steamstore.storage.queries.planning import using_index
from steamstore.storage.queries.records import Change, ChangeType
from steamstore.storage.schema.history import current_prices, events, field_history, prices
from steamstore.storage.schema.products import PRODUCTS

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
    matcher: Matcher | None = None,
) -> Page[Change]:
    """Changes at or after `since`, newest first, in all countries unless one is named.

    Releases, delays and renames are listed only if `types` names them, as `list(ChangeType)` does.
    With a `matcher`, only changes of the products that match now are listed.
    A product is new when it is first seen, and its first price in a country is not a repricing.
    """
    offset = offset_of(page, per_page)
    country = country_code(country) if country else None
    sources = dict(_sources(since, types or _OF_PRODUCTS, kind, country))
    if matcher:
        sources = {_of_matches(query, matcher): table for query, table in sources.items()}
    counts = [
        _count_repricings(connection, query, since, kind, country)
        if table is prices and not matcher
        else _count(connection, query)
        for query, table in sources.items()
    ]
    total = sum(counts)
    if total <= offset:
        return Page(items=[], total=total, page=page, per_page=per_page, country=country)
    # No source can give the page more than its own newest rows, which an index finds without sorting all.
    newest = [
        _newest_first(each).limit(offset + per_page).subquery().select() for each in compress(sources, counts)
    ]
    query = _newest_first(union_all(*newest).subquery().select()).limit(per_page).offset(offset or None)
    rows = connection.execute(query).all()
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
    return Page(items=items, total=total, page=page, per_page=per_page, country=country)


def _newest_first(query: Query) -> Query:
    moment, *rest = query.selected_columns
    return query.order_by(moment.desc(), *(column.desc() for column in rest))


def _word(text: str) -> ColumnElement[str]:
    return cast(literal(text, literal_execute=True), events.c.event.type)


def _source(*columns: ColumnElement[Any]) -> Query:
    names = ("happened_at", "kind", "id", "country", "change")
    return select(*(column.label(name) for column, name in zip(columns, names, strict=True)))


def _sources(
    since: datetime, types: Collection[ChangeType], kind: Kind | None, country: str | None
) -> Iterator[tuple[Query, Table]]:
    """A query for each table that holds changes of the wanted types, with that table."""
    nowhere = cast(null(), prices.c.country.type)
    if ChangeType.NEW in types:
        for each in [kind] if kind else list(Kind):
            product = PRODUCTS[each].c
            query = _source(
                product.first_seen_at, _word(each.value), product.id, nowhere, _word(ChangeType.NEW.value)
            )
            yield query.where(product.first_seen_at >= since, ~is_dead_link(PRODUCTS[each])), PRODUCTS[each]
    if wanted := [each.value for each in (ChangeType.REMOVED, ChangeType.RETURNED) if each in types]:
        event = events.c
        query = _source(event.happened_at, event.kind, event.product_id, nowhere, event.event)
        query = query.where(event.happened_at >= since, event.event.in_(wanted))
        yield query.where(event.kind == kind.value) if kind else query, events
    if wanted := [each.value for each in _OF_FIELDS if each in types]:
        past = field_history.c
        query = _source(past.valid_from, past.kind, past.product_id, nowhere, past.change)
        query = query.where(past.change.is_not(None), past.change.in_(wanted), past.valid_from >= since)
        query = using_index(query, field_history, "ix_field_history_changes")
        yield query.where(past.kind == kind.value) if kind else query, field_history
    if ChangeType.REPRICED in types:
        price, earlier = prices.c, prices.alias("earlier").c
        is_not_first = exists().where(
            *(earlier[name] == price[name] for name in ("kind", "product_id", "country")),
            earlier.valid_from < price.valid_from,
        )
        query = _source(
            price.valid_from, price.kind, price.product_id, price.country, _word(ChangeType.REPRICED.value)
        ).where(price.valid_from >= since, is_not_first)
        query = using_index(query, prices, "ix_prices_valid_from")
        query = query.where(price.country == country) if country else query
        yield query.where(price.kind == kind.value) if kind else query, prices


def _of_matches(source: Query, matcher: Matcher) -> Query:
    found = source.selected_columns
    of_kinds = (
        and_(found.kind == kind.value, found.id.in_(matcher.select(kind, PRODUCTS[kind].c.id)))
        for kind in matcher.kinds
    )
    return source.where(or_(false(), *of_kinds))


def _count(connection: Connection, query: Query) -> int:
    return connection.scalar(query.with_only_columns(func.count(), maintain_column_froms=True)) or 0


def _count_repricings(
    connection: Connection, query: Query, since: datetime, kind: Kind | None, country: str | None
) -> int:
    if connection.scalar(select(prices.c.valid_from).where(prices.c.valid_from < since).limit(1)):
        return _count(connection, query)
    # In a young database nearly every row is a first price, and there is one of those for each current price.
    scope = {name: str(value) for name, value in (("kind", kind), ("country", country)) if value}
    firsts = select(current_prices).filter_by(**scope).where(current_prices.c.valid_from.is_not(None))
    return _count(connection, select(prices).filter_by(**scope)) - _count(connection, firsts)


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
        select(prices.c.currency, prices.c.regular, prices.c.final)
        .filter_by(kind=key.kind.value, product_id=key.id, country=country)
        .where(prices.c.valid_from <= moment)
    )
    after, before = connection.execute(query.order_by(prices.c.valid_from.desc()).limit(2))
    return {
        "country": country,
        "currency": after.currency,
        "price_final": after.final,
        "price_regular": after.regular,
        "discount_percent": discount_percent(after.regular, after.final),
        **{f"earlier_{name}": value for name, value in before._asdict().items()},
    }
