"""The SQL condition of each filter. That of the title is in `titles`.

A function gets the filter's value, and takes what it needs of three keywords: the `kind` of product, the
time `now`, and a `connection` on which to look a name up. It returns a condition, or a list of them.
"""

from collections.abc import Callable, Collection
from datetime import date, datetime
from typing import Any

from sqlalchemy import (
    ColumnElement,
    Connection,
    FromClause,
    Select,
    Table,
    and_,
    case,
    exists,
    false,
    or_,
    select,
    true,
)

from steamstore.catalogue.prices import is_lowest_now, sale_is_on, sale_runs
from steamstore.catalogue.search.filter_values import MAX_TEXT_LENGTH
from steamstore.catalogue.search.sql import (
    ZERO,
    Among,
    Condition,
    Indexed,
    Unless,
    distinct_values,
    is_one_of,
    like,
)
from steamstore.errors import InputError
from steamstore.items import Kind, ProductKey, Status
from steamstore.steam.addresses import product_key, read_reference
from steamstore.storage.schema.browsing import release_periods
from steamstore.storage.schema.columns import fit
from steamstore.storage.schema.history import current_prices
from steamstore.storage.schema.products import PRODUCTS, app_details, app_tags, apps, subs
from steamstore.storage.schema.watching import watches
from steamstore.text import distinct_words, fold, words_in_order

Where = Callable[..., Condition | list[Condition]]

# A search row shows only so many, so by these an app is judged alike whether or not its page has been read.
MAIN_TAGS = 7
IS_MAIN_TAG = app_tags.c.position <= MAIN_TAGS

# Thai, and after it Chinese and Japanese.
_FIRST_UNSPACED = "\u0e00"
_price = current_prices.c


def equals(column: ColumnElement[Any]) -> Where:
    return lambda value, **_: column == value


def at_least(column: ColumnElement[Any]) -> Where:
    return lambda value, **_: column >= value


def is_set(column: ColumnElement[bool]) -> Where:
    """What is not known counts as no."""
    return lambda wanted, **_: column == true() if wanted else or_(column == false(), column.is_(None))


def is_active(wanted: bool, kind: Kind, **_: object) -> Condition:
    is_removed = PRODUCTS[kind].c.is_active == false()
    return Unless(is_removed) if wanted else is_removed


def has_id(ids: Collection[int], kind: Kind, **_: object) -> Condition:
    product_id = PRODUCTS[kind].c.id
    is_wanted = is_one_of(product_id, ids)
    return Indexed(is_wanted, select(product_id).where(is_wanted))


def is_watched(_wanted: bool, connection: Connection, kind: Kind, **_: object) -> Condition:
    """In any country. A watch also covers the product that its page redirects to."""
    product_id = PRODUCTS[kind].c.id
    is_wanted: Condition = product_id.in_(watched_ids(kind))
    if led_to := {key.id for key in redirected_watches(connection).values() if key.kind is kind}:
        is_wanted |= is_one_of(product_id, led_to)
    return Indexed(is_wanted, select(product_id).where(is_wanted))


def watched_ids(kind: Kind) -> Select[int]:
    """Selects the ids of the watched products of one kind, each once."""
    return select(watches.c.product_id).where(watches.c.kind == kind.value).distinct()


def redirected_watches(connection: Connection) -> dict[ProductKey, ProductKey]:
    """For each watched product whose page leads to another: the product at which the redirects end."""
    destinations = {}
    for kind, table in PRODUCTS.items():
        query = select(table.c.id).where(table.c.id.in_(watched_ids(kind)), table.c.redirects_to.is_not(None))
        for product_id in connection.scalars(query).all():
            path = [ProductKey(kind, product_id)]
            while (following := _redirect_of(connection, path[-1])) and following not in path:
                path.append(following)
            destinations[path[0]] = path[-1]
    return destinations


def _redirect_of(connection: Connection, key: ProductKey) -> ProductKey | None:
    target = connection.scalar(select(PRODUCTS[key.kind].c.redirects_to).filter_by(id=key.id))
    return product_key(f"/{target}") if target else None


def hides_own_subs(hides: bool, kind: Kind, **_: object) -> list[Condition]:
    return [subs.c.own_app_id.is_(None)] if hides and kind is Kind.SUB else []


def hides_dead_links(hides: bool, kind: Kind, **_: object) -> list[Condition]:
    return [Unless(is_dead_link(PRODUCTS[kind]))] if hides else []


def is_dead_link(table: FromClause) -> Condition:
    """It never had a title, and its page is gone or leads to another's."""
    is_gone = table.c.status.in_([Status.REMOVED.value, Status.REDIRECTED.value])
    return and_(table.c.search_title.is_(None), is_gone)


def runs_on(platform: str, **_: object) -> Condition:
    return apps.c[f"on_{platform}"] == true()


def has_reviews(least: int, **_: object) -> Condition:
    return apps.c.review_count >= least if least else true()


def has_deck_status(statuses: Collection[str], **_: object) -> Condition:
    is_unread = [apps.c.deck_status.is_(None)] if "unknown" in statuses else []
    return or_(apps.c.deck_status.in_(statuses), *is_unread)


