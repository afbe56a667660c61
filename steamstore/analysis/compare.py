"""Products side by side."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

from sqlalchemy import Connection

from steamstore.analysis.copies import CopiesEstimate, copies_sold
from steamstore.analysis.discounts import Discounts, discounts
from steamstore.analysis.lookup import UnknownProductError
from steamstore.analysis.months import months_between
from steamstore.config import Config
from steamstore.errors import InputError
from steamstore.items import Kind, ProductKey, ReviewMonth
from steamstore.steam.countries import country_code
from steamstore.storage.demand import reviews_by_month
from steamstore.storage.queries import CountryPrice, ProductRecord, default_country, product_details
from steamstore.storage.queries.price_state import country_order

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
    copies_sold: CopiesEstimate | None

    def price_in(self, country: str) -> CountryPrice | None:
        return next((each for each in self.prices if each.country == country), None)


@dataclass(frozen=True, slots=True, kw_only=True)
class Comparison:
    country: str
    countries: list[str]
    """In which any of the products has been priced."""
    items: list[Compared]

    @property
    def history_command(self) -> str | None:
        """What fetches the review histories that are missing."""
        lacking = (each.product for each in self.items if not each.reviews_by_month)
        ids = [str(each.id) for each in lacking if each.kind is Kind.APP and not each.is_coming_soon]
        return f"steamstore demand {' '.join(ids)}" if ids else None


def compare_products(
    connection: Connection, config: Config, keys: Sequence[ProductKey], country: str | None = None
) -> Comparison:
    """In the order of `keys`, each once. Discounts are those of `country`, or else of the default one."""
    keys = list(dict.fromkeys(keys))
    if len(keys) > MAX_COMPARED:
        raise InputError(f"at most {MAX_COMPARED} products can be compared at once, not {len(keys)}")
    country = country_code(country) if country else default_country(connection, config) or config.country
    items = [_compared(connection, config, key, country) for key in keys]
    priced = {price.country for each in items for price in each.prices}
    countries = sorted(priced, key=lambda each: country_order(config, each))
    return Comparison(country=country, countries=countries, items=items)


def _compared(connection: Connection, config: Config, key: ProductKey, country: str) -> Compared:
    details = product_details(connection, config, key, country)
    if details is None:
        raise UnknownProductError(key)
    product = details.product
    history = reviews_by_month(connection, [key.id]).get(key.id, []) if key.kind is Kind.APP else []
    return Compared(
        product=product,
        prices=details.prices,
        discounts=discounts(details.history, product.price_seen_at),
        reviews_by_month=_since_release(product.release_date, history),
        copies_sold=copies_sold(config, product),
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
