"""Query and GetItems, on the API host: what to ask, and the shape of a reply."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote

from steamstore.errors import ShapeError
from steamstore.items import Kind, Listing, ProductKey
from steamstore.steam.countries import country_code
from steamstore.steam.document import json_object
from steamstore.steam.fields import read_entries
from steamstore.steam.store_items import read_store_item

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


def _included(parts: Iterable[str]) -> dict[str, bool]:
    return {f"include_{part}": True for part in parts}


def _path(method: str, request: dict[str, Any], country: str, language: str) -> str:
    request |= {"context": {"language": language, "country_code": country}, "data_request": _included(_DATA)}
    return f"/{method}/v1/?input_json={quote(json.dumps(request, separators=(',', ':')), safe=':,')}"


def _response(body: bytes) -> dict[str, Any]:
    reply = json_object(body)
    if reply is None:
        raise ShapeError("the reply is not a JSON object")
    response = reply.get("response")
    if not isinstance(response, dict):
        raise ShapeError("the reply has no response object")
    return response


def _listings(items: object, country: str) -> list[Listing]:
    if not isinstance(items, list):
        raise ShapeError("the reply has no list in response.store_items")
    country = country_code(country)
    return read_entries(items, lambda item: read_store_item(item, country))
