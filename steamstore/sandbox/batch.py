"""The API host's two batch endpoints. They send only the parts asked for, and omit what is empty."""

import json
from collections.abc import Callable
from typing import Any

from steamstore.items import Kind, ProductKey, Status
from steamstore.sandbox import history, money
from steamstore.sandbox.banners import BANNER_ORIGIN
from steamstore.sandbox.messages import Reply, Request
from steamstore.sandbox.models import Price, SandboxProduct
from steamstore.sandbox.store import Store
from steamstore.steam.countries import country_code

Json = dict[str, Any]

_MAX_IDS = 250
_MAX_PAGE = 1000
_ID_NAMES = {Kind.APP: "appid", Kind.SUB: "packageid", Kind.BUNDLE: "bundleid"}
_KINDS = {name: kind for kind, name in _ID_NAMES.items()}
_ITEM_TYPES = {Kind.APP: 0, Kind.SUB: 1, Kind.BUNDLE: 2}
# Each type's number, and the filter that selects it.
_APP_TYPES = {
    "game": (0, "games"),
    "demo": (1, "demos"),
    "mod": (2, "mods"),
    "dlc": (4, "dlc"),
    "software": (6, "software"),
    "video": (7, "video"),
    "hardware": (10, "hardware"),
    "music": (11, "music"),
}
_BAD_REQUEST = Reply(400, "<html><body><h1>Bad Request</h1></body></html>")


def answer(
    endpoint: Callable[[Store, Json, int | None], Json], store: Store, request: Request, limit: int | None
) -> Reply:
    try:
        return Reply.json({"response": endpoint(store, json.loads(request.query["input_json"]), limit)})
    except (ValueError, KeyError, TypeError, AttributeError, OverflowError, RecursionError):
        return _BAD_REQUEST


def get_items(store: Store, asked: Json, limit: int | None) -> Json:
    if len(asked["ids"]) > (_MAX_IDS if limit is None else limit):
        raise ValueError("too many ids")
    keys = [ProductKey(_KINDS[name], int(number)) for entry in asked["ids"] for name, number in entry.items()]
    return _filled(store_items=_items(store, keys, asked))


def query(store: Store, asked: Json, limit: int | None) -> Json:
    start, count = int(asked["query"].get("start", 0)), int(asked["query"].get("count", 10))
    if min(start, count) < 0 or (limit is not None and count > limit):
        raise ValueError("too many rows")
    filters = asked["query"].get("filters", {}).get("type_filters") or {"include_apps": True}
    products = store.on_show(store.products, _country(asked))
    keys = sorted(
        product.key for product in products if not product.hidden_from_query and _passes(product, filters)
    )
    page = keys[start : start + min(count, _MAX_PAGE)]
    return _filled(
        metadata={"total_matching_records": len(keys), "start": start, "count": len(page)},
        ids=[{_ID_NAMES[key.kind]: key.id} for key in page],
        store_items=_items(store, page, asked),
    )


def _country(asked: Json) -> str:
    return country_code(asked.get("context", {}).get("country_code", "US"))


def _passes(product: SandboxProduct, filters: Json) -> bool:
    if product.is_app:
        return bool(filters.get("include_apps") or filters.get(f"include_{_APP_TYPES[product.type][1]}"))
    return bool(filters.get("include_packages" if product.key.kind is Kind.SUB else "include_bundles"))


def _filled(**fields: object) -> Json:
    return {name: value for name, value in fields.items() if value}


def _items(store: Store, keys: list[ProductKey], asked: Json) -> list[Json]:
    country, wanted = _country(asked), asked.get("data_request", {})
    return [_item(store, key, country, wanted) for key in keys]


def _item(store: Store, key: ProductKey, country: str, wanted: Json) -> Json:
    item: Json = {
        "item_type": _ITEM_TYPES[key.kind],
        "id": key.id,
        "success": 15,
        "visible": False,
        "name": "",
    }
    status = store.status(key, country)
    if status is Status.REGION_LOCKED:
        return item | {"unvailable_for_country_restriction": True}
    if status in {Status.REMOVED, Status.REDIRECTED}:
        return item
    product = store.products[key]
    item |= {"success": 1, "visible": True, "name": product.title, "store_url_path": f"{key}/"}
    if product.is_app:
        item |= {"appid": key.id, "type": _APP_TYPES[product.type][0]}
    offers = store.offers(product, country)
    options = {offer.key: _option(store, offer, price, country) for offer, price in offers if price.regular}
    best = product.best_offer if product.best_offer in options else offers[0][0].key if offers else key
    return (
        item
        | _filled(
            is_free=bool(offers) and offers[0][1].regular == 0,
            is_early_access=product.early_access,
            included_appids=[app.key.id for app in store.on_show(product.contents, country)],
            related_items=product.base_game and {"parent_appid": product.base_game.id},
            best_purchase_option=options.get(best),
            purchase_options=wanted.get("include_all_purchase_options") and list(options.values()),
        )
        | {name: part for name, part in _parts(store, product).items() if wanted.get(f"include_{name}")}
    )


def _parts(store: Store, product: SandboxProduct) -> Json:
    released, reviews = store.release_date(product.key), store.reviews(product.key)
    summary = reviews and {
        "review_count": reviews.total,
        "percent_positive": reviews.percent,
        "review_score_label": history.review_summary(reviews),
    }
    return _filled(
        assets={
            "asset_url_format": f"{BANNER_ORIGIN}/{product.key.kind}/${{FILENAME}}",
            "header": f"{product.key.id}.svg",
        },
        basic_info=_filled(
            short_description=product.description,
            developers=[{"name": name} for name in product.developers],
            publishers=[{"name": name} for name in product.publishers],
        ),
        release=_filled(
            steam_release_date=released and history.turnover_time(released),
            is_coming_soon=store.is_coming_soon(product.key),
            coming_soon_display=store.is_coming_soon(product.key)
            and ("date_full" if released else "text_comingsoon"),
            is_early_access=product.early_access,
        ),
        platforms={"steamos_linux" if name == "linux" else name: True for name in product.platforms},
        reviews=_filled(summary_filtered=summary),
    )


def _option(store: Store, offer: SandboxProduct, price: Price, country: str) -> Json:
    option: Json = {} if offer.is_app else {_ID_NAMES[offer.key.kind]: offer.key.id}
    option |= _filled(
        purchase_option_name=offer.title,
        final_price_in_cents=str(price.final),
        formatted_final_price=money.spell(price.final, price.currency),
        bundle_discount_pct=offer.standing_discount,
        must_purchase_as_set=offer.must_buy_together,
        is_free_to_keep=price.is_free_to_keep,
    )
    if offer.key.kind is Kind.BUNDLE and offer.price is None:
        option["price_before_bundle_discount"] = str(store.price_of_parts(offer, country))
    if price.is_discounted:
        discount = _filled(
            discount_amount=str(price.regular - price.final),
            discount_end_date=price.sale_ends and history.turnover_time(price.sale_ends),
        )
        option |= {
            "original_price_in_cents": str(price.regular),
            "formatted_original_price": money.spell(price.regular, price.currency),
            "discount_pct": money.percent_off(price.regular, price.final),
            "active_discounts": [discount],
        }
    return option
