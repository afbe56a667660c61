"""How much each product is wanted on a date: charts, player counts and wishlists."""

from dataclasses import replace
from zlib import crc32

from steamstore.sandbox.messages import Reply, Request
from steamstore.sandbox.models import SandboxProduct
from steamstore.sandbox.store import Store
from steamstore.steam.addresses import read_id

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


def player_count(store: Store, app_id: int) -> int | None:
    """None for what nobody can play."""
    app = store.app(app_id)
    if app is None or app.type not in {"game", "software"} or store.is_coming_soon(app.key):
        return None
    return round(_interest(store, app, "US") * 400)


def current_players(store: Store, request: Request) -> Reply:
    count = player_count(store, read_id(request.query.get("appid")) or 0)
    if count is None:
        return replace(Reply.json({"response": {"result": 42}}), status=404)
    return Reply.json({"response": {"player_count": count, "result": 1}})


def wishlist(store: Store, request: Request) -> Reply:
    """An unknown, a private and an empty list look the same."""
    keys = store.wishlists.get(request.query.get("steamid", ""), [])
    items = [
        {"appid": key.id, "priority": place, "date_added": 1_700_000_000 + place * 86_400}
        for place, key in enumerate(keys, start=1)
    ]
    return Reply.json({"response": {"items": items} if items else {}})
