"""What an app's page holds as JSON, in attributes and scripts, and the markup that older pages had for it."""

import re
from contextlib import suppress

from steamstore.errors import ShapeError
from steamstore.items import MAX_ID, Product
from steamstore.steam.addresses import read_ids
from steamstore.steam.document import Document, Node, attribute, json_object, tidy
from steamstore.steam.fields import Fields, ids, json_array
from steamstore.steam.pages.sidebar import read_rating_icon, unfiltered
from steamstore.steam.purchase_options import read_option

_DECK_STATUSES = ("unknown", "unsupported", "playable", "verified")
_DECK_CATEGORY = re.compile(r'"resolved_category": ?([0-3])\b')
_DECK_ATTRIBUTES = ("data-hardwarecompatibility", "data-deckcompatibility")
_RATING_AGENCIES = {"1": "ESRB", "2": "PEGI", "4": "USK"}
_TAG_DIALOG = re.compile(rb"InitAppTagModal\(\s*[0-9]+,\s*\[")
_SIMILAR_CALL = re.compile(rb'RenderMoreLikeThisBlock\(\s*\[([0-9", ]*)\]')
_VIDEO_SOURCES = ("data-mp4-hd-source", "data-mp4-source", "data-webm-hd-source", "data-webm-source")


def read_tag_votes(product: Product, source: bytes) -> None:
    """The ids and votes of the product's tags, from the call that sets up the page's tag dialog."""
    # The call is near the end, after any text by a developer or a reviewer that could imitate it.
    call = _TAG_DIALOG.match(source, max(source.rfind(b"InitAppTagModal("), 0))
    if not call:
        return
    with suppress(AttributeError, LookupError, ShapeError, TypeError):
        listed = json_array(source[call.end() - 1 : source.find(b"}]", call.end()) + 2])
        tags = {tidy(entry["name"]): (entry["tagid"], entry["count"]) for entry in listed}
        if all(type(value) is int and 0 <= value <= MAX_ID for pair in tags.values() for value in pair):
            product.tag_votes = {name: votes for name, (_, votes) in tags.items()}
            product.tag_ids = [tags[name][0] for name in product.tags]


def read_deck_status(config: Node | None) -> str | None:
    results = next(filter(None, map(config.attrs.sget, _DECK_ATTRIBUTES)), "") if config else ""
    match = _DECK_CATEGORY.search(results)
    return _DECK_STATUSES[int(match[1])] if match else None


def read_own_store_item(document: Document, app_id: int) -> Fields | None:
    """The app's own GetItems record. Several payloads may each hold a part of it, with null for the rest."""
    own: Fields = {}
    for payload in entries(document.store_item_cache, "rgPayloads"):
        for item in entries(payload, "rgStoreItems"):
            if item.get("id") == app_id and not item.get("item_type") and item.get("success", 1) == 1:
                own = item | {name: value for name, value in own.items() if value not in (None, [])}
    return own or None


def read_age_rating(item: Fields) -> str | None:
    """The icon comes first, as it gives the same name that older pages did."""
    rating = member(item, "game_rating")
    agency = _RATING_AGENCIES.get(str(rating.get("agency")))
    named = f"{agency} {tidy(str(rating['rating'])).upper()}" if agency and rating.get("rating") else None
    return read_rating_icon(str(rating.get("image_url"))) or named


def set_exact_sale_end(product: Product, item: Fields) -> None:
    """The store item's timestamp replaces the purchase block's day, if both describe the same sale."""
    with suppress(ShapeError):
        best = read_option(member(item, "best_purchase_option"), product.title, product.country or "US")
        for offer in product.offers if best.id and best.sale_ends_at else ():
            is_same = (offer.kind, offer.id, offer.price_final) == (best.kind, best.id, best.price_final)
            if is_same and offer.price_final != offer.price_regular:
                offer.sale_ends_at = best.sale_ends_at


def read_similar_apps(related: Node, source: bytes) -> list[int]:
    """Steam's "More like this". Other carousels list the developer's games, or the franchise's."""
    for carousel in related.css("[data-featuretarget=storeitems-carousel]"):
        props = carousel.attrs.sget("data-props")
        if "morelike" in props:
            with suppress(ShapeError):
                return ids(json_object(props) or {}, "appIDs")
    listed = _SIMILAR_CALL.match(source, max(source.find(b"RenderMoreLikeThisBlock("), 0))
    return list(dict.fromkeys(read_ids(listed[1].decode().replace('"', "")))) if listed else []


def read_media(product: Product, highlights: Node) -> None:
    if props := attribute(highlights, ".gamehighlight_desktopcarousel", "data-props"):
        carousel = json_object(props) or {}
        product.screenshots = _distinct([shot.get("full") for shot in entries(carousel, "screenshots")])
        product.trailers = _distinct(list(map(_stream, entries(carousel, "trailers"))))
    else:
        links = highlights.css(".highlight_screenshot_link")
        product.screenshots = _distinct([unfiltered(link.attrs.sget("href")) for link in links])
        product.trailers = _distinct(list(map(_video_file, highlights.css(".highlight_movie"))))


def member(fields: Fields, name: str) -> Fields:
    """The object under `name`, or {}. Unlike `typed` it never raises, so odd JSON loses one field only."""
    value = fields.get(name)
    return value if type(value) is dict else {}


def entries(fields: Fields, name: str) -> list[Fields]:
    listed = fields.get(name)
    return [entry for entry in listed if type(entry) is dict] if type(listed) is list else []


def _stream(trailer: Fields) -> object:
    others = trailer.get("dashManifests")
    return trailer.get("hlsManifest") or (others[0] if others and type(others) is list else None)


def _video_file(player: Node) -> object:
    return next(filter(None, map(player.attrs.get, _VIDEO_SOURCES)), None)


def _distinct(addresses: list[object]) -> list[str]:
    return list(dict.fromkeys(tidy(address) for address in addresses if address and isinstance(address, str)))
