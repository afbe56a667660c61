"""Filters as SQL statements."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from enum import Enum, auto
from typing import Any

from sqlalchemy import ColumnElement, Connection, and_, func, or_, select, true

from steamstore.config import Config
from steamstore.items import Kind
from steamstore.steam.countries import currency_of
from steamstore.storage.bulk import chunks
from steamstore.storage.queries.conditions import AppList, Condition, Scope, is_active
from steamstore.storage.queries.filter_declaration import About, Repeats
from steamstore.storage.queries.filters import MAX_IDS, Filters
from steamstore.storage.queries.loading import Query
from steamstore.storage.queries.planning import JoinInOrder, using_index
from steamstore.storage.schema import products as tables
from steamstore.storage.schema.history import current_prices

SHORT_LIST = 30_000


class Start(Enum):
    """The table in which few rows are expected to match."""

    PRICES = auto()
    PRODUCTS = auto()


class Matcher:
    """The conditions that one set of filters puts on each kind of product and on its price."""

    def __init__(
        self,
        connection: Connection,
        config: Config,
        filters: Filters,
        *,
        compares_prices: bool = False,
        start: Start | None = None,
    ) -> None:
        self.now = config.clock.now()
        self.filters = filters
        compares_prices |= filters.compares_prices
        self.country = filters.country or (config.country if compares_prices else None)
        self._currency = (
            _usual_currency(connection, self.country) if self.country and compares_prices else None
        )
        asked = [filters.kind] if filters.kind else list(Kind)
        self.kinds = [kind for kind in asked if kind is Kind.APP or not filters.is_about_apps]
        self._lists: list[tuple[int, AppList]] = []
        self._conditions = {kind: list(self._build(Scope(connection, kind, self.now))) for kind in self.kinds}
        self._lists.sort(key=lambda each: each[0])
        start = start or (Start.PRICES if filters.min_discount else Start.PRODUCTS if filters.text else None)
        self._list_leads = bool(self._lists) and (self._lists[0][0] < SHORT_LIST or start is None)
        self._prices_lead = not self._list_leads and start is not Start.PRODUCTS

    def select(self, kind: Kind, *columns: ColumnElement[Any], with_prices: bool = False) -> Query:
        """Selects `columns` for the matching products of one of `kinds`.

        The columns may be of the kind's table and, `with_prices`, of `current_prices`.
        """
        table = tables.PRODUCTS[kind]
        query = select(*columns).where(*self._conditions[kind], *self._in_lists())
        if self.filters.compares_prices:
            left, right = (current_prices, table) if self._prices_lead else (table, current_prices)
            query = query.select_from(JoinInOrder(left, right, self._price_of(kind, table.c.id)))
        elif with_prices:
            query = query.outerjoin_from(table, current_prices, self._price_of(kind, table.c.id))
        else:
            query = query.select_from(table)
        query = using_index(query, current_prices, "ix_current_prices_search")
        return using_index(query, table, "ix_apps_search") if kind is Kind.APP else query

    def count(self, kind: Kind) -> Query:
        return self.select(kind, func.count())

    def _build(self, scope: Scope) -> Iterator[Condition]:
        for declared, given in self.filters.given():
            for value in given if declared.repeats is Repeats.ALL else [given]:
                built = declared.where(scope, value) if declared.where else true()
                if isinstance(built, AppList):
                    size = scope.connection.scalar(select(func.count()).where(built.condition))
                    self._lists.append((size or 0, built))
                else:
                    yield built
            if declared.about is About.PRICE and self.filters.active is None:
                yield is_active(scope, True)

    def _in_lists(self) -> Iterator[Condition]:
        app_id = tables.apps.c.id
        for place, (size, each) in enumerate(self._lists):
            ids = select(each.table.c.app_id).where(each.condition)
            if size < SHORT_LIST or (self._list_leads and not place):
                yield app_id.in_(ids)
            else:
                yield ids.where(each.table.c.app_id == app_id).exists()

    def _price_of(self, kind: Kind, product_id: ColumnElement[int]) -> Condition:
        """Joins a product to the row of `current_prices` that can be compared with others, if it has one."""
        price = current_prices.c
        return and_(
            price.country == self.country,
            price.kind == kind.value,
            price.product_id == product_id,
            price.is_available == true(),
            # A country that changed its currency leaves prices in the old one behind.
            or_(price.currency == self._currency, price.final == 0),
        )


def matching_ids(
    connection: Connection, config: Config, filters: Filters, kind: Kind, among: Collection[int] | None = None
) -> set[int]:
    """The ids of the matching products of one kind; if `among` is given, only of those ids, however many."""
    if among is not None:
        wanted = sorted(set(among).intersection(filters.ids or among))
        parts = (replace(filters, ids=tuple(part)) for part in chunks(wanted, MAX_IDS))
        return set().union(*(matching_ids(connection, config, part, kind) for part in parts))
    matcher = Matcher(connection, config, replace(filters, kind=filters.kind or kind))
    if kind not in matcher.kinds:
        return set()
    return set(connection.scalars(matcher.select(kind, tables.PRODUCTS[kind].c.id)))


def _usual_currency(connection: Connection, country: str) -> str:
    """The currency that Steam is known to charge there, unless the stored prices say otherwise."""
    price = current_prices.c
    stored = select(price.currency).where(price.country == country, price.final > 0).limit(1)
    expected = currency_of(country)
    found = connection.scalar(stored.where(price.currency == expected))
    return found or connection.scalar(stored) or expected
