"""Which prices a country still lacks on a price day."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, timedelta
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

from steamstore.items import NEVER, PAGE, Kind
from steamstore.storage.schema.history import current_prices
from steamstore.storage.schema.operating import held_values
from steamstore.storage.schema.products import PRODUCTS, bundle_apps
from steamstore.watching.watches import watched_ids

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
        is_wanted = or_(
            _price.c.needs_check == true(), _price.c.discount_percent > 0, self._has_changed_app()
        )
        return self._ids(connection, is_wanted)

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

    def _has_changed_app(self) -> ColumnElement[bool]:
        table = PRODUCTS[self.kind]
        if self.kind is Kind.APP:
            return false()
        if self.kind is Kind.SUB:
            return self._has_changed(table.c.own_app_id)
        # Nested, as with a join SQLite reads all the country's prices again for each bundle.
        return exists().where(bundle_apps.c.bundle_id == table.c.id, self._has_changed(bundle_apps.c.app_id))

    def _has_changed(self, app_id: ColumnElement[int]) -> ColumnElement[bool]:
        is_newer = _other.c.valid_from > _price.c.checked_at
        return exists().where(_of(_other, Kind.APP, app_id, self.country), is_newer).correlate_except(_other)


def _of(prices: FromClause, kind: Kind, product_id: ColumnElement[Any], country: str) -> ColumnElement[bool]:
    return and_(prices.c.kind == kind.value, prices.c.product_id == product_id, prices.c.country == country)


def _is_swept_before(day: date) -> ColumnElement[bool]:
    return or_(_price.c.swept_on.is_(None), _price.c.swept_on < day)
