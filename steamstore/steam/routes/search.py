"""The replies of search, and its rows read as listings."""

import re
from dataclasses import dataclass
from datetime import date
from functools import lru_cache

from steamstore.errors import ShapeError
from steamstore.items import Kind, Listing, PriceClaim, Product, ProductKey
from steamstore.steam.addresses import product_key, read_ids
from steamstore.steam.dates import read_date
from steamstore.steam.details import platforms_among, read_rating, tooltip
from steamstore.steam.document import Document, Node, json_object, parse_html, tidy
from steamstore.steam.links import read_item_key
from steamstore.steam.periods import read_coming_soon
from steamstore.steam.routes.row_prices import PRICE_CELLS, price_row

_CELLS = frozenset({"title", "search_released", "search_review_summary", *PRICE_CELLS})
_SELECTOR = ", ".join(f".{name}" for name in (*_CELLS, "platform_img"))

SEARCH_PAGE_SIZE = 100
_POSITION = re.compile("-?[0-9]{1,9}")


def read_rows(
    document: Document, country: str | None, *, app_type: str | None = None, today: date | None = None
) -> list[Listing]:
    """One listing for each row, in order. A row does not state its type: `app_type` is the one asked for.

    With `today`, the price day of the reply, an app's row also says whether it is coming soon.
    A row's picture is a small capsule, not the header image, so no banner is given.
    """
    if document.refusal:
        raise ShapeError(f"the rows cannot be read: {document.refusal}")
    rows = document.root.css(".search_result_row")
    listings = [listing for row in rows if (listing := _read_row(row, country, app_type, today))]
    # A few unreadable rows are normal. If most are unreadable, the markup has changed.
    if len(listings) * 2 < len(rows):
        raise ShapeError(f"{len(rows) - len(listings)} of the {len(rows)} rows have no id or no title")
    if not rows and document.root.css_first("body > a[data-ds-itemkey]"):
        raise ShapeError("the reply lists products, but not as search rows")
    return listings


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


def _read_cells(row: Node) -> tuple[dict[str, Node], set[str]]:
    """The row's cells by class, and its icons' classes. One query is far cheaper than one for each."""
    cells: dict[str, Node] = {}
    icons: set[str] = set()
    for node in row.css(_SELECTOR):
        classes = node.attrs.sget("class")
        if name := _cell_name(classes):
            cells.setdefault(name, node)
        else:
            icons.update(classes.split())
    return cells, icons


@lru_cache(maxsize=256)
def _cell_name(classes: str) -> str | None:
    return next((name for name in classes.split() if name in _CELLS), None)


def _read_row(node: Node, country: str | None, app_type: str | None, today: date | None) -> Listing | None:
    row = node.attrs
    cells, icons = _read_cells(node)
    key = read_item_key(row.sget("data-ds-itemkey")) or product_key(row.sget("href"))
    if not (key and "title" in cells and (title := tidy(cells["title"].text()))):
        return None
    product = Product(kind=key.kind, id=key.id, title=title, country=country)
    product.tag_ids = read_ids(row.sget("data-ds-tagids").strip("[]"))
    if key.kind is Kind.APP:
        product.type = app_type
    elif key.kind is Kind.SUB:
        product.app_ids = read_ids(row.sget("data-ds-appid"))
    product.platforms = [] if product.type == "music" else platforms_among(icons)
    if (released := cells.get("search_released")) and (text := tidy(released.text())):
        product.release_text, product.release_date = text, read_date(text)
    sentence = ""
    if rating := cells.get("search_review_summary"):
        summary, _, sentence = tooltip(rating).partition("<br>")
        product.review_percent, product.review_count = read_rating(sentence)
        product.review_summary = (tidy(summary) or None) if sentence else None
    listing = price_row(product, cells, row.sget("data-ds-bundle-data"))
    # A note below the sentence says which reviews were left out.
    listing.has_partial_reviews = "<br>" in sentence
    if today and key.kind is Kind.APP:
        product.is_coming_soon = read_coming_soon(
            product.release_text or "",
            today,
            has_price=listing.price_claim is not PriceClaim.UNSTATED,
            has_reviews=bool(product.review_count),
        )
    return listing
