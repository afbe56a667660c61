"""What is new, removed, returned or repriced since some moment."""

import re
from collections.abc import Collection, Iterator
from datetime import UTC, datetime, time, timedelta
from itertools import compress
from typing import Any

from sqlalchemy import (
    ColumnElement,
    Connection,
    cast,
    exists,
    func,
    literal,
    null,
    or_,
    select,
    true,
    union_all,
)

from steamstore.errors import InputError
from steamstore.items import Kind, ProductKey
from steamstore.steam.countries import country_code
from steamstore.storage.bulk import Row
from steamstore.storage.queries.filter_values import read_day
from steamstore.storage.queries.loading import Query, load_titles
from steamstore.storage.queries.paging import Page, offset_of
from steamstore.storage.queries.planning import using_index
from steamstore.storage.queries.records import Change, ChangeType
from steamstore.storage.schema.history import events, prices
from steamstore.storage.schema.products import PRODUCTS
from steamstore.storage.writes.prices import discount_percent

_AGO = re.compile(r"([0-9]{1,4}) ?(h|hours?|d|days?|w|weeks?)(?: ago)?")
_YEAR_OR_MONTH = re.compile(r"[0-9]{4}(?:[-/][0-9]{1,2})?")
_UNITS = {"h": timedelta(hours=1), "d": timedelta(days=1), "w": timedelta(weeks=1)}
_DAYS_BACK = {"today": 0, "yesterday": 1}


def read_moment(text: str, now: datetime) -> datetime:
    """A typed `12h`, `7d`, `2w`, `today`, `yesterday`, or an ISO year, month, date or time (UTC)."""
    word = text.strip().lower()
    if match := _AGO.fullmatch(word):
        return now - int(match[1]) * _UNITS[match[2][0]]
    if word in _DAYS_BACK:
        return datetime.combine(now.date() - timedelta(days=_DAYS_BACK[word]), time())
    try:
        if _YEAR_OR_MONTH.fullmatch(word):
            return datetime.combine(read_day(word), time())
        moment = datetime.fromisoformat(word.upper().replace("/", "-"))
        return (moment.astimezone(UTC) if moment.tzinfo else moment).replace(tzinfo=None, microsecond=0)
    except (ValueError, OverflowError):
        raise InputError(
            f"{text[:40]!r} is not a moment: write 12h, 7d, 2w, yesterday, 2026-03-01 or 2026-03-01T18:00"
        ) from None


def changes(
    connection: Connection,
    since: datetime,
    *,
    types: Collection[ChangeType] = (),
    kind: Kind | None = None,
    country: str | None = None,
    page: int = 1,
    per_page: int = 25,
) -> Page[Change]:
    """Changes at or after `since`, newest first; of all types and in all countries unless some are named.

    A product is new when it is first seen, and its first price in a country is not a repricing.
    """
    offset = offset_of(page, per_page)
    country = country_code(country) if country else None
    sources = list(_sources(since, types or list(ChangeType), kind, country))
    counts = [connection.scalar(select(func.count()).select_from(each.subquery())) or 0 for each in sources]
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
            **key._asdict() | titles[key],
            **(_repricing(connection, key, row.country, row.happened_at) if row.country else {}),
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
) -> Iterator[Query]:
    nowhere = cast(null(), prices.c.country.type)
    if ChangeType.NEW in types:
        for each in [kind] if kind else list(Kind):
            product = PRODUCTS[each].c
            # A link that led nowhere was never a product.
            is_real = or_(product.is_active == true(), product.read_at.is_not(None))
            yield _source(
                product.first_seen_at, _word(each.value), product.id, nowhere, _word(ChangeType.NEW.value)
            ).where(product.first_seen_at >= since, is_real | product.listed_on.is_not(None))
    if wanted := [each.value for each in (ChangeType.REMOVED, ChangeType.RETURNED) if each in types]:
        event = events.c
        query = _source(event.happened_at, event.kind, event.product_id, nowhere, event.event)
        query = query.where(event.happened_at >= since, event.event.in_(wanted))
        yield query.where(event.kind == kind.value) if kind else query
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
        yield query.where(price.kind == kind.value) if kind else query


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
