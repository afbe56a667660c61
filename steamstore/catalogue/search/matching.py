"""Filters as SQL statements."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import Any

from sqlalchemy import ColumnElement, Connection, select

from steamstore.catalogue.search.conditions import is_active
from steamstore.catalogue.search.countries import default_country, usual_currency
from steamstore.catalogue.search.filter_declaration import About, Repeats
from steamstore.catalogue.search.filters import MAX_IDS, Filters
from steamstore.catalogue.search.parts import AppList, Candidates, OnSale, Part, Query, Scope, Unless
from steamstore.catalogue.search.selection import Selection
from steamstore.config import Config
from steamstore.items import Kind
from steamstore.storage.bulk import chunks
from steamstore.storage.schema.products import PRODUCTS


class Matcher:
    """The conditions that one set of filters puts on each kind of product and on its price."""

    def __init__(
        self,
        connection: Connection,
        config: Config,
        filters: Filters,
        *,
        compares_prices: bool = False,
    ) -> None:
        self.now = config.clock.now()
        self.filters = filters
        self.country = filters.country
        self._currency = None
        if compares_prices or filters.compares_prices:
            self.country = filters.country or default_country(connection, config) or config.country
            self._currency = usual_currency(connection, self.country)
        asked = [filters.kind] if filters.kind else list(Kind)
        self.kinds = [kind for kind in asked if kind is Kind.APP or not filters.is_about_apps]
        self.selections = {kind: self._selection(Scope(connection, kind, self.now)) for kind in self.kinds}
        self.selections = {kind: each.measured(connection) for kind, each in self.selections.items()}

    def select(self, kind: Kind, *columns: ColumnElement[Any], with_prices: bool = False) -> Query:
        """Selects `columns` for the matching products of one of `kinds`.

        The columns may be of the kind's table and, `with_prices`, of `current_prices`.
        """
        return self.selections[kind].select(*columns, with_prices=with_prices)

    def count(self, kind: Kind) -> Query:
        return select(self.selections[kind].count())

    def _selection(self, scope: Scope) -> Selection:
        selection = Selection(kind=scope.kind, country=self.country, currency=self._currency)
        for about, part in self._parts(scope):
            match part:
                case AppList():
                    selection.lists.append(part)
                case Candidates():
                    selection.candidates.append(part)
                case Unless():
                    selection.left_out.append(part.condition)
                case OnSale():
                    selection = replace(selection, is_of_sales=True)
                    selection.of_price.append(part.condition)
                case _:
                    (selection.of_price if about is About.PRICE else selection.of_product).append(part)
        return selection

    def _parts(self, scope: Scope) -> Iterator[tuple[About, Part]]:
        for declared, given in self.filters.given():
            for value in given if declared.repeats is Repeats.ALL else [given]:
                built = declared.where(scope, value) if declared.where else []
                yield from (
                    (declared.about, each) for each in (built if isinstance(built, list) else [built])
                )
        if self.filters.compares_prices and self.filters.active is None:
            # A removed product keeps its last price, but cannot be bought for it.
            yield About.PRODUCT, is_active(scope, True)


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
    return set(connection.scalars(matcher.select(kind, PRODUCTS[kind].c.id)))
