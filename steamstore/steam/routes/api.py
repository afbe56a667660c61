"""Builds the requests of Query and GetItems, on the API host, and reads their replies as listings."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date, datetime
from html import unescape
from typing import Any
from urllib.parse import quote, urljoin

from steamstore.errors import ShapeError
from steamstore.items import Kind, Listing, Product, ProductKey
from steamstore.steam.countries import country_code
from steamstore.steam.dates import LAST_TIMESTAMP, STORE_ZONE
from steamstore.steam.details import real_companies
from steamstore.steam.document import tidy
from steamstore.steam.fields import Fields, flag, ids, number, objects, read_entries, reply_object, typed
from steamstore.steam.purchase_options import price_item

ASSETS_URL = "https://shared.akamai.steamstatic.com/store_item_assets/"

_GOOD, _UNKNOWN = 1, 15
_KINDS = {0: Kind.APP, 1: Kind.SUB, 2: Kind.BUNDLE}
_TYPES = {0: "game", 1: "demo", 2: "mod", 4: "dlc", 6: "software", 7: "video", 10: "hardware", 11: "music"}
_PLATFORMS = (("windows", "windows"), ("mac", "mac"), ("steamos_linux", "linux"))

QUERY_SIZE = 1000
ITEMS_SIZE = 200

_ID_NAMES = {Kind.APP: "appid", Kind.SUB: "packageid", Kind.BUNDLE: "bundleid"}
_APP_TYPES = ("apps", "games", "demos", "mods", "dlc", "software", "video", "hardware", "series", "music")
_DATA = ("assets", "release", "platforms", "basic_info", "reviews", "all_purchase_options")
_SORT_BY_ID = 2


@dataclass(frozen=True, slots=True)
class QueryReply:
    total: int
    """How many products match the query, over all its pages."""
    listings: list[Listing]
    start: int | None = None
    rows: int = 0
    """The items in the reply, with those that cannot be read."""


def query_path(*, country: str, language: str, start: int, count: int) -> str:
    filters = {"type_filters": _included(_APP_TYPES)}
    query = {"start": start, "count": count, "sort": _SORT_BY_ID, "filters": filters}
    return _path("IStoreQueryService/Query", {"query": query}, country, language)


def items_path(keys: Iterable[ProductKey], *, country: str, language: str) -> str:
    ids = [{_ID_NAMES[key.kind]: key.id} for key in keys]
    return _path("IStoreBrowseService/GetItems", {"ids": ids}, country, language)


def read_query_reply(body: bytes, country: str) -> QueryReply:
    response = _response(body)
    metadata = response.get("metadata")
    if not isinstance(metadata, dict):
        raise ShapeError("the reply has no response.metadata")
    # Zero and empty fields are left out, so a page past the end has neither ids nor items.
    has_rows = bool(response.get("ids") or metadata.get("count"))
    items = response.get("store_items", None if has_rows else [])
    listings = _listings(items, country)
    rows = len(items or ())
    total = metadata.get("total_matching_records", None if listings else 0)
    if type(total) is not int or total < 0:
        raise ShapeError("the reply has no count in response.metadata.total_matching_records")
    return QueryReply(total, listings, metadata.get("start"), rows)


def read_items_reply(body: bytes, country: str) -> list[Listing]:
    return _listings(_response(body).get("store_items"), country)


def _read_store_item(item: object, country: str) -> Listing:
    """Raises ShapeError, naming the field, if the item is not as Steam is known to send it."""
    if type(item) is not dict:
        raise ShapeError("an item is not an object")
    kind = _KINDS.get(typed(item, "item_type", int))
    product_id = number(item, "id") or number(item, "appid")
    if not kind or not product_id:
        raise ShapeError("an item has no id, or an unknown item_type")
    key = ProductKey(kind, product_id)
    if flag(item, "unvailable_for_country_restriction"):
        return Listing(key=key, is_region_locked=True)
    if "success" not in item and "visible" not in item:
        raise ShapeError("an item has neither success nor visible")
    success = typed(item, "success", int)
    if "success" in item and success not in (_GOOD, _UNKNOWN):
        # An error says nothing of the product, least of all that it has left the store.
        raise ShapeError(f"an item reports the error {success}")
    if success == _UNKNOWN or not flag(item, "visible"):
        return Listing(key=key)
    title = tidy(typed(item, "name", str))
    if not title:
        raise ShapeError("a visible item has no name")
    product = Product(kind=kind, id=product_id, title=title, country=country, banner_url=_banner(item))
    _describe(product, item)
    price_item(product, item, country)
    return Listing(key=key, product=product)


def _describe(product: Product, item: Fields) -> None:
    if product.kind is not Kind.APP:
        product.app_ids = ids(item, "included_appids")
    else:
        product.type = _TYPES.get(typed(item, "type", int), "other")
        if "related_items" in item:
            product.base_game_id = number(typed(item, "related_items", dict), "parent_appid") or None
    if "basic_info" in item:
        basics = typed(item, "basic_info", dict)
        product.short_description = tidy(unescape(typed(basics, "short_description", str))) or None
        product.developers = _companies(basics, "developers")
        product.publishers = _companies(basics, "publishers")
    if "platforms" in item and product.type != "music":
        platforms = typed(item, "platforms", dict)
        product.platforms = [platform for name, platform in _PLATFORMS if platforms.get(name)]
    if "release" in item:
        release = typed(item, "release", dict)
        product.is_coming_soon = flag(release, "is_coming_soon") or flag(item, "is_coming_soon")
        product.is_early_access = flag(release, "is_early_access") or flag(item, "is_early_access")
        product.release_date = _release_date(release)
        if "custom_release_date_message" in release:
            product.release_text = tidy(typed(release, "custom_release_date_message", str)) or None
    if "reviews" in item and (reviews := typed(typed(item, "reviews", dict), "summary_filtered", dict)):
        product.review_count = number(reviews, "review_count")
        # With too few reviews for a score, a page gives no percentage either.
        if product.review_count and reviews.get("review_score") != 0:
            product.review_percent = number(reviews, "percent_positive", 100)
            product.review_summary = tidy(typed(reviews, "review_score_label", str)) or None


def _banner(item: Fields) -> str | None:
    assets = typed(item, "assets", dict)
    pattern = typed(assets, "asset_url_format", str)
    name = typed(assets, "header", str) or typed(assets, "package_header", str)
    if not (pattern and name):
        return None
    path = tidy(pattern.replace("${FILENAME}", name))
    try:
        # Joining is slow, and the usual address needs none.
        return ASSETS_URL + path if path.startswith("steam/") else urljoin(ASSETS_URL, path)
    except ValueError:
        return None


def _companies(basics: Fields, role: str) -> list[str]:
    return real_companies(tidy(typed(company, "name", str)) for company in objects(basics, role))


def _release_date(release: Fields) -> date | None:
    """The day as a page would show it. For `Q4 2027` the timestamp is only a placeholder."""
    if release.get("is_coming_soon") and release.get("coming_soon_display", "date_full") != "date_full":
        return None
    seconds = typed(release, "original_release_date", int) or typed(release, "steam_release_date", int)
    return datetime.fromtimestamp(seconds, STORE_ZONE).date() if 0 < seconds < LAST_TIMESTAMP else None


def _included(parts: Iterable[str]) -> dict[str, bool]:
    return {f"include_{part}": True for part in parts}


def _path(method: str, request: dict[str, Any], country: str, language: str) -> str:
    request |= {"context": {"language": language, "country_code": country}, "data_request": _included(_DATA)}
    return f"/{method}/v1/?input_json={quote(json.dumps(request, separators=(',', ':')), safe=':,')}"


def _response(body: bytes) -> dict[str, Any]:
    reply = reply_object(body)
    response = reply.get("response")
    if not isinstance(response, dict):
        raise ShapeError("the reply has no response object")
    return response


def _listings(items: object, country: str) -> list[Listing]:
    if not isinstance(items, list):
        raise ShapeError("the reply has no list in response.store_items")
    country = country_code(country)
    return read_entries(items, lambda item: _read_store_item(item, country))
