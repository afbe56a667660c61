"""The endpoint behind the search page's endless scrolling."""

import re
from dataclasses import dataclass

from steamstore.errors import ShapeError
from steamstore.items import ProductKey
from steamstore.steam.addresses import product_key
from steamstore.steam.document import Document, json_object, parse_html
from steamstore.steam.mentions import read_item_key

SEARCH_PAGE_SIZE = 100
_POSITION = re.compile("-?[0-9]{1,9}")


@dataclass(frozen=True, slots=True)
class SearchResults:
    document: Document
    keys: list[ProductKey]
    """What each row stands for, in order."""
    total: int
    start: int | None = None
    """The first row's position as the reply gives it, which is -1 when nothing matches."""


def search_path(start: int) -> str:
    return f"/search/results/?infinite=1&start={start}&count={SEARCH_PAGE_SIZE}&ndl=1&ignore_preferences=1"


def read_search_results(body: bytes) -> SearchResults:
    reply = json_object(body)
    if reply is None:
        raise ShapeError("the search reply is not a JSON object")
    if reply.get("success", 1) != 1:
        raise ShapeError("the search reply reports a failure")
    rows, total = reply.get("results_html"), str(reply.get("total_count"))
    if not isinstance(rows, str):
        raise ShapeError("the search reply has no results_html")
    if not (total.isascii() and total.isdigit() and len(total) < 10):
        raise ShapeError("the search reply has no total_count")
    document = parse_html(rows.encode(errors="replace"))
    if document.refusal:
        raise ShapeError(f"the search reply cannot be read: {document.refusal}")
    anchors = document.root.css("a.search_result_row") or document.root.css("a")
    keys = (
        read_item_key(row.attrs.sget("data-ds-itemkey")) or product_key(row.attrs.sget("href"))
        for row in anchors
    )
    start = str(reply.get("start"))
    position = int(start) if _POSITION.fullmatch(start) else None
    return SearchResults(document, list(dict.fromkeys(filter(None, keys))), int(total), position)
