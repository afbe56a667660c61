"""An app's page. Each query is kept to a small part of the tree, since a walk of all of it is dear."""

import re
from html import unescape

from steamstore.errors import ShapeError
from steamstore.items import Kind, Language, Product, ProductKey
from steamstore.steam.addresses import product_key, read_id
from steamstore.steam.dates import read_date
from steamstore.steam.details import read_banner, read_details, read_platforms
from steamstore.steam.document import Node, attribute, json_object, names, text_of, tidy
from steamstore.steam.pricing import price_app
from steamstore.steam.purchase import read_purchase_area

_TYPE_OF_CATEGORY = {
    "10": "demo", "21": "dlc", "990": "music", "992": "video", "993": "hardware", "994": "software",
    "997": "mod",
}  # fmt: skip
_TYPE_OF_BUBBLE = {
    "game_area_soundtrack_bubble": "music", "game_area_dlc_bubble": "dlc", "game_area_mod_bubble": "mod",
}  # fmt: skip
_CATEGORY = re.compile(r"category1=([0-9]+)")
_PERCENT = re.compile(r"(?<![0-9])([0-9]{1,3}) ?%|% ?([0-9]{1,3})(?![0-9])")
_COUNT = re.compile(r"[0-9]{1,3}(?:[.,\s][0-9]{3}){1,2}(?![0-9])|[0-9]{1,9}")
_LINK_FILTER = re.compile(r"^[^?]*/linkfilter/\?url=")


def read_app(key: ProductKey, country: str | None, root: Node, page: Node) -> Product:
    title = text_of(page, ".apphub_AppName") or text_of(page, ".breadcrumbs [itemprop=name]")
    if not title:
        raise ShapeError("the page has no title")
    product = Product(kind=Kind.APP, id=key.id, title=title, country=country)
    highlights = page.css_first("#game_highlights") or page
    glance = highlights.css_first(".glance_ctn") or page
    column = page.css_first(".game_meta_data") or page
    purchase = page.css_first("#game_area_purchase") or page.css_first(".game_area_purchase")
    around = purchase.parent if purchase else None
    main = around if around and "game_description_column" in around.attrs.sget("class") else page

    product.banner_url = read_banner(root, page, ".game_header_image_full")
    product.screenshots = _screenshots(highlights)
    _read_glance(product, glance, root)
    _read_reviews(product, glance, page)
    read_details(product, column)
    product.languages = _languages(column)
    product.metacritic = _count(text_of(column.css_first("#game_area_metascore") or column, ".score"))
    product.achievement_count = _achievement_count(column)
    product.is_early_access = bool(main.css_first(".early_access_header"))
    _read_notices(product, purchase or page, page, column)
    product.dlc_ids = _dlc_ids(purchase or page)
    product.platforms = [] if product.type == "music" else read_platforms(main, purchase or page)
    price_app(product, read_purchase_area(purchase or page, title), page, purchase)
    return product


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
        product.developers = names(rows.pop(0).css("a"))
    product.publishers = names(rows[0].css("a")) if rows else []


def _read_notices(product: Product, purchase: Node, page: Node, column: Node) -> None:
    """The type, the base game and whether the app is out, from the notices above the offers."""
    breadcrumbs = page.css_first(".breadcrumbs")
    category = _CATEGORY.search(attribute(breadcrumbs, "a", "href")) if breadcrumbs else None
    product.type = _TYPE_OF_CATEGORY.get(category[1], "game") if category else "game"
    product.is_coming_soon = bool(purchase.css_first(".game_area_comingsoon"))
    for bubble in purchase.css(".game_area_bubble"):
        for name in _TYPE_OF_BUBBLE.keys() & bubble.attrs.sget("class").split():
            product.type = _TYPE_OF_BUBBLE[name]
            product.base_game_id = _linked_app(bubble, product.id)
    if product.type == "game" and column.css_first("img[src*=ico_demo]"):
        product.type = "demo"
    if product.type in {"demo", "dlc", "music"} and breadcrumbs and not product.base_game_id:
        product.base_game_id = _linked_app(breadcrumbs, product.id)


def _linked_app(scope: Node, own_id: int) -> int | None:
    keys = (product_key(link.attrs.sget("href")) for link in scope.css("a"))
    return next((key.id for key in keys if key and key.kind is Kind.APP and key.id != own_id), None)


def _read_reviews(product: Product, glance: Node, page: Node) -> None:
    rating = glance.css_first("[itemprop=aggregateRating]")
    if not rating:
        return
    product.review_count = _count(attribute(rating, "[itemprop=reviewCount]", "content")) or 0
    verdict = rating.css_first(".game_review_summary:not(.not_enough_reviews)")
    explanation = text_of(rating, ".responsive_reviewdesc") or rating.attrs.sget("data-tooltip-html")
    # Newer pages rate a popular app in the reader's language, and give the whole count further down.
    everyone = page.css_first(".outlier_totals") if product.review_count else None
    if everyone and (total := _count(text_of(everyone, ".global .review_summary_count"))):
        product.review_count = total
        verdict = everyone.css_first(".game_review_summary")
        explanation = attribute(everyone, "[data-tooltip-html]", "data-tooltip-html")
    if verdict:
        product.review_summary = tidy(verdict.text()) or None
        if (percent := _PERCENT.search(explanation)) and int(percent[1] or percent[2]) <= 100:
            product.review_percent = int(percent[1] or percent[2])


def _count(text: str) -> int | None:
    match = _COUNT.search(text)
    return int("".join(filter(str.isdigit, match[0]))) if match else None


def _achievement_count(column: Node) -> int | None:
    # The block of Points Shop items has the same id.
    block = column.css_first("#achievement_block")
    if block and not block.css_first(".communitylink_points_shop_images"):
        return _count(text_of(block, ".block_title"))
    return None


def _languages(column: Node) -> list[Language]:
    table = column.css_first(".game_language_options")
    languages: dict[str, Language] = {}
    for row in table.css("tr:has(> td)") if table else ():
        cells = [cell.text(strip=True) for cell in row.iter()]
        # An unsupported language has one wide cell in place of the ticks.
        if len(cells) > 2 and (name := tidy(cells[0])):
            has_audio = len(cells) > 3 and bool(cells[2])
            languages[name] = Language(
                name=name, interface=bool(cells[1]), audio=has_audio, subtitles=bool(cells[-1])
            )
    return list(languages.values())


def _screenshots(highlights: Node) -> list[str]:
    if carousel := attribute(highlights, ".gamehighlight_desktopcarousel", "data-props"):
        shots = (json_object(carousel) or {}).get("screenshots")
        found = [shot.get("full") for shot in shots if type(shot) is dict] if type(shots) is list else []
    else:
        links = highlights.css(".highlight_screenshot_link")
        found = [_LINK_FILTER.sub("", link.attrs.sget("href")) for link in links]
    return list(dict.fromkeys(tidy(address) for address in found if address and isinstance(address, str)))


def _dlc_ids(purchase: Node) -> list[int]:
    rows = purchase.css(".game_area_dlc_row")
    ids = (read_id(row.attrs.get("data-ds-appid")) or _linked_app(row, 0) for row in rows)
    return list(dict.fromkeys(filter(None, ids)))
