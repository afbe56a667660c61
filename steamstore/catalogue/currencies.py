"""Converts prices into one currency. It is the last step before showing them: nothing stores the result."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import date, timedelta
from functools import cache
from math import inf

from sqlalchemy import Connection, select

from steamstore.catalogue.records import CountryPrice, ProductDetails, ProductSummary
from steamstore.catalogue.search.matching import default_country, usual_currency
from steamstore.config import Config
from steamstore.errors import InputError
from steamstore.steam.countries import COUNTRIES, CURRENCIES, currency_of
from steamstore.storage.bulk import Row
from steamstore.storage.database import Database
from steamstore.storage.schema.history import exchange_rates

OLDEST_RATE = timedelta(days=7)
CURRENCY_HELP = "Also give prices converted into this currency, such as USD or EUR."

Priced = ProductSummary | CountryPrice
_rate = exchange_rates.c


class Converter:
    """Into one currency, at the rates that were known on one day."""

    def __init__(self, connection: Connection, currency: str, day: date) -> None:
        self.currency = currency
        oldest = max(day, date.min + OLDEST_RATE) - OLDEST_RATE
        query = select(exchange_rates).where(_rate.fetched_on.between(oldest, day), _rate.rate_date >= oldest)
        rows = connection.execute(query.order_by(_rate.rate_date, _rate.fetched_on))
        self._rates = {row.currency: (row.per_dollar, row.rate_date) for row in rows}
        self._rates["USD"] = 1.0, date.max

    def fields(self, amount: int | None, currency: str | None) -> Row:
        converted, rates_date = amount if currency == self.currency else None, None
        source, target = self._rates.get(currency or ""), self._rates.get(self.currency)
        if amount is not None and converted is None and source and target:
            converted, rates_date = round(amount * target[0] / source[0]), min(source[1], target[1])
        return {"price_converted": converted, "converted_currency": self.currency, "rates_date": rates_date}


def currency_code(connection: Connection, text: str) -> str:
    """One of Steam's currencies, or another for which a rate has been stored. Anything else is refused."""
    code = text.strip().upper()
    if code in CURRENCIES or code in set(connection.scalars(select(_rate.currency).distinct())):
        return code
    advice = (
        f"did you mean {currency_of(code)}?" if code in COUNTRIES else "use an ISO code such as USD or EUR"
    )
    raise InputError(f"{text[:40]!r} is not a known currency; {advice}")


def shown_currency(connection: Connection, config: Config, chosen: str | None) -> str:
    """For pages and tables: the reader's choice, or else the first country's."""
    if chosen:
        return currency_code(connection, chosen)
    return usual_currency(connection, default_country(connection, config) or config.country)


def convert(connection: Connection, config: Config, prices: Iterable[Priced], currency: str | None) -> None:
    """Fill in the converted fields at today's rates, if a currency is named."""
    if currency:
        converter = Converter(connection, currency_code(connection, currency), config.clock.today())
        for price in prices:
            for name, value in converter.fields(price.price_now, price.currency).items():
                setattr(price, name, value)


def convert_details(
    connection: Connection, config: Config, details: ProductDetails, currency: str | None
) -> None:
    """As `convert`, for each region and related product, and with the differences between regions."""
    if not currency:
        return
    related = [details.product, *filter(None, [details.base_game]), *details.dlc, *details.contents]
    related += [each.product for each in details.contained_in]
    convert(connection, config, [*related, *details.prices], currency)
    first = default_country(connection, config)
    base = next((each.price_converted for each in details.prices if each.country == first), None)
    for price in details.prices:
        if base and price.price_converted is not None and price.country != first:
            price.difference_percent = round(100 * (price.price_converted - base) / base)


def convert_rows(
    database: Database, batches: Iterable[list[Row]], currency: str, day: date | None
) -> Iterator[list[Row]]:
    """Products at the rates of `day`, or else price history, each row at those of its own day."""
    code = database.read(currency_code, currency)
    converter_on = cache(lambda day: database.read(Converter, code, day))

    def converted(row: Row) -> Row:
        amount = row["price_now" if day else "final"]
        return row | converter_on(day or row["valid_from"].date()).fields(amount, row["currency"])

    return (list(map(converted, rows)) for rows in batches)


def cheapest_first(prices: Iterable[CountryPrice]) -> list[CountryPrice]:
    """Then those without a rate, and last those that cannot be bought."""
    return sorted(
        prices,
        key=lambda each: (
            each.price_now is None,
            inf if each.price_converted is None else each.price_converted,
        ),
    )


def rates_note(prices: Sequence[Priced]) -> str:
    """Which rates were used, and what was left unconverted. Empty if nothing needed a rate."""
    asked = [each for each in prices if each.converted_currency and each.price_now]
    sentences = []
    if days := sorted({str(each.rates_date) for each in asked if each.rates_date}):
        span = " to ".join(dict.fromkeys((days[0], days[-1])))
        sentences.append(f"≈ marks an amount converted at the exchange rates of {span}.")
    if left := sorted({each.currency or "" for each in asked if each.price_converted is None}):
        sentences.append(
            f"No rate of the last week converts {', '.join(left)} into {asked[0].converted_currency}."
        )
    return " ".join(sentences)
