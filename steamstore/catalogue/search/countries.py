"""Which countries have prices, and in what currency."""

from dataclasses import replace

from sqlalchemy import Connection, select

from steamstore.catalogue.search.filters import Filters
from steamstore.config import Config
from steamstore.steam.countries import currency_of
from steamstore.storage.schema.history import current_prices

LATEST_PRICE_HELP = (
    "Unless a country is named, give each product's most recently seen price, whatever its country, "
    "in place of the first configured country's."
)

_price = current_prices.c


def default_country(connection: Connection, config: Config) -> str | None:
    """The first configured country that has prices."""
    priced = select(_price.country).where(_price.final.is_not(None)).limit(1)
    found = (connection.scalar(priced.where(_price.country == country)) for country in config.countries)
    return next(filter(None, found), None)


def with_default_country(connection: Connection, config: Config, filters: Filters) -> Filters:
    """Without a country, each product would carry the price of whichever country was swept last."""
    return filters if filters.country else replace(filters, country=default_country(connection, config))


def usual_currency(connection: Connection, country: str) -> str:
    """The currency that Steam is known to charge there, unless the stored prices say otherwise."""
    stored = select(_price.currency).where(_price.country == country, _price.final > 0).limit(1)
    expected = currency_of(country)
    found = connection.scalar(stored.where(_price.currency == expected))
    return found or connection.scalar(stored) or expected
