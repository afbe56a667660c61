"""What a niche's games charge in each region, against what the same games charge in one country."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from math import inf
from statistics import median, median_low

from sqlalchemy import Connection, select, true

from steamstore.catalogue.analysis.market.niche import Member, even_sample
from steamstore.catalogue.analysis.market.spreads import FEWEST_GAMES
from steamstore.catalogue.currencies import Converter
from steamstore.catalogue.search.matching import usual_currency
from steamstore.items import Kind
from steamstore.storage.bulk import is_among_ids
from steamstore.storage.schema.history import current_prices

# A larger niche is sampled, as every game has a price in up to 41 regions.
MOST_GAMES = 1000


@dataclass(frozen=True, slots=True, kw_only=True)
class RegionalPrice:
    """Of the paid games that are sold both there and in the report's country. Prices are regular ones."""

    country: str
    currency: str
    games: int
    median_price: int
    base_price: int
    """The same games' median in the report's country."""
    price_converted: int | None
    """`median_price` in the report's currency. None, as the next two are, without a rate."""
    difference_percent: int | None
    """The median of each game's own difference from its price in the report's country."""
    rates_date: date | None


def regional_prices(
    connection: Connection, games: Sequence[Member], country: str, converter: Converter
) -> list[RegionalPrice]:
    """Of every other country, the cheapest first."""
    sample = even_sample([each for each in games if each.price], MOST_GAMES)
    base = {each.id: each.price or 0 for each in sample}
    if len(base) < FEWEST_GAMES:
        return []
    price = current_prices.c
    query = select(price.country, price.currency, price.product_id, price.regular).where(
        price.kind == Kind.APP.value,
        is_among_ids(price.product_id, list(base)),
        price.is_available == true(),
        price.regular > 0,
    )
    pairs = defaultdict(list)
    for where, currency, app_id, regular in connection.execute(query):
        pairs[where, currency].append((regular, base[app_id]))
    found = [
        _regional(where, currency, prices, converter)
        for (where, currency), prices in sorted(pairs.items())
        if where != country and len(prices) >= FEWEST_GAMES and currency == usual_currency(connection, where)
    ]
    return sorted(found, key=lambda each: inf if each.difference_percent is None else each.difference_percent)


def _regional(
    country: str, currency: str, pairs: list[tuple[int, int]], converter: Converter
) -> RegionalPrice:
    median_price = median_low(local for local, _ in pairs)
    converted = converter.fields(median_price, currency)
    difference = None
    if converted["price_converted"] is not None:
        ratios = (converter.fields(local, currency)["price_converted"] / base for local, base in pairs)
        difference = round(100 * (median(ratios) - 1))
    return RegionalPrice(
        country=country,
        currency=currency,
        games=len(pairs),
        median_price=median_price,
        base_price=median_low(base for _, base in pairs),
        price_converted=converted["price_converted"],
        difference_percent=difference,
        rates_date=converted["rates_date"],
    )
