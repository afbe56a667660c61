"""Which prices a country still lacks on a price day."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from typing import Any

from sqlalchemy import (
    ColumnElement,
    Connection,
    FromClause,
    Select,
    and_,
    exists,
    false,
    func,
    or_,
    select,
    true,
)

from steamstore.catalogue.search.conditions import watched_ids
from steamstore.items import NEVER, PAGE, Kind
from steamstore.storage.schema.history import availability, current_prices
from steamstore.storage.schema.operating import held_values
from steamstore.storage.schema.products import PRODUCTS, bundle_apps, sub_apps

# How often an app's own sub and a removed product are asked about when nothing says that they have changed.
RECHECK_DAYS = 14

_price = current_prices.alias("price")
_other = current_prices.alias("other_price")


@dataclass(frozen=True, slots=True)
class DuePrices:
    kind: Kind
    country: str
    day: date
    first_country: str | None = None
    """If given, what is free there, apps' own subs and removed products are mostly left out."""
    only_first_prices: bool = False
    follows_first: bool = False
    """The first country's changes are urgent here, and an own sub that costs what its app does is not due."""
    sales_ended_by: datetime | None = None
    """Given where no list of sales is walked. A sale is then in doubt only if its stated end is earlier."""

    def count_by_day(self, connection: Connection) -> dict[date, int]:
        """How many are due, by the price day of their last sweep."""
        counts = self._select(_price.c.swept_on, func.count()).group_by(_price.c.swept_on)
        return {day or NEVER: count for day, count in connection.execute(counts)}

    def stalest(self, connection: Connection, count: int) -> Sequence[int]:
        ids = PRODUCTS[self.kind].c.id
        query = self._select(ids).order_by(func.coalesce(_price.c.swept_on, NEVER), ids)
        return connection.scalars(query.limit(count)).all()

    def watched(self, connection: Connection) -> Sequence[int]:
        return self._ids(connection, PRODUCTS[self.kind].c.id.in_(watched_ids(self.kind)))

    def about_sales(self, connection: Connection) -> Sequence[int]:
        """Prices in doubt, sales that today's list of sales lacks, and packages whose apps have changed."""
        is_in_doubt = _price.c.discount_percent > 0
        if self.sales_ended_by:
            has_ended = _price.c.sale_ends_at <= self.sales_ended_by
            is_in_doubt = and_(is_in_doubt, has_ended, _price.c.is_available == true())
        is_wanted = or_(_price.c.needs_check == true(), is_in_doubt, self._has_changed_app())
        return self._ids(connection, or_(is_wanted, self._has_changed_at_first()))

    def control(self, connection: Connection, source: str | None = None) -> int | None:
        """A paid product that a sweep, of this source if one is given, has listed in this country today."""
        listed = select(_price.c.product_id).filter_by(kind=self.kind.value, country=self.country)
        listed = listed.where(_price.c.swept_on == self.day, _price.c.is_listed == true(), _price.c.final > 0)
        if source:
            listed = listed.filter_by(swept_as=source)
        first: int | None = connection.scalar(listed.order_by(_price.c.product_id).limit(1))
        return first

    def _ids(self, connection: Connection, condition: ColumnElement[bool]) -> Sequence[int]:
        ids = PRODUCTS[self.kind].c.id
        return connection.scalars(self._select(ids).where(condition).order_by(ids)).all()

    def _select(self, *columns: Any) -> Select[*tuple[Any, ...]]:
        table = PRODUCTS[self.kind]
        query = select(*columns).select_from(
            table.outerjoin(_price, _of(_price, self.kind, table.c.id, self.country))
        )
        # The guard holds the store's answer for these.
        held = select(held_values.c.product_id).filter_by(field="price", kind=self.kind.value)
        held = held.where(held_values.c.country == self.country, held_values.c.source != PAGE)
        query = query.where(_is_swept_before(self.day), table.c.id.not_in(held))
        if self.only_first_prices:
            query = query.where(_price.c.checked_at.is_(None))
        if self.first_country is None:
            return query
        is_routine = table.c.is_active == true()
        if self.kind is Kind.SUB:
            has_news = or_(self._has_changed_app(), _price.c.needs_check == true())
            is_routine = and_(is_routine, or_(table.c.own_app_id.is_(None), has_news))
            if self.follows_first:
                query = query.where(~self._is_priced_as_app())
        query = query.where(or_(is_routine, _is_swept_before(self.day - timedelta(RECHECK_DAYS - 1))))
        if self.kind is not Kind.APP or self.country == self.first_country:
            return query
        is_unpaid_at_first = exists().where(
            _of(_other, Kind.APP, table.c.id, self.first_country),
            _other.c.is_listed == true(),
            _other.c.needs_check == false(),
            or_(_other.c.is_available.is_(None), _other.c.is_available == true()),
            func.coalesce(_other.c.regular, 0) == 0,
        )
        return query.where(or_(_price.c.regular > 0, _price.c.needs_check == true(), ~is_unpaid_at_first))

    def _is_priced_as_app(self) -> ColumnElement[bool]:
        app = _of(_other, Kind.APP, PRODUCTS[Kind.SUB].c.own_app_id, self.country)
        same = (_other.c[name] == _price.c[name] for name in ("currency", "regular", "final", "is_available"))
        return exists().where(app, *same).correlate_except(_other)

    def _has_changed_at_first(self) -> ColumnElement[bool]:
        """Since this country was last asked. If it never was, a first price is news only if it is a sale."""
        if not (self.follows_first and self.first_country):
            return false()
        table = PRODUCTS[self.kind]
        has_new_price = exists().where(
            _of(_other, self.kind, table.c.id, self.first_country),
            or_(
                _other.c.valid_from > func.coalesce(_price.c.checked_at, _other.c.first_from),
                and_(_price.c.swept_on.is_(None), _other.c.discount_percent > 0),
            ),
        )
        has_come_or_gone = exists().where(
            _of(availability, self.kind, table.c.id, self.first_country),
            availability.c.valid_from > _price.c.checked_at,
        )
        # An answer that the store does not know the product here leaves `checked_at` as it was.
        may_be_sold = or_(_price.c.swept_on.is_(None), _price.c.is_listed == true())
        changed = or_(has_new_price.correlate_except(_other), has_come_or_gone.correlate_except(availability))
        if self.kind is Kind.SUB:
            changed = and_(changed, table.c.own_app_id.is_(None))
        return and_(may_be_sold, changed)

    def _has_changed_app(self) -> ColumnElement[bool]:
        table = PRODUCTS[self.kind]
        if self.kind is Kind.APP:
            return false()
        if self.kind is Kind.SUB:
            holds_one = exists().where(sub_apps.c.sub_id == table.c.id, self._has_changed(sub_apps.c.app_id))
            return or_(self._has_changed(table.c.own_app_id), and_(table.c.own_app_id.is_(None), holds_one))
        # Nested, as with a join SQLite reads all the country's prices again for each bundle.
        return exists().where(bundle_apps.c.bundle_id == table.c.id, self._has_changed(bundle_apps.c.app_id))

    def _has_changed(self, app_id: ColumnElement[int]) -> ColumnElement[bool]:
        is_newer = _other.c.valid_from > _price.c.checked_at
        return exists().where(_of(_other, Kind.APP, app_id, self.country), is_newer).correlate_except(_other)


def count_swept(connection: Connection, day: date, countries: Sequence[str]) -> list[tuple[Kind, int]]:
    """The prices of that day's sweeps, for each kind in each of the countries."""
    counts = select(_price.c.kind, func.count()).group_by(_price.c.kind, _price.c.country)
    counts = counts.where(_price.c.swept_on == day, _price.c.country.in_(countries))
    return [(Kind(kind), count) for kind, count in connection.execute(counts)]


def _of(prices: FromClause, kind: Kind, product_id: ColumnElement[Any], country: str) -> ColumnElement[bool]:
    return and_(prices.c.kind == kind.value, prices.c.product_id == product_id, prices.c.country == country)


def _is_swept_before(day: date) -> ColumnElement[bool]:
    return or_(_price.c.swept_on.is_(None), _price.c.swept_on < day)
