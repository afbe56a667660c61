"""Products' addresses: building them, and reading a product's identity from one."""

import re
from ipaddress import ip_address
from urllib.parse import urlsplit

from steamstore.errors import InputError
from steamstore.items import MAX_ID, Kind, ProductKey

STORE_HOST = "store.steampowered.com"
KINDS = {kind.value: kind for kind in Kind}

_PRODUCT_ADDRESS = re.compile(
    r"(?:(?:https?:)?//[^/?#]+)?/+(?:agecheck/+)?(app|bundle|sub)/+([0-9]{1,12})(?:[/?#]|$)", re.I | re.A
)
_TYPED = re.compile(r"/?(?:(app|bundle|sub|package)(?:s|id)?[\s/:_=#-]*)?([0-9]+)/?", re.I | re.A)
_CLIENT_LINK = re.compile(r"steam://store/([0-9]+)/?", re.I | re.A)
_MAX_REFERENCE_LENGTH = 2000


def product_path(key: ProductKey) -> str:
    return f"/{key.kind}/{key.id}/"


def read_id(text: str | None) -> int | None:
    """The id that the text spells, if it is one that Steam could have given."""
    if text and len(text) <= 12 and text.isascii() and text.isdigit() and 0 < (number := int(text)) <= MAX_ID:
        return number
    return None


def read_ids(text: str | None) -> list[int]:
    """The ids in a list written with commas."""
    return [number for part in text.split(",") if (number := read_id(part.strip()))] if text else []


def product_key(address: str) -> ProductKey | None:
    """The product that a URL or a path is the page, or the age gate, of. The host is not checked."""
    match = _PRODUCT_ADDRESS.match(address.strip())
    if match and (number := read_id(match[2])):
        return ProductKey(KINDS[match[1].lower()], number)
    return None


def read_reference(text: str, default_kind: Kind = Kind.APP) -> ProductKey:
    """The product that someone typed or pasted: an id, a kind and an id, or a store address."""
    reference = text[:_MAX_REFERENCE_LENGTH].strip().strip("<>\"'").removeprefix("steam://openurl/")
    shown = repr(text.strip()[:100])
    if link := _CLIENT_LINK.fullmatch(reference):
        reference = f"app/{link[1]}"
    if typed := _TYPED.fullmatch(reference):
        if not (number := read_id(typed[2])):
            raise InputError(f"{shown} is not a product: ids run from 1 to {MAX_ID}")
        word = (typed[1] or default_kind).lower()
        return ProductKey(KINDS.get(word, Kind.SUB), number)
    if key := product_key(f"/{reference.lstrip('/')}"):
        return key
    address = reference if "//" in reference[:8] else f"//{reference}"
    if not (key := product_key(address)):
        raise InputError(f"{shown} is not a product: give an id such as 620, sub/7, or a store address")
    if not _is_store(address):
        raise InputError(f"{shown} is not an address on {STORE_HOST}")
    return key


def localized(url: str, country: str, language: str) -> str:
    """The address with `cc` and `l` set, in place of any that it had."""
    locale = f"cc={country}&l={language}"
    if "?" not in url and "#" not in url:
        return f"{url}?{locale}"
    address, _, query = url.partition("#")[0].partition("?")
    kept = (pair for pair in query.split("&") if pair.partition("=")[0] not in {"", "cc", "l"})
    return f"{address}?{'&'.join((*kept, locale))}"


def _is_store(address: str) -> bool:
    try:
        host = urlsplit(address).hostname or ""
        return host in {STORE_HOST, "localhost"} or ip_address(host).is_loopback
    except ValueError:
        return False
