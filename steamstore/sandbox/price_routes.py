"""The store's own routes that price many products in one request."""

from collections.abc import Callable

from steamstore.items import Kind, ProductKey
from steamstore.sandbox import history, money
from steamstore.sandbox.banners import banner_url
from steamstore.sandbox.markup import Visit
from steamstore.sandbox.messages import Reply, Request
from steamstore.sandbox.models import Price, SandboxProduct
from steamstore.sandbox.store import Store
from steamstore.steam.addresses import read_id

_MAX_APP_IDS, _MAX_RESOLVED_IDS = 100, 200
_REFUSED = Reply(400, "null", {"Content-Type": "application/json"})


def app_details(visit: Visit, request: Request, limit: int | None) -> Reply:
    keys = _keys(Kind.APP, request.query.get("appids", ""), _MAX_APP_IDS if limit is None else limit)
    if not keys or request.query.get("filters") != "price_overview":
        return _REFUSED
    store = visit.store.day_before() if visit.store.has_stale_prices else visit.store
    return Reply.json({str(key.id): _price_overview(store, key, visit.country) for key in keys})


def resolve_bundles(visit: Visit, request: Request, limit: int | None) -> Reply:
    return _resolve(visit, Kind.BUNDLE, request.query.get("bundleids", ""), limit, _bundle)


def resolve_subs(visit: Visit, request: Request, limit: int | None) -> Reply:
    return _resolve(visit, Kind.SUB, request.query.get("packageids", ""), limit, _sub)


def _keys(kind: Kind, ids: str, limit: int) -> list[ProductKey]:
    """Empty if there are too many."""
    keys = [ProductKey(kind, number) for text in ids.split(",") if (number := read_id(text))]
    return keys if len(keys) <= limit else []


def _price_overview(store: Store, key: ProductKey, country: str) -> dict[str, object]:
    if not store.is_shown(key, country):
        return {"success": False}
    price = store.price(key, country)
    if not (price and price.regular):
        return {"success": True, "data": []}
    overview = {
        "currency": price.currency,
        "initial": price.regular,
        "final": price.final,
        "discount_percent": money.percent_off(price.regular, price.final),
        "initial_formatted": money.spell(price.regular, price.currency) if price.is_discounted else "",
        "final_formatted": money.spell(price.final, price.currency),
    }
    return {"success": True, "data": {"price_overview": overview}}


def _resolve(
    visit: Visit,
    kind: Kind,
    ids: str,
    limit: int | None,
    describe: Callable[[Visit, SandboxProduct, Price], dict[str, object]],
) -> Reply:
    """A product that is unknown, or has no price in the country, is left out."""
    if not (keys := _keys(kind, ids, _MAX_RESOLVED_IDS if limit is None else limit)):
        return _REFUSED
    prices = ((key, visit.store.price(key, visit.country)) for key in keys)
    return Reply.json([describe(visit, visit.store.products[key], price) for key, price in prices if price])


def _bundle(visit: Visit, bundle: SandboxProduct, price: Price) -> dict[str, object]:
    apps = visit.store.on_show(bundle.contents, visit.country)
    parts = visit.store.price_of_parts(bundle, visit.country)
    # Outside a sale the two texts can differ by cents, as this one is rounded once, on the sum.
    is_exact = bundle.price is not None or price.final < price.regular
    struck = money.bundled(parts, bundle.standing_discount, price.currency)
    return {
        "bundleid": bundle.key.id,
        **_shared_fields(visit, bundle, price.regular if is_exact else struck, price),
        "packageids": [app.own_sub.id for app in apps if app.own_sub],
        "header_image_url": banner_url(bundle.key),
        "bundle_base_discount": bundle.standing_discount,
        "initial_price": parts,
        # The store works this out only for a customer who is signed in.
        "final_price": 0,
    }


def _sub(visit: Visit, sub: SandboxProduct, price: Price) -> dict[str, object]:
    return {
        "packageid": sub.key.id,
        **_shared_fields(visit, sub, price.regular, price),
        "orig_price_cents": price.regular,
        "final_price_cents": price.final,
        "discount_end_rtime": history.turnover_time(price.sale_ends) if price.sale_ends else 0,
    }


def _shared_fields(visit: Visit, product: SandboxProduct, struck: int, price: Price) -> dict[str, object]:
    return {
        "name": product.title,
        "appids": [app.key.id for app in visit.store.on_show(product.contents, visit.country)],
        "formatted_orig_price": money.spell(struck, price.currency),
        "formatted_final_price": money.spell(price.final, price.currency),
        "discount_percent": money.percent_off(price.regular, price.final),
    }
