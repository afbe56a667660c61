"""The SQL of the filters. Each function takes a scope and a filter's value, or makes such a function."""

import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from datetime import date, datetime
from typing import Any

from sqlalchemy import (
    ColumnElement,
    Connection,
    Table,
    and_,
    bindparam,
    case,
    exists,
    false,
    func,
    literal_column,
    or_,
    select,
    true,
)

from steamstore.items import Kind, Status
from steamstore.storage.queries.filter_values import MAX_TEXT_LENGTH
from steamstore.storage.schema.columns import fit
from steamstore.storage.schema.history import current_prices, prices
from steamstore.storage.schema.products import PRODUCTS, apps
from steamstore.text import fold

Condition = ColumnElement[bool]

ZERO: ColumnElement[int] = literal_column("0")
_WILDCARD = re.compile(r"[/%_\[]")
_price = current_prices.c


@dataclass(frozen=True, slots=True)
class Scope:
    """What a condition is built for. It may read the database, to look a name up."""

    connection: Connection
    kind: Kind
    now: datetime

    @property
    def table(self) -> Table:
        return PRODUCTS[self.kind]


@dataclass(frozen=True, slots=True)
class AppList:
    """The apps that have a row of `table` that meets `condition`. The matcher chooses how to join them."""

    table: Table
    condition: Condition


def equals(column: ColumnElement[Any]) -> Callable[[Scope, Any], Condition]:
    return lambda _, value: column == value


def at_least(column: ColumnElement[Any]) -> Callable[[Scope, Any], Condition]:
    return lambda _, value: column >= value


def is_set(column: ColumnElement[bool]) -> Callable[[Scope, bool], Condition]:
    """What is not known counts as no."""
    return lambda _, wanted: column == true() if wanted else or_(column == false(), column.is_(None))


def is_active(scope: Scope, wanted: bool) -> Condition:
    return scope.table.c.is_active == (true() if wanted else false())


def has_id(scope: Scope, ids: Collection[int]) -> Condition:
    # Written into the statement, as SQL Server takes only 2,100 parameters.
    return scope.table.c.id.in_(bindparam(None, sorted(ids), expanding=True, literal_execute=True))


def hides_own_subs(scope: Scope, hides: bool) -> Condition:
    return scope.table.c.own_app_id.is_(None) if hides and "own_app_id" in scope.table.c else true()


def hides_dead_links(scope: Scope, hides: bool) -> Condition:
    return is_no_dead_link(scope.table) if hides else true()


def is_no_dead_link(table: Table) -> Condition:
    """A dead link is an id that never had a title, and whose page is gone or leads elsewhere."""
    return or_(table.c.search_title.is_not(None), table.c.status.not_in([Status.REMOVED, Status.REDIRECTED]))


def runs_on(_: Scope, platform: str) -> Condition:
    return apps.c[f"on_{platform}"] == true()


def has_reviews(_: Scope, least: int) -> Condition:
    return apps.c.review_count >= least if least else true()


def is_released_from(_: Scope, first: date) -> Condition:
    return apps.c.release_date >= first


def is_released_by(_: Scope, last: date) -> Condition:
    return apps.c.release_date <= last


def sale_runs(now: datetime) -> Condition:
    return or_(_price.sale_ends_at.is_(None), _price.sale_ends_at > now)


def price_now(now: datetime) -> ColumnElement[int]:
    """Once a sale has ended, the regular price applies again."""
    return case((_price.sale_ends_at <= now, _price.regular), else_=_price.final)


def is_discounted(scope: Scope, least: int) -> Condition:
    is_deep_enough = _price.discount_percent >= least
    return (
        and_(_price.discount_percent > ZERO, is_deep_enough, sale_runs(scope.now))
        if least
        else is_deep_enough
    )


def is_giveaway(scope: Scope, _: bool) -> Condition:
    return and_(_price.discount_percent > ZERO, _price.final == ZERO, sale_runs(scope.now))


def is_lowest_now(now: datetime) -> Condition:
    """A price is the lowest only beside a higher one, so a first sighting never is."""
    earlier = prices.alias("dearer").c
    was_dearer = exists().where(
        *(earlier[name] == _price[name] for name in ("kind", "product_id", "country", "currency")),
        earlier.final > _price.final,
    )
    return and_(_price.discount_percent > ZERO, _price.final == _price.lowest, sale_runs(now), was_dearer)


def has_name(table: Table) -> Callable[[Scope, str], AppList]:
    return lambda _, name: AppList(table, table.c.search_name == folded(name))


def has_any_name(table: Table) -> Callable[[Scope, Collection[str]], AppList]:
    return lambda _, names: AppList(table, table.c.search_name.in_(list(map(folded, names))))


def has_no_name(table: Table) -> Callable[[Scope, Collection[str]], Condition]:
    return lambda scope, names: (
        ~exists().where(table.c.app_id == apps.c.id, has_any_name(table)(scope, names).condition)
    )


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


def distinct(connection: Connection, column: ColumnElement[str]) -> Iterator[str]:
    """The few values of an indexed column, at one step down the index each. DISTINCT would read every row."""
    following = select(func.min(column)).where(column > bindparam("last"))
    value: str | None = ""
    while value := connection.scalar(following, {"last": value}):
        yield value


def folded(text: str) -> str:
    return fit(fold(text), 2 * MAX_TEXT_LENGTH)


def like(column: ColumnElement[str], pattern: str, text: str) -> Condition:
    # SQLAlchemy's autoescape leaves out the bracket, which opens a set of characters on SQL Server.
    escaped = _WILDCARD.sub(r"/\g<0>", text)
    return column.like(pattern.format(escaped), escape=None if escaped == text else "/")
