"""The SQL of the filters. Each function takes a scope and a filter's value, or makes such a function."""

from collections.abc import Callable, Collection
from datetime import date, datetime
from typing import Any

from sqlalchemy import (
    ColumnElement,
    FromClause,
    Integer,
    Table,
    and_,
    bindparam,
    case,
    exists,
    false,
    literal_column,
    or_,
    select,
    true,
)

from steamstore.catalogue.prices import is_lowest_now, sale_is_on, sale_runs
from steamstore.catalogue.search.parts import (
    ZERO,
    AppList,
    Candidates,
    Condition,
    DistinctIds,
    OnSale,
    Part,
    Scope,
    Unless,
    distinct,
    folded,
    like,
)
from steamstore.items import Kind, Status
from steamstore.storage.schema.browsing import release_periods
from steamstore.storage.schema.history import current_prices
from steamstore.storage.schema.products import app_details, apps, subs
from steamstore.text import distinct_words, fold

Moment = datetime | ColumnElement[datetime]

# Thai, and after it Chinese and Japanese.
_FIRST_UNSPACED = "\u0e00"
_price = current_prices.c


def equals(column: ColumnElement[Any]) -> Callable[[Scope, Any], Condition]:
    return lambda _, value: column == value


def at_least(column: ColumnElement[Any]) -> Callable[[Scope, Any], Condition]:
    return lambda _, value: column >= value


def is_set(column: ColumnElement[bool]) -> Callable[[Scope, bool], Condition]:
    """What is not known counts as no."""
    return lambda _, wanted: column == true() if wanted else or_(column == false(), column.is_(None))


def is_active(scope: Scope, wanted: bool) -> Part:
    is_removed = scope.table.c.is_active == false()
    return Unless(is_removed) if wanted else is_removed


def has_id(scope: Scope, ids: Collection[int]) -> list[Part]:
    # Written into the statement, as SQL Server takes only 2,100 parameters.
    wanted = bindparam(None, sorted(ids), Integer, expanding=True, literal_execute=True)
    table = scope.table.alias()
    found = DistinctIds(
        select(table.c.id).where(table.c.id.in_(wanted)), select(literal_column(str(len(ids))))
    )
    return [scope.table.c.id.in_(wanted), Candidates(lambda _: found)]


def hides_own_subs(scope: Scope, hides: bool) -> list[Part]:
    return [subs.c.own_app_id.is_(None)] if hides and scope.kind is Kind.SUB else []


def hides_dead_links(scope: Scope, hides: bool) -> list[Part]:
    return [Unless(is_dead_link(scope.table))] if hides else []


def is_dead_link(table: FromClause) -> Condition:
    """It never had a title, and its page is gone or leads to another's."""
    is_gone = table.c.status.in_([Status.REMOVED.value, Status.REDIRECTED.value])
    return and_(table.c.search_title.is_(None), is_gone)


def runs_on(_: Scope, platform: str) -> Condition:
    return apps.c[f"on_{platform}"] == true()


def has_reviews(_: Scope, least: int) -> Condition:
    return apps.c.review_count >= least if least else true()


def has_deck_status(_: Scope, statuses: Collection[str]) -> Condition:
    is_unread = [apps.c.deck_status.is_(None)] if "unknown" in statuses else []
    return or_(apps.c.deck_status.in_(statuses), *is_unread)


def has_drm(scope: Scope, name: str) -> Condition:
    """`any`, `none`, or part of a notice. Only a page that was read can show that there is none."""
    protected = apps.alias().c
    with_notice = select(protected.id).where(protected.drm_notice.is_not(None))
    if fold(name) == "none":
        return and_(apps.c.id.not_in(with_notice), exists().where(app_details.c.app_id == apps.c.id))
    notices = scope.connection.scalars(with_notice.with_only_columns(protected.drm_notice).distinct())
    named = [each for each in notices if fold(name) in fold(each)]
    return apps.c.id.in_(
        with_notice if fold(name) == "any" else with_notice.where(protected.drm_notice.in_(named))
    )


def is_described_by(_: Scope, text: str) -> Condition:
    """Each word begins a word of the description. In a script without spaces it may be anywhere."""
    column = app_details.c.search_description
    words = distinct_words(text).split()
    found = [like(column, "%{}%" if word[0] >= _FIRST_UNSPACED else "% {}%", word) for word in words]
    return exists().where(app_details.c.app_id == apps.c.id, *found) if found else false()


def is_released_from(scope: Scope, first: date) -> Condition:
    return or_(apps.c.release_date >= first, *_has_period(scope, release_periods.c.first_day >= first))


def is_released_by(scope: Scope, last: date) -> Condition:
    return or_(apps.c.release_date <= last, *_has_period(scope, release_periods.c.last_day <= last))


def _has_period(scope: Scope, is_in_range: Condition) -> list[Condition]:
    """For the apps that have no release day, but a text such as "Q4 2021"."""
    texts = select(release_periods.c.release_text).where(is_in_range)
    if not scope.connection.scalar(texts.limit(1)):
        return []
    vague = apps.alias().c
    ids = select(vague.id).where(vague.release_date.is_(None), vague.release_text.in_(texts))
    return [and_(apps.c.release_date.is_(None), apps.c.id.in_(ids))]


def price_now(now: datetime) -> ColumnElement[int]:
    """Once a sale has ended, the regular price applies again."""
    return case((_price.sale_ends_at <= now, _price.regular), else_=_price.final)


def costs_at_least(scope: Scope, least: int) -> Condition:
    return price_now(scope.now) >= least


def costs_at_most(scope: Scope, most: int) -> Condition:
    # The same as comparing `price_now`, but settled sooner for most rows.
    return and_(_price.final <= most, or_(sale_runs(scope.now), _price.regular <= most))


def is_discounted(scope: Scope, least: int) -> Part:
    is_deep_enough = _price.discount_percent >= least
    return OnSale(sale_is_on(scope.now) & is_deep_enough) if least else is_deep_enough


def is_giveaway(scope: Scope, _: bool) -> OnSale:
    return OnSale(sale_is_on(scope.now) & (_price.final == ZERO))


def is_at_lowest(scope: Scope, _: bool) -> OnSale:
    return OnSale(is_lowest_now(scope.now))


def has_name(table: Table) -> Callable[[Scope, str], AppList]:
    return lambda _, name: AppList(table, table.c.search_name == folded(name))


def has_any_name(table: Table) -> Callable[[Scope, Collection[str]], AppList]:
    return lambda _, names: AppList(table, table.c.search_name.in_(list(map(folded, names))))


def has_no_name(table: Table) -> Callable[[Scope, Collection[str]], Condition]:
    return lambda scope, names: ~has_any_name(table)(scope, names).holds(apps.c.id)


def has_unfolded_name(table: Table) -> Callable[[Scope, str], AppList]:
    """For a list with few distinct names and no folded column: the stored spellings are looked up."""

    def where(scope: Scope, name: str) -> AppList:
        spellings = [each for each in distinct(scope.connection, table.c.name) if fold(each) == fold(name)]
        return AppList(table, table.c.name.in_(spellings))

    return where


def has_company(table: Table) -> Callable[[Scope, str], AppList]:
    def where(scope: Scope, name: str) -> AppList:
        exactly = table.c.search_name == (name := folded(name))
        if not name or scope.connection.scalar(select(table.c.app_id).where(exactly).limit(1)):
            return AppList(table, exactly)
        return AppList(table, like(table.c.search_name, "%{}%", name))

    return where
