"""Reads an app's page. Each CSS query is kept to a small part of the tree, as a full walk is slow."""

import re
from datetime import datetime
from html import unescape

from steamstore.errors import ShapeError
from steamstore.items import Kind, Product, ProductKey
from steamstore.steam.addresses import product_key, read_id
from steamstore.steam.dates import read_date
from steamstore.steam.details import (
    PLATFORMS,
    company_names,
    names_nothing,
    read_banner,
    read_details,
    read_platforms,
    system_blocks,
)
from steamstore.steam.document import Document, Node, attribute, names, paragraphs, text_of, tidy
from steamstore.steam.pages.embedded import (
    read_age_rating,
    read_deck_status,
    read_media,
    read_own_store_item,
    read_similar_apps,
    read_tag_votes,
    set_exact_sale_end,
)
from steamstore.steam.pages.pricing import price_app
from steamstore.steam.pages.purchase import read_purchase_area
from steamstore.steam.pages.reviews import read_reviews
from steamstore.steam.pages.sidebar import read_sidebar

_LABEL = re.compile(r"(?i)[^:：\n]{1,30}[:：]\n|minim\w*: |(?:minimum|required|recommended)\n")
_RECOMMENDED = re.compile(
    r"(?im)^(?:re[ck]omm?[ae]nd|empfohlen|consigliat|zalecan|aanbevolen|önerilen|doporučen|ajánlott|anbefal"
    r"|suosit|рекоменд|推荐|建議|推奨|권장)\w*(?: \w+)? ?[:：]\s*"
)

_TYPE_OF_CATEGORY = {
    "10": "demo", "21": "dlc", "990": "music", "992": "video", "993": "hardware", "994": "software",
    "997": "mod",
}  # fmt: skip
_TYPE_OF_BUBBLE = {
    "game_area_soundtrack_bubble": "music", "game_area_dlc_bubble": "dlc", "game_area_mod_bubble": "mod",
}  # fmt: skip
_CATEGORY = re.compile(r"category1=([0-9]+)")
_DLC_LIST = re.compile(r"/dlc/([0-9]+)")
_TYPE_OF_ICON = {"ico_demo": "demo", "ico_dlc": "dlc"}
_ADD_ONS = frozenset({"demo", "dlc", "mod", "music"})


def read_app(
    key: ProductKey, country: str | None, document: Document, page: Node, fetched_at: datetime | None
) -> Product:
    """`page` is the part of the document that holds the content."""
    root, source = document.root, document.source
    title = text_of(page, ".apphub_AppName") or text_of(page, ".breadcrumbs [itemprop=name]")
    if not title:
        raise ShapeError("the page has no title")
    product = Product(kind=Kind.APP, id=key.id, title=title, country=country)
    highlights = page.css_first("#game_highlights") or page
    glance = highlights.css_first(".glance_ctn") or page
    column = page.css_first(".game_meta_data") or page
    features = column.css_first("#category_block") or column
    purchase = page.css_first("#game_area_purchase") or page.css_first(".game_area_purchase")
    around = purchase.parent if purchase else None
    main = around if around and "game_description_column" in around.attrs.sget("class") else page
    # These come last on the page, and a query would walk through all the rest to find them.
    sections = {child.attrs.sget("class"): child for child in page.iter()}
    systems = system_blocks(main)

    product.banner_url = read_banner(root, page, ".game_header_image_full")
    read_media(product, highlights)
    _read_glance(product, glance, root)
    read_tag_votes(product, source)
    read_reviews(product, glance, sections.get("review_ctn", page))
    read_details(product, column)
    read_sidebar(product, column, features)
    _read_about(product, main)
    product.requirements = _read_requirements(systems)
    product.similar_app_ids = read_similar_apps(sections.get("related_items_ctn", page), source)
    product.is_early_access = bool(main.css_first(".early_access_header"))
    product.is_coming_soon = bool((purchase or page).css_first(".game_area_comingsoon"))
    _read_type(product, purchase or page, page.css_first(".breadcrumbs"), features)
    product.dlc_ids = _dlc_ids(purchase or page)
    product.platforms = [] if product.type == "music" else read_platforms(main, purchase or page, systems)
    price_app(product, read_purchase_area(purchase or page, title, country, fetched_at), page, purchase)
    product.deck_status = read_deck_status(document.config)
    if item := read_own_store_item(document, key.id):
        product.age_rating = product.age_rating or read_age_rating(item)
        set_exact_sale_end(product, item)
    return product


