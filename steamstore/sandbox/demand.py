"""How much each product is wanted on a date."""

from zlib import crc32

from steamstore.sandbox.models import SandboxProduct
from steamstore.sandbox.store import Store

CHARTS = frozenset({"topsellers", "globaltopsellers", "popularwishlist"})


def ranked(store: Store, products: list[SandboxProduct], chart: str, country: str) -> list[SandboxProduct]:
    """Those of the products that the chart holds, from first place down."""
    if chart == "popularwishlist":
        entrants = [product for product in products if store.is_coming_soon(product.key)]
    else:
        entrants = [product for product in products if store.price(product.key, country)]
    market = country if chart == "topsellers" else "US"
    return sorted(entrants, key=lambda product: -_interest(store, product, market))


def _interest(store: Store, product: SandboxProduct, country: str) -> float:
    """Follows the pace of reviews, rises in a sale, and varies by the day and the country."""
    price = store.price(product.key, country)
    boost = 3 if price and price.is_discounted else 1
    luck = 0.6 + crc32(f"{product.key} {store.today} {country}".encode()) % 800 / 1000
    return product.rhythm.reviews_per_day * boost * luck + product.review_count / 1000
