"""Filters as SQL conditions."""

import re
from collections.abc import Iterator
from enum import Enum, auto
from operator import itemgetter
from typing import Any

from sqlalchemy import (
    ColumnElement,
    Connection,
    Table,
    and_,
    case,
    false,
    func,
    literal_column,
    or_,
    select,
    true,
)

from steamstore.config import Config
from steamstore.errors import InputError
from steamstore.items import Kind
from steamstore.steam.addresses import read_reference
from steamstore.steam.countries import currency_of
from steamstore.storage.queries.filters import MAX_TEXT_LENGTH, Filters
from steamstore.storage.queries.loading import Query
from steamstore.storage.queries.planning import JoinInOrder, using_index
from steamstore.storage.schema import products as tables
from steamstore.storage.schema.columns import fit
from steamstore.storage.schema.history import current_prices
from steamstore.text import fold

Condition = ColumnElement[bool]

SHORT_LIST = 30_000

# Titles are remembered without their punctuation: "half-life: alyx" must find "Half Life Alyx".
_WORD_BREAK = re.compile("[ :,\u2010-\u2015、-]")
_WILDCARD = re.compile(r"[/%_\[]")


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
        self._now = config.clock.now()
        self._phrase = _folded(filters.text)
        self.filters = filters
        compares_prices |= filters.compares_prices
        self.country = filters.country or (config.country if compares_prices else None)
        self._currency = (
            _usual_currency(connection, self.country) if self.country and compares_prices else None
        )
        # A search starts from what is likely to be the smallest set, and looks the rest up.
        start = start or (Start.PRICES if filters.min_discount else Start.PRODUCTS if filters.text else None)
        self._lists = _named_lists(connection, filters)
        self._list_leads = bool(self._lists) and (self._lists[0][0] < SHORT_LIST or start is None)
        self._prices_lead = not self._list_leads and start is not Start.PRODUCTS
        asked = [filters.kind] if filters.kind else list(Kind)
        self.kinds = [kind for kind in asked if kind is Kind.APP or not filters.is_about_apps]

    def select(self, kind: Kind, *columns: ColumnElement[Any], with_prices: bool = False) -> Query:
        """Selects `columns` for the matching products of one kind."""
        table = tables.PRODUCTS[kind]
        query = select(*columns).where(*self._products(kind))
        if self.filters.compares_prices:
            left, right = (current_prices, table) if self._prices_lead else (table, current_prices)
            query = query.select_from(JoinInOrder(left, right, self._price_of(kind, table.c.id))).where(
                *self._prices()
            )
        elif with_prices:
            query = query.outerjoin_from(table, current_prices, self._price_of(kind, table.c.id))
        else:
            query = query.select_from(table)
        query = using_index(query, current_prices, "ix_current_prices_search")
        return using_index(query, table, "ix_apps_search") if kind is Kind.APP else query

    def count(self, kind: Kind) -> Query:
        if self.filters.compares_prices and not self._products(kind):
            # Every price has its product, which need not be looked up.
            query = select(func.count()).where(self._price_of(kind), *self._prices())
            return using_index(query, current_prices, "ix_current_prices_search")
        return self.select(kind, func.count())

    def _products(self, kind: Kind) -> list[Condition]:
        table = tables.PRODUCTS[kind]
        conditions = [*_of_apps(self.filters), *self._in_lists()] if kind is Kind.APP else []
        if self.filters.active is not None:
            conditions.append(table.c.is_active == (true() if self.filters.active else false()))
        if self.filters.text:
            words = dict.fromkeys(filter(None, _WORD_BREAK.split(self._phrase))) or self._phrase.split()
            found = [_like(table.c.search_title, "%{}%", word) for word in sorted(words, key=len)[::-1]]
            conditions.append(or_(and_(*found) if found else false(), *self._is_named_by_id(kind)))
        return conditions

    def _in_lists(self) -> Iterator[Condition]:
        app_id = tables.apps.c.id
        for place, (size, ids) in enumerate(self._lists):
            # Only a whole name can be looked up, and a company's may be a part.
            is_company = ids.selected_columns.app_id.table not in (tables.app_tags, tables.app_genres)
            if size < SHORT_LIST or is_company or (self._list_leads and not place):
                yield app_id.in_(ids)
            else:
                yield ids.where(ids.selected_columns.app_id == app_id).exists()

    def _price_of(self, kind: Kind, product_id: ColumnElement[int] | None = None) -> Condition:
        """Joins a product to the row of `current_prices` that can be compared with others, if it has one."""
        price = current_prices.c
        return and_(
            price.country == self.country,
            price.kind == kind.value,
            true() if product_id is None else price.product_id == product_id,
            price.is_available == true(),
            # A country that changed its currency leaves prices in the old one behind.
            or_(price.currency == self._currency, price.final == 0),
        )

    def _prices(self) -> list[Condition]:
        filters, price = self.filters, current_prices.c
        conditions = _between(price.final, filters.min_price, filters.max_price)
        conditions += _between(price.discount_percent, filters.min_discount, None)
        return [*conditions, self.sale_runs()] if filters.min_discount else conditions

    def sale_runs(self) -> Condition:
        return or_(current_prices.c.sale_ends_at.is_(None), current_prices.c.sale_ends_at > self._now)

    def rank(self, kind: Kind) -> ColumnElement[int]:
        """Lower is better: the id, the whole title, the phrase at the start of a word, and the rest."""
        title = tables.PRODUCTS[kind].c.search_title
        starts_a_word = or_(_like(title, "{}%", self._phrase), _like(title, "% {}%", self._phrase))
        return case(
            *((is_named, literal_column("0")) for is_named in self._is_named_by_id(kind)),
            (title == self._phrase, literal_column("1")),
            (starts_a_word, literal_column("2")),
            else_=literal_column("3"),
        )

    def _is_named_by_id(self, kind: Kind) -> list[Condition]:
        try:
            key = read_reference(self.filters.text, kind)
        except InputError:
            return []
        return [tables.PRODUCTS[kind].c.id == key.id] if key.kind is kind else []