def has_drm(name: str, connection: Connection, **_: object) -> Condition:
    """`any`, `none`, or part of a notice. Only a page that was read can show that there is none."""
    protected = apps.alias().c
    with_notice = select(protected.id).where(protected.drm_notice.is_not(None))
    if fold(name) == "none":
        return and_(apps.c.id.not_in(with_notice), exists().where(app_details.c.app_id == apps.c.id))
    if fold(name) == "any":
        return apps.c.id.in_(with_notice)
    notices = connection.execute(with_notice.add_columns(protected.drm_notice))
    return has_id([app_id for app_id, notice in notices if fold(name) in fold(notice)], Kind.APP)


def is_described_by(text: str, connection: Connection, **_: object) -> Condition:
    """Each word begins a word of the description. In a script without spaces it may be anywhere.

    The parts of a word such as "co-op" follow each other there, joined or not.
    """
    details = app_details.c
    column, words = details.search_description, distinct_words(text).split()
    found = [like(column, "%{}%" if word[0] >= _FIRST_UNSPACED else "% {}%", word) for word in words]
    parted = [words_in_order(word).split() for word in text.split()]
    phrases = [parts for parts in parted if parts[1:] and max(parts) < _FIRST_UNSPACED]
    if not phrases:
        return exists().where(details.app_id == apps.c.id, *found) if found else false()
    # The stored words have no order, so they only narrow down which descriptions are read.
    whole = [part for parts in phrases for part in parts[:-1]]
    found += [like(column, "% {} %", part) | like(column, "% {}", part) for part in whole]
    query = select(apps.c.id, apps.c.short_description, details.description).join(app_details).where(*found)
    wanted = [" " + " ".join(parts) for parts in phrases]
    texts = ((row.id, words_in_order(" ".join(filter(None, row[1:])))) for row in connection.execute(query))
    return has_id([app_id for app_id, text in texts if all(each in text for each in wanted)], Kind.APP)


def is_released_from(first: date, connection: Connection, **_: object) -> Condition:
    return or_(apps.c.release_date >= first, *_has_period(connection, release_periods.c.first_day >= first))


def is_released_by(last: date, connection: Connection, **_: object) -> Condition:
    return or_(apps.c.release_date <= last, *_has_period(connection, release_periods.c.last_day <= last))


def _has_period(connection: Connection, is_in_range: Condition) -> list[Condition]:
    """For the apps that have no release day, but a text such as "Q4 2021"."""
    texts = select(release_periods.c.release_text).where(is_in_range)
    if not connection.scalar(texts.limit(1)):
        return []
    vague = apps.alias().c
    ids = select(vague.id).where(vague.release_date.is_(None), vague.release_text.in_(texts))
    return [and_(apps.c.release_date.is_(None), apps.c.id.in_(ids))]


def price_now(now: datetime) -> ColumnElement[int]:
    """Once a sale has ended, the regular price applies again."""
    return case((_price.sale_ends_at <= now, _price.regular), else_=_price.final)


def costs_at_least(least: int, now: datetime, **_: object) -> Condition:
    return price_now(now) >= least


def costs_at_most(most: int, now: datetime, **_: object) -> Condition:
    # The same as comparing `price_now`, but settled sooner for most rows.
    return and_(_price.final <= most, or_(sale_runs(now), _price.regular <= most))


def is_discounted(least: int, now: datetime, **_: object) -> Condition:
    return and_(sale_is_on(now) if least else true(), _price.discount_percent >= least)


def is_giveaway(_wanted: bool, now: datetime, **_: object) -> Condition:
    return sale_is_on(now) & (_price.final == ZERO)


def is_at_lowest(_wanted: bool, now: datetime, **_: object) -> Condition:
    return is_lowest_now(now)


def has_name(table: Table) -> Where:
    return lambda name, **_: _has_row(table, table.c.search_name == folded(name))


def has_main_tag(name: str, **_: object) -> Condition:
    return _has_row(app_tags, (app_tags.c.search_name == folded(name)) & IS_MAIN_TAG)


def has_any_name(table: Table) -> Where:
    return lambda names, **_: _has_row(table, table.c.search_name.in_(list(map(folded, names))))


def has_no_name(table: Table) -> Where:
    return lambda names, **_: (
        ~exists().where(table.c.app_id == apps.c.id, table.c.search_name.in_(list(map(folded, names))))
    )


def has_unfolded_name(table: Table) -> Where:
    """For a list with few distinct names and no folded column: the stored spellings are looked up."""

    def where(name: str, connection: Connection, **_: object) -> Condition:
        spellings = [each for each in distinct_values(connection, table.c.name) if fold(each) == fold(name)]
        return _has_row(table, is_one_of(table.c.name, spellings))

    return where


def has_company(table: Table) -> Where:
    def where(name: str, connection: Connection, **_: object) -> Condition:
        exactly = table.c.search_name == (name := folded(name))
        if not name or connection.scalar(select(table.c.app_id).where(exactly).limit(1)):
            return _has_row(table, exactly)
        return _has_row(table, like(table.c.search_name, "%{}%", name))

    return where


def _has_row(table: Table, condition: Condition) -> Condition:
    return Among(apps.c.id, select(table.c.app_id).where(condition))


def named_product(text: str, kind: Kind) -> ProductKey | None:
    """The product whose id or address the text is. A bare id is of `kind`."""
    try:
        return read_reference(text, kind)
    except InputError:
        return None


def folded(text: str) -> str:
    return fit(fold(text), 2 * MAX_TEXT_LENGTH)
