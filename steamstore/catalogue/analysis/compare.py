"""Products side by side."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from statistics import median_low

from sqlalchemy import Connection

from steamstore.catalogue.analysis.copies import CopiesEstimate, copies_sold
from steamstore.catalogue.analysis.lookup import UnknownProductError
from steamstore.catalogue.analysis.releases import months_between
from steamstore.catalogue.currencies import cheapest_first, convert_details
from steamstore.catalogue.demand import history_fetched_at, reviews_by_month
from steamstore.catalogue.prices import country_order
from steamstore.catalogue.search import (
    CountryPrice,
    PricePoint,
    ProductRecord,
    default_country,
    product_details,
)
from steamstore.config import Config
from steamstore.errors import InputError
from steamstore.items import Kind, ProductKey, ReviewMonth
from steamstore.steam.countries import country_code

# A shorter time says too little about a year.
FEWEST_DAYS_FOR_A_RATE = 90
_DAY = timedelta(days=1)


@dataclass(frozen=True, slots=True, kw_only=True)
class Discounts:
    days_observed: int
    """For which it is known to have had a price above nothing."""
    days_on_sale: int
    sales: int
    sales_a_year: float | None
    usual_percent: int | None
    """The median of the sales' deepest discounts."""
    deepest_percent: int | None
    last_sale_at: datetime | None
    """When the latest sale was first seen."""


def discounts(history: Sequence[PricePoint], last_seen_at: datetime | None) -> Discounts | None:
    """Of one country's history, oldest first. None if it never cost anything."""
    if not any(point.regular for point in history):
        return None
    observed = on_sale = timedelta()
    depths: dict[datetime, int] = {}
    sale_start = None
    changes = [point.valid_from for point in history]
    for point, until in zip(
        history, [*changes[1:], max(changes[-1], last_seen_at or changes[-1])], strict=True
    ):
        if point.regular:
            observed += until - point.valid_from
        if not point.discount_percent:
            sale_start = None
            continue
        sale_start = sale_start or point.valid_from
        depths[sale_start] = max(depths.get(sale_start, 0), point.discount_percent)
        ends_at = min(until, point.sale_ends_at or until)
        on_sale += max(ends_at - point.valid_from, timedelta())
        if until - ends_at > _DAY:
            # It ended unseen, so the next discount is another sale.
            sale_start = None
    days = round(observed / _DAY)
    return Discounts(
        days_observed=days,
        days_on_sale=round(on_sale / _DAY),
        sales=len(depths),
        sales_a_year=round(365 * len(depths) / days, 1) if days >= FEWEST_DAYS_FOR_A_RATE else None,
        usual_percent=median_low(depths.values()) if depths else None,
        deepest_percent=max(depths.values(), default=None),
        last_sale_at=max(depths, default=None),
    )


MAX_COMPARED = 12


@dataclass(frozen=True, slots=True, kw_only=True)
class MonthOfReviews:
    month: date
    months_since_release: int
    """0 in the month of release or, after early access, in that of the first review."""
    count: int
    up: int
    down: int


@dataclass(frozen=True, slots=True, kw_only=True)
class Compared:
    product: ProductRecord
    prices: list[CountryPrice]
    discounts: Discounts | None
    """In the comparison's country."""
    reviews_by_month: list[MonthOfReviews]
    """Empty until its review history has been fetched."""
    history_fetched_at: datetime | None
    copies_sold: CopiesEstimate | None

    def price_in(self, country: str) -> CountryPrice | None:
        return next((each for each in self.prices if each.country == country), None)


@dataclass(frozen=True, slots=True, kw_only=True)
class SideBySide:
    country: str
    countries: list[str]
    """In which any of the products has been priced."""
    items: list[Compared]
    unknown: list[str]
    """The products that were asked for and are not stored, such as `app/9`, if those were to be skipped."""

    @property
    def prices(self) -> list[CountryPrice]:
        return [price for each in self.items for price in each.prices]

    @property
    def countries_by_price(self) -> list[str]:
        """Cheapest first, for the first product that has each."""
        return list(
            dict.fromkeys(price.country for each in self.items for price in cheapest_first(each.prices))
        )

    @property
    def history_command(self) -> str | None:
        """What fetches the review histories that are missing."""
        lacking = (each.product for each in self.items if not each.reviews_by_month)
        ids = [str(each.id) for each in lacking if each.kind is Kind.APP and not each.is_coming_soon]
        return f"steamstore demand {' '.join(ids)}" if ids else None


def compare_products(
    connection: Connection,
    config: Config,
    keys: Sequence[ProductKey],
    country: str | None = None,
    currency: str | None = None,
    *,
    skip_unknown: bool = False,
) -> SideBySide:
    """In the order of `keys`, each once. Discounts are those of `country`, or else of the default one."""
    keys = list(dict.fromkeys(keys))
    if len(keys) > MAX_COMPARED:
        raise InputError(f"at most {MAX_COMPARED} products can be compared at once, not {len(keys)}")
    country = country_code(country) if country else default_country(connection, config) or config.country
    items, unknown = [], []
    for key in keys:
        if compared := _compared(connection, config, key, country, currency):
            items.append(compared)
        elif skip_unknown:
            unknown.append(str(key))
        else:
            raise UnknownProductError(key)
    priced = {price.country for each in items for price in each.prices}
    countries = sorted(priced, key=lambda each: country_order(config, each))
    return SideBySide(country=country, countries=countries, items=items, unknown=unknown)


def _compared(
    connection: Connection, config: Config, key: ProductKey, country: str, currency: str | None
) -> Compared | None:
    details = product_details(connection, config, key, country)
    if details is None:
        return None
    convert_details(connection, config, details, currency)
    product = details.product
    history = reviews_by_month(connection, [key.id]).get(key.id, []) if key.kind is Kind.APP else []
    return Compared(
        product=product,
        prices=details.prices,
        discounts=discounts(details.history, product.price_seen_at),
        reviews_by_month=_since_release(product.release_date, history),
        history_fetched_at=history_fetched_at(connection, key.id) if history else None,
        copies_sold=copies_sold(connection, config, product),
    )


def _since_release(released: date | None, history: Sequence[ReviewMonth]) -> list[MonthOfReviews]:
    """With a nought for each month that Steam leaves out."""
    if not history:
        return []
    known = {each.month: (each.up, each.down) for each in history}
    first = min(*known, released or date.max)
    return [
        MonthOfReviews(month=month, months_since_release=n, count=up + down, up=up, down=down)
        for n, month in enumerate(months_between(first, max(known)))
        for up, down in [known.get(month, (0, 0))]
    ]
