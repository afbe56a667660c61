"""The prices that the sandbox asks, beside those that are stored."""

from steamstore.items import Kind
from steamstore.storage.schema.history import current_prices
from tests.support.findings import rows


def asked_prices(site, countries):
    prices = {
        (key.kind.value, key.id, country): site.sandbox.price(key, country)
        for country in countries
        for key in _offered(site.sandbox, country)
    }
    return {key: (price.regular, price.final) for key, price in prices.items() if price and price.regular}


def stored_prices(site):
    found = rows(site.database, current_prices, "kind", "product_id", "country", "regular", "final")
    return {row[:3]: row[3:] for row in found if row[3]}


def _offered(sandbox, country):
    """Search lists a product even if its page is behind a login."""
    readable = {key for kind in Kind for key in sandbox.readable(kind, country)}
    return readable | {product.key for product in sandbox.in_catalogue(country)}