def _of_apps(filters: Filters) -> list[Condition]:
    app = tables.apps.c
    return [
        *([app.type == filters.type] if filters.type else []),
        *(app[f"on_{name}"] == true() for name in filters.platforms),
        *_between(app.review_count, filters.min_reviews or None, None),
        *_between(app.review_percent, filters.min_rating, None),
        *_between(app.release_date, filters.released_from, filters.released_to),
    ]


def _named_lists(connection: Connection, filters: Filters) -> list[tuple[int, Query]]:
    """For each name in the filters, how many apps have it and which; the rarest first."""
    names = [(tables.app_tags, name) for name in filters.tags]
    names += [(tables.app_genres, name) for name in filters.genres]
    wanted = [(table, table.c.search_name == _folded(name)) for table, name in names]
    companies = {tables.app_developers: filters.developer, tables.app_publishers: filters.publisher}
    wanted += [
        (table, _company(connection, table, _folded(name))) for table, name in companies.items() if name
    ]
    lists = [
        (
            connection.scalar(select(func.count()).where(condition)) or 0,
            using_index(
                select(table.c.app_id).where(condition), table, f"ix_{table.name}_search_name_app_id"
            ),
        )
        for table, condition in wanted
    ]
    return sorted(lists, key=itemgetter(0))


def _company(connection: Connection, table: Table, name: str) -> Condition:
    exactly = table.c.search_name == name
    if not name or connection.scalar(select(table.c.app_id).where(exactly).limit(1)):
        return exactly
    return _like(table.c.search_name, "%{}%", name)


def _usual_currency(connection: Connection, country: str) -> str:
    """The currency that Steam is known to charge there, unless the stored prices say otherwise."""
    price = current_prices.c
    stored = select(price.currency).where(price.country == country, price.final > 0).limit(1)
    expected = currency_of(country)
    found = connection.scalar(stored.where(price.currency == expected))
    return found or connection.scalar(stored) or expected


def _folded(text: str) -> str:
    return fit(fold(text), 2 * MAX_TEXT_LENGTH)


def _like(column: ColumnElement[str], pattern: str, text: str) -> Condition:
    # SQLAlchemy's autoescape leaves out the bracket, which opens a set of characters on SQL Server.
    return column.like(pattern.format(_WILDCARD.sub(r"/\g<0>", text)), escape="/")


def _between(column: ColumnElement[Any], least: object, most: object) -> list[Condition]:
    return [*([] if least is None else [column >= least]), *([] if most is None else [column <= most])]
