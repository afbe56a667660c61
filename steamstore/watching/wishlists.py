"""Steam's own wishlists: where to get one, and how to read its JSON."""

import json
import re
from collections.abc import Iterator
from typing import Any

from steamstore.config import Config
from steamstore.errors import InputError
from steamstore.steam.addresses import STORE_HOST

USERDATA_URL = f"https://{STORE_HOST}/dynamicstore/userdata/"

_STEAM_ID = "(7656[0-9]{13})"
_SITE = r"(?:https?://)?(?:store\.steampowered\.com/wishlist|(?:www\.)?steamcommunity\.com)"
_NUMBERED = re.compile(
    rf"(?:{_SITE}/profiles/|https?://\S+/GetWishlist/\S*steamid=)?{_STEAM_ID}/?(?:wishlist/?)?(?:[?#&]\S*)?",
    re.I,
)
_UNNUMBERED = re.compile(rf"{_SITE}(?:/id/\S+|/?)", re.I)
# A Markdown link begins with a bracket too.
_JSON_START = re.compile(r'\s*(?:\{\s*["}]|\[\s*(?:[]{]|"?[0-9]+"?\s*(?:,|]\s*$)|"[^"\n]*"\s*[],]))')


def steam_id_in(text: str) -> str | None:
    """The SteamID, if the text is one or is the address of a wishlist or a profile."""
    text = text.strip()[:2000]
    if _UNNUMBERED.fullmatch(text):
        raise InputError(
            "that address does not hold the account's SteamID: give the 17 digits shown under Steam's "
            f"Account details, or sign in with a browser, save {USERDATA_URL} and import that file"
        )
    found = _NUMBERED.fullmatch(text)
    return found[1] if found else None


def wishlist_url(config: Config, steam_id: str) -> str:
    return f"{config.api_url}/IWishlistService/GetWishlist/v1/?steamid={steam_id}"


def advice_to_save(config: Config, steam_id: str) -> str:
    return f"open {wishlist_url(config, steam_id)} in a browser, save it, and import that file"


def is_json(text: str) -> bool:
    # Read as loose text, damaged userdata.json would give every owned game.
    return bool(_JSON_START.match(text)) or "rgWishlist" in text or '"appid":' in text


def wished_for(text: str) -> Iterator[str]:
    """What names each product in a GetWishlist reply, userdata.json, Augmented Steam's export or an array."""
    try:
        document = json.loads(text)
    except json.JSONDecodeError as error:
        raise InputError(f"the JSON is cut short or broken at line {error.lineno}: {error.msg}") from None
    except (RecursionError, ValueError):
        raise InputError("the JSON is nested too deeply, or has a number that is too long") from None
    return map(_reference, _items(document))


def _items(document: Any) -> list[Any]:
    match document:
        case {"rgWishlist": [_, *_] as items} | {"response": {"items": [_, *_] as items}} | ([*_] as items):
            return list(items)
        case {"version": _, "data": [*items]}:
            return items
        case {"rgWishlist": []}:
            raise InputError("its wishlist is empty, as it also is when the browser is not signed in")
        case {"response": dict(response)} if response in ({}, {"items": []}):
            raise InputError(
                "the wishlist is empty or private: make the profile's game details public, "
                f"or sign in with a browser, save {USERDATA_URL} and import that file"
            )
    raise InputError(
        "the JSON is not a wishlist: give a GetWishlist reply, userdata.json, Augmented Steam's export "
        "or an array of ids"
    )


def _reference(item: Any) -> str:
    match item:
        case {"appid": app_id}:
            return str(app_id)
        case {"gameid": ["steam", reference]}:
            return str(reference)
        case {"kind": kind, "id": product_id}:
            return f"{kind}/{product_id}"
        case {"url": str(address)}:
            return address
    return str(item)