def unread_fields(product: Product, document: Document) -> frozenset[str]:
    """What a page of August 2026 or later is silent on, though the app may have it. Stored values stay."""
    names: set[str] = set()
    if document.store_item_cache or b"game-rating-block" in document.source:
        names.add("achievement_count")
        if not read_own_store_item(document, product.id):
            names.add("age_rating")
    return frozenset(name for name in names if getattr(product, name) is None)


def _read_about(product: Product, main: Node) -> None:
    """`main` is the page's wide column."""
    if description := main.css_first("#game_area_description"):
        product.description = _below_heading(description)
    if notes := main.css_first("#game_area_content_descriptors"):
        # The developers' own words are in italics, after a sentence of Steam's.
        text = "\n".join(map(paragraphs, notes.css("p > i"))) or _below_heading(notes)
        product.content_notes = None if names_nothing(text or "") else text


def _read_requirements(systems: list[Node]) -> dict[str, dict[str, str]]:
    """`systems` are the page's `.game_area_sys_req` blocks, one for each platform."""
    found = ((PLATFORMS.get(system.attrs.sget("data-os")), _levels(system)) for system in systems)
    return {platform: levels for platform, levels in found if platform and levels}


def _below_heading(section: Node) -> str | None:
    first = next(section.iter(), None)
    text = paragraphs(section)
    return (text.removeprefix(tidy(first.text())).lstrip() if first and first.tag == "h2" else text) or None


def _levels(system: Node) -> dict[str, str]:
    columns = {column.attrs.sget("class").rpartition("_")[2]: column for column in system.iter()}
    if "leftCol" in columns or "rightCol" in columns:
        texts = [paragraphs(columns[side]) if side in columns else "" for side in ("leftCol", "rightCol")]
    else:
        # A single column may hold either level, or both.
        texts = _RECOMMENDED.split(paragraphs(columns.get("full", system)), maxsplit=1)
    levels = zip(("minimum", "recommended"), map(_without_label, texts), strict=False)
    return {level: text for level, text in levels if text}


def _without_label(text: str) -> str:
    label = _LABEL.match(f"{text}\n")
    return text[label.end() if label else 0 :].strip()


def _read_glance(product: Product, glance: Node, root: Node) -> None:
    # Add-ons have no snippet. The description in the head is the same text, escaped twice.
    product.short_description = (
        text_of(glance, ".game_description_snippet")
        or tidy(unescape(attribute(root, 'meta[property="og:description"]', "content")))
        or None
    )
    product.release_text = text_of(glance, ".release_date .date") or None
    product.release_date = read_date(product.release_text or "")
    product.tags = names(glance.css("a.app_tag"))
    rows = glance.css(".dev_row > .summary")
    if rows[1:] or (rows and rows[0].id == "developers_list"):
        product.developers = company_names(rows.pop(0).css("a"))
    product.publishers = company_names(rows[0].css("a")) if rows else []


def _read_type(product: Product, purchase: Node, breadcrumbs: Node | None, features: Node) -> None:
    """The type and the base game. A withdrawn add-on has no notice above its offers to name them."""
    trail = [link.attrs.sget("href") for link in breadcrumbs.css("a")] if breadcrumbs else []
    category = _CATEGORY.search(trail[0]) if trail else None
    product.type = _TYPE_OF_CATEGORY.get(category[1], "game") if category else "game"
    dlc_list = next(filter(None, map(_DLC_LIST.search, trail)), None)
    if product.type in {"game", "software"}:
        icon = attribute(features, 'img[src*="ico_demo"], img[src*="ico_dlc"]', "src")
        by_icon = next((kind for name, kind in _TYPE_OF_ICON.items() if name in icon), None)
        product.type = by_icon or ("dlc" if dlc_list else product.type)
    for bubble in purchase.css(".game_area_bubble"):
        for name in _TYPE_OF_BUBBLE.keys() & bubble.attrs.sget("class").split():
            product.type = _TYPE_OF_BUBBLE[name]
            product.base_game_id = _linked_app(bubble, product.id)
    if product.type in _ADD_ONS and breadcrumbs and not product.base_game_id:
        listed_under = read_id(dlc_list[1]) if dlc_list else None
        product.base_game_id = _linked_app(breadcrumbs, product.id) or listed_under


def _linked_app(scope: Node, own_id: int) -> int | None:
    keys = (product_key(link.attrs.sget("href")) for link in scope.css("a"))
    return next((key.id for key in keys if key and key.kind is Kind.APP and key.id != own_id), None)


def _dlc_ids(purchase: Node) -> list[int]:
    rows = purchase.css(".game_area_dlc_row")
    ids = (read_id(row.attrs.get("data-ds-appid")) or _linked_app(row, 0) for row in rows)
    return list(dict.fromkeys(filter(None, ids)))
