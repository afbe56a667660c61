"""Filters as SQL conditions."""

import re
from typing import Any

from sqlalchemy import ColumnElement, Connection, Table, and_, case, false, literal_column, or_, select, true

from steamstore.config import Config
from steamstore.errors import InputError
from steamstore.items import Kind
from steamstore.steam.addresses import read_reference
from steamstore.steam.countries import currency_of
from steamstore.storage.queries.filters import MAX_TEXT_LENGTH, Filters
from steamstore.storage.schema import products as tables
from steamstore.storage.schema.columns import fit
from steamstore.storage.schema.history import current_prices
from steamstore.text import fold

Condition = ColumnElement[bool]

# Titles are remembered without their punctuation: "half-life: alyx" must find "Half Life Alyx".
_WORD_BREAK = re.compile("[ :,\u2010-\u2015、-]")
_WILDCARD = re.compile(r"[/%_\[]")


class Matcher:
    """The conditions that one set of filters puts on each kind of product and on its price."""

    def __init__(
        self, connection: Connection, config: Config, filters: Filters, *, compares_prices: bool = False
    ) -> None:
        self._now = config.clock.now()
        self._phrase = _folded(filters.text)
        self.filters = filters
        compares_prices |= filters.compares_prices
        self.country = filters.country or (config.country if compares_prices else None)
        self._currency = (
            _usual_currency(connection, self.country) if self.country and compares_prices else None
        )
        self._of_apps = _of_apps(connection, filters)
        asked = [filters.kind] if filters.kind else list(Kind)
        self.kinds = [kind for kind in asked if kind is Kind.APP or not filters.is_about_apps]

    def products(self, kind: Kind) -> list[Condition]:
        """On the kind's own table."""
        table = tables.PRODUCTS[kind]
        conditions = list(self._of_apps) if kind is Kind.APP else []
        if self.filters.active is not None:
            conditions.append(table.c.is_active == (true() if self.filters.active else false()))
        if self.filters.text:
            words = dict.fromkeys(filter(None, _WORD_BREAK.split(self._phrase))) or self._phrase.split()
            found = [_like(table.c.search_title, "%{}%", word) for word in sorted(words, key=len)[::-1]]
            conditions.append(or_(and_(*found) if found else false(), *self._is_named_by_id(kind)))
        return conditions

    def price_of(self, kind: Kind) -> Condition:
        """Joins a product to the row of `current_prices` that can be compared with others, if it has one."""
        price = current_prices.c
        return and_(
            price.country == self.country,
            price.kind == kind.value,
            price.product_id == tables.PRODUCTS[kind].c.id,
            price.is_available == true(),
            # A country that changed its currency leaves prices in the old one behind.
            or_(price.currency == self._currency, price.final == 0),
        )

    def prices(self) -> list[Condition]:
        """On `current_prices`."""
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


def _of_apps(connection: Connection, filters: Filters) -> list[Condition]:
    app = tables.apps.c
    conditions = [
        *([app.type == filters.type] if filters.type else []),
        *(app[f"on_{name}"] == true() for name in filters.platforms),
        *_between(app.review_count, filters.min_reviews or None, None),
        *_between(app.review_percent, filters.min_rating, None),
        *_between(app.release_date, filters.released_from, filters.released_to),
    ]
    for table, names in ((tables.app_tags, filters.tags), (tables.app_genres, filters.genres)):
        conditions += [_listed(table, table.c.search_name == _folded(name)) for name in names]
    for table, name in (
        (tables.app_developers, filters.developer),
        (tables.app_publishers, filters.publisher),
    ):
        if name:
            conditions.append(_listed(table, _company(connection, table, _folded(name))))
    return conditions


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


def _listed(table: Table, condition: Condition) -> Condition:
    return tables.apps.c.id.in_(select(table.c.app_id).where(condition))
