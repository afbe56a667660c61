"""What an app's page holds as JSON, in attributes and scripts, and the markup that older pages had for it."""

import re
from contextlib import suppress

from steamstore.errors import ShapeError
from steamstore.items import Product
from steamstore.steam.addresses import read_ids
from steamstore.steam.document import Node, attribute, json_object, tidy
from steamstore.steam.fields import Fields, ids, json_array, number, typed
from steamstore.steam.sidebar import unfiltered

_DECK_STATUSES = ("unknown", "unsupported", "playable", "verified")
_DECK_CATEGORY = re.compile(r'"resolved_category": ?([0-3])\b')
_TAG_DIALOG = re.compile(rb"InitAppTagModal\(\s*[0-9]+,\s*(\[[^\]]{0,50000}\])")
_SIMILAR_CALL = re.compile(rb'RenderMoreLikeThisBlock\(\s*\[([0-9", ]*)\]')
_VIDEO_SOURCES = ("data-mp4-hd-source", "data-mp4-source", "data-webm-hd-source", "data-webm-source")


def read_tag_votes(product: Product, source: bytes) -> None:
    """The ids and votes of the product's tags, from the call that sets up the page's tag dialog."""
    call = _call(source, b"InitAppTagModal(", _TAG_DIALOG)
    with suppress(ShapeError):
        entries = [entry for entry in json_array(call or b"[]") if type(entry) is dict]
        tags = {tidy(typed(entry, "name", str)): entry for entry in entries}
        product.tag_votes = {name: number(entry, "count") for name, entry in tags.items() if name}
        tag_ids = [number(tags.get(name, {}), "tagid") for name in product.tags]
        product.tag_ids = tag_ids if all(tag_ids) else []


def read_deck_status(config: Node | None) -> str | None:
    match = _DECK_CATEGORY.search(config.attrs.sget("data-deckcompatibility")) if config else None
    return _DECK_STATUSES[int(match[1])] if match else None


def read_similar_apps(related: Node, source: bytes) -> list[int]:
    """Steam's "More like this". Other carousels list the developer's games, or the franchise's."""
    if props := attribute(related, '[data-props*="morelike"]', "data-props"):
        with suppress(ShapeError):
            return ids(json_object(props) or {}, "appIDs")
    listed = _call(source, b"RenderMoreLikeThisBlock(", _SIMILAR_CALL)
    return list(dict.fromkeys(read_ids(listed.decode().replace('"', ""))))


def read_media(product: Product, highlights: Node) -> None:
    if props := attribute(highlights, ".gamehighlight_desktopcarousel", "data-props"):
        carousel = json_object(props) or {}
        product.screenshots = _distinct([shot.get("full") for shot in _entries(carousel, "screenshots")])
        product.trailers = _distinct(list(map(_stream, _entries(carousel, "trailers"))))
    else:
        links = highlights.css(".highlight_screenshot_link")
        product.screenshots = _distinct([unfiltered(link.attrs.sget("href")) for link in links])
        product.trailers = _distinct(list(map(_video_file, highlights.css(".highlight_movie"))))


def _call(source: bytes, name: bytes, pattern: re.Pattern[bytes]) -> bytes:
    """The list that a script passes to a function. The function may be named before it is called."""
    start = source.find(name)
    match = pattern.search(source, start) if start >= 0 else None
    return match[1] if match else b""


def _entries(fields: Fields, name: str) -> list[Fields]:
    listed = fields.get(name)
    return [entry for entry in listed if type(entry) is dict] if type(listed) is list else []


def _stream(trailer: Fields) -> object:
    others = trailer.get("dashManifests")
    return trailer.get("hlsManifest") or (others[0] if others and type(others) is list else None)


def _video_file(player: Node) -> object:
    return next(filter(None, map(player.attrs.get, _VIDEO_SOURCES)), None)


def _distinct(addresses: list[object]) -> list[str]:
    return list(dict.fromkeys(tidy(address) for address in addresses if address and isinstance(address, str)))
