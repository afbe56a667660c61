"""The conditions on one kind of product, joined in the order that reads the fewest rows.

A statement starts from the smallest set of ids that it can get cheaply, and looks the rest up.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from math import prod
from operator import sub
from typing import Any, Self

from sqlalchemy import (
    ColumnElement,
    Connection,
    FromClause,
    and_,
    case,
    func,
    literal_column,
    or_,
    select,
    true,
)

from steamstore.catalogue.search.parts import ZERO, AppList, Candidates, Condition, Query
from steamstore.catalogue.search.planning import JoinInOrder, using_index
from steamstore.items import Kind
from steamstore.storage.bulk import is_among_ids
from steamstore.storage.schema.history import current_prices
from steamstore.storage.schema.products import PRODUCTS, apps

SAMPLE_SIZE = 200
# Passing over a row of an index costs about this share of looking one up.
SCAN_COST = 0.2


@dataclass(frozen=True, slots=True)
class Source:
    """A set of ids that a statement can start from."""

    rows: FromClause
    id: ColumnElement[int]
    cost: float
    """In rows looked up."""
    share: float = 1
    """About what share of all the products is in it."""
    covers: AppList | None = None
    """The list that needs no second look when the statement starts here."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Selection:
    kind: Kind
    country: str | None = None
    currency: str | None = None
    """Only prices in this country and currency are compared."""
    of_product: list[Condition] = field(default_factory=list)
    left_out: list[Condition] = field(default_factory=list)
    of_price: list[Condition] = field(default_factory=list)
    lists: list[AppList] = field(default_factory=list)
    candidates: list[Candidates] = field(default_factory=list)
    is_of_sales: bool = False
    """Whether `of_price` admits only discounted rows, which have an index of their own."""
    sources: Sequence[Source] = ()
    """The cheapest first."""
    product_count: int = 0

    @property
    def has_price(self) -> Condition:
        return has_price(self.kind, self.country, self.currency)

    @property
    def expected_matches(self) -> float:
        return self.product_count * prod(source.share for source in self.sources)

    def measured(self, connection: Connection) -> Self:
        """With its `sources`, whose sizes are counted or sampled."""
        table = PRODUCTS[self.kind]
        count = connection.scalar(select(func.count()).select_from(table)) or 1
        # In order of id: the index of a filtered column would give a sample of its lowest values.
        products = using_index(select().select_from(table), table, f"ix_{table.name}_search")
        share = _share(connection, products.order_by(table.c.id), self.of_product)
        candidates = [found for each in self.candidates if (found := each.look_up(connection))]
        sources = [Source(table, table.c.id, count * (SCAN_COST + share), 1 if candidates else share)]
        if self.of_price:
            priced = using_index(select().where(self.has_price), current_prices, "ix_current_prices_search")
            share = _share(connection, priced, self.of_price)
            cost = count * (share + (0 if self.is_of_sales else SCAN_COST))
            sources.append(Source(current_prices, current_prices.c.product_id, cost, share))
        for each in self.lists:
            size = connection.scalar(select(func.count()).where(each.condition)) or 0
            ids = each.ids().distinct().subquery()
            sources.append(Source(ids, ids.c[0], size, min(size / count, 1), each))
        for found in candidates:
            ids, size = found.ids.subquery(), connection.scalar(found.size) or 0
            sources.append(Source(ids, ids.c[0], size, min(size / count, 1)))
        return replace(self, sources=sorted(sources, key=lambda source: source.cost), product_count=count)

    def starting_from(self, ids: Query) -> Self:
        """Only among these distinct ids."""
        rows = ids.subquery()
        return replace(self, sources=[Source(rows, rows.c[0], 0), *(self.sources or self._in_any_order())])

    def among(self, ids: Sequence[int]) -> Self:
        """Only among these ids, of which there is at least one."""
        is_among = is_among_ids(PRODUCTS[self.kind].c.id, ids)
        return replace(self, of_product=[is_among, *self.of_product], sources=self._in_any_order())

    def select(self, *columns: ColumnElement[Any], with_prices: bool = False) -> Query:
        return self._select(columns, with_products=True, with_prices=with_prices)

    def count(self) -> ColumnElement[int]:
        if self.of_product or self.kind is not Kind.APP:
            return self.select(func.count()).scalar_subquery()
        # Subtracting the few apps that are left out saves looking up all the others.
        plain = replace(self, left_out=[])
        counts = [plain]
        if self.left_out:
            counts.append(plain.starting_from(select(apps.c.id).where(or_(*self.left_out))))
        return reduce(
            sub, (each._select([func.count()], with_products=False).scalar_subquery() for each in counts)
        )

    def _in_any_order(self) -> list[Source]:
        """The sources without their sizes, which do not matter when there are few ids to start from."""
        table = PRODUCTS[self.kind]
        sources = [Source(table, table.c.id, 0)]
        sources += [Source(current_prices, current_prices.c.product_id, 0)] if self.of_price else []
        return sources + [Source(each.table, each.table.c.app_id, 0, covers=each) for each in self.lists]

    def _select(
        self, columns: Sequence[ColumnElement[Any]], *, with_products: bool, with_prices: bool = False
    ) -> Query:
        table = PRODUCTS[self.kind]
        needed = [each for each in self.sources if with_products or each.rows is not table]
        first, *others = needed or self.sources
        query = select(*columns).where(*self.of_product, *(~each for each in self.left_out)).correlate(None)
        joined = first.rows
        for source in sorted(others, key=lambda each: each.share):
            if source.covers:
                query = query.where(source.covers.holds(first.id))
            elif source.rows is table or source.rows is current_prices:
                joined = JoinInOrder(joined, source.rows, source.id == first.id)
        if self.of_price:
            query = query.where(*self.of_price, self.has_price)
        elif with_prices:
            joined = joined.outerjoin(
                current_prices, self.has_price & (current_prices.c.product_id == first.id)
            )
        prices_index = "sales" if self.is_of_sales else "search"
        query = using_index(query.select_from(joined), current_prices, f"ix_current_prices_{prices_index}")
        return using_index(query, table, f"ix_{table.name}_search") if with_products else query


def has_price(kind: Kind, country: str | None, currency: str | None) -> Condition:
    """Picks the rows of `current_prices` that can be compared."""
    price = current_prices.c
    # A country that changed its currency leaves prices in the old one behind.
    is_comparable = or_(price.currency == currency, price.final == ZERO)
    return and_(
        price.country == country, price.kind == kind.value, price.is_available == true(), is_comparable
    )


def _share(connection: Connection, rows: Query, conditions: Sequence[Condition]) -> float:
    if not conditions:
        return 1
    matches = case((and_(*conditions), literal_column("1")), else_=ZERO)
    return (sum(connection.scalars(rows.add_columns(matches).limit(SAMPLE_SIZE))) + 1) / (SAMPLE_SIZE + 1)
