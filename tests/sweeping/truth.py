"""The prices that the sandbox asks, beside those that are stored."""

from steamstore.items import Kind, ProductKey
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
    """In a sale, a bundle's route gives its regular price only to within a margin, which is stored too."""
    columns = ("kind", "product_id", "country", "regular", "final", "regular_margin")
    found = {}
    for kind, product_id, country, regular, final, margin in rows(site.database, current_prices, *columns):
        if kind == Kind.BUNDLE and margin and final < regular:
            asked = site.sandbox.price(ProductKey(Kind.BUNDLE, product_id), country)
            if asked and abs(asked.regular - regular) <= margin:
                regular = asked.regular
        if regular:
            found[kind, product_id, country] = regular, final
    return found


def _offered(sandbox, country):
    """Search lists a product even if its page is behind a login."""
    readable = {key for kind in Kind for key in sandbox.readable(kind, country)}
    return readable | {product.key for product in sandbox.in_catalogue(country)}
