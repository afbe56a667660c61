"""Finds the products and store pages that a page refers to, each reduced to one canonical address.

Products are named in links, and also in data attributes, forms and embedded JSON.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple
from urllib.parse import quote, urljoin, urlsplit

from steamstore.items import Kind, ProductKey
from steamstore.steam.addresses import KINDS, STORE_HOST, product_key, product_path, read_id, read_ids
from steamstore.steam.document import Document, Node, parse_html

if TYPE_CHECKING:
    from scrapy.http import Response
    from scrapy.link import Link

_ID_INPUTS = 'input[name$="id"]'

_DATA_ATTRIBUTE = re.compile(rb"""-ds-(appid|packageid|bundleid|itemkey)=["']([\w, ]+)["']""")
_KIND_OF_ATTRIBUTE = {b"appid": Kind.APP, b"packageid": Kind.SUB, b"bundleid": Kind.BUNDLE}
_KIND_OF_CONTROL = {"subid": Kind.SUB, "bundleid": Kind.BUNDLE}

_TYPED_ITEM = re.compile(r'"(?:item_)?type": ?"(app|sub|bundle)", ?"id": ?"?([0-9]+)')
_ITEM_TYPED_LAST = re.compile(r'"id": ?"?([0-9]+)"?, ?"(?:item_)?type": ?"(app|sub|bundle)"')
_ITEM_KEY = re.compile(r'"(app|sub|bundle)_([0-9]+)"')
# Numbers only: the lists of the same name that hold strings have bundles' ids mixed in.
_APP_LIST = re.compile(r'"appids": ?\[([0-9, ]+)\]')

MAX_ADDRESS_LENGTH = 500
MAX_PATH_DEPTH = 5

_CACHE_SIZE = 8192
_ADDRESS = re.compile(r"(?:(?:https?:)?//(?P<host>[^/?#]*)|(?=/))(?P<path>[^?#]*)", re.I)
_SCHEME = re.compile(r"[a-z][a-z0-9+.-]*:", re.I)
_DEFAULT_PORT = re.compile(r":(?:80|443)$")
_PRODUCT_SECTIONS = frozenset({*KINDS, "agecheck"})
_PLAIN_PATH = re.compile(r"[\w/-]*", re.A)
_CREATORS = frozenset({"developer", "publisher", "franchise", "curator"})
_KEPT_AS_WRITTEN = "%/!$&'()*+,;=:@"


def read_item_key(text: str) -> ProductKey | None:
    """`App_620` or `Sub_7`: what a row stands for. A sub's `data-ds-appid` holds its apps, not itself."""
    word, _, digits = text.partition("_")
    kind, number = KINDS.get(word.lower()), read_id(digits)
    return ProductKey(kind, number) if kind and number else None


def drawn_products(document: Document) -> Iterator[ProductKey]:
    """The products in a hub page's JSON, which its script turns into links."""
    if config := document.config:
        for text in config.attributes.values():
            if text and ('"id"' in text or '"appids"' in text or '"store_item_keys"' in text):
                yield from _listed_in(text)


@dataclass(slots=True)
class Links:
    products: list[ProductKey]
    """Every product met, whatever the allowlist."""
    browse_pages: list[str]
    """Canonical paths of the allowed pages that are not products'."""
    ignored: dict[str, int]
    """How many links led to each section that is not allowed."""


class _Target(NamedTuple):
    product: ProductKey | None = None
    path: str | None = None
    is_browse_page: bool = False
    ignored_section: str | None = None


_NOWHERE = _Target()


class LinkExtractor:
    def __init__(self, origin: str, allowlist: Sequence[str]) -> None:
        self._origin = origin.rstrip("/")
        self._hosts = {STORE_HOST, _host(origin.partition("//")[2].rstrip("/"))}
        self._prefixes = tuple(f"/{_encoded(entry.strip('/')).lower()}/" for entry in allowlist)
        self._target = lru_cache(maxsize=_CACHE_SIZE)(self._resolve)

    def allows(self, key: ProductKey) -> bool:
        return product_path(key).startswith(self._prefixes)

    def canonical(self, address: str) -> str | None:
        """The one path of an allowed store page, given any of its addresses."""
        return (self._resolve(address) or self._follow(address, "/")).path

    def matches(self, url: str) -> bool:
        return self.canonical(url) is not None

    def extract_links(self, response: "Response") -> list["Link"]:
        """Scrapy's interface, as for a CrawlSpider's rule: the allowed pages' canonical addresses."""
        # Imported late, so that commands which only parse do not load Scrapy.
        from scrapy.link import Link

        links = self.extract(parse_html(response.body), urlsplit(response.url).path)
        products = (product_path(key) for key in links.products if self.allows(key))
        return [Link(self._origin + path) for path in (*products, *links.browse_pages)]

    def extract(self, document: Document, base_path: str = "/") -> Links:
        products: list[ProductKey] = []
        browse_pages: dict[str, None] = {}
        ignored: dict[str, int] = {}
        nodes = document.root.css(f"a, {_ID_INPUTS}")
        # A query never matters, and a third of a page's links differ in nothing else.
        hrefs = [node.attrs.sget("href").partition("?")[0] for node in nodes]
        for href, count in Counter(hrefs).items():
            target = self._target(href) if len(href) <= MAX_ADDRESS_LENGTH else self._resolve(href)
            product, path, is_browse_page, section = target or self._follow(href, base_path)
            if product:
                products.append(product)
            if is_browse_page and path:
                browse_pages[path] = None
            elif section:
                ignored[section] = ignored.get(section, 0) + count
        controls = [node for node, href in zip(nodes, hrefs, strict=True) if not href and node.tag == "input"]
        products += _mentioned_products(document, controls)
        return Links(list(dict.fromkeys(products)), list(browse_pages), ignored)

    def _follow(self, relative: str, base_path: str) -> _Target:
        address = relative.strip()
        try:
            address = f"//{address}" if address.startswith(STORE_HOST) else urljoin(base_path, address)
        except ValueError:
            return _NOWHERE
        return self._resolve(address) or _NOWHERE

    def _resolve(self, address: str) -> _Target | None:
        """None for a relative address, which depends on the page and so cannot be cached."""
        address = address.strip()
        match = _ADDRESS.match(address)
        if not match:
            return _NOWHERE if address[:1] in ("", "#", "?") or _SCHEME.match(address) else None
        if match["host"] is not None and _host(match["host"]) not in self._hosts:
            return _NOWHERE
        segments = _segments(match["path"])
        if not segments:
            return _Target(path="/", is_browse_page=True)
        section = segments[0] = segments[0].lower()
        key = product_key("/" + "/".join(segments[:3])) if section in _PRODUCT_SECTIONS else None
        if key:
            path = product_path(key)
        elif section in KINDS or match.end() > MAX_ADDRESS_LENGTH:
            return _NOWHERE
        else:
            path = _browse_path(segments)
        product = key or _product_behind(segments)
        if not path:
            return _Target(product)
        if path.lower().startswith(self._prefixes):
            return _Target(product, path, is_browse_page=not key)
        return _Target(product, ignored_section=f"/{_encoded(section)[:40]}")


def _mentioned_products(document: Document, controls: list[Node]) -> Iterator[ProductKey]:
    """Products named in data attributes, in forms and in a hub's JSON. `controls` match _ID_INPUTS."""
    # One pass over the bytes is cheaper than a walk of the tree for each attribute.
    for name, value in dict.fromkeys(_DATA_ATTRIBUTE.findall(b"" if document.refusal else document.source)):
        if kind := _KIND_OF_ATTRIBUTE.get(name):
            for listed in read_ids(value.decode()):
                yield ProductKey(kind, listed)
        elif key := read_item_key(value.decode()):
            yield key
    for control in controls:
        sold = _KIND_OF_CONTROL.get(control.attrs.sget("name"))
        if sold and (number := read_id(control.attrs.get("value"))):
            yield ProductKey(sold, number)
    yield from drawn_products(document)


def _listed_in(json_text: str) -> Iterator[ProductKey]:
    keyed = _ITEM_KEY.findall(json_text)
    pairs = [*keyed, *_TYPED_ITEM.findall(json_text)]
    pairs += [(word, digits) for digits, word in _ITEM_TYPED_LAST.findall(json_text)]
    yield from (ProductKey(KINDS[word], number) for word, digits in pairs if (number := read_id(digits)))
    if not keyed:
        for ids in _APP_LIST.findall(json_text):
            yield from (ProductKey(Kind.APP, number) for number in read_ids(ids))


@lru_cache
def _host(authority: str) -> str:
    return _DEFAULT_PORT.sub("", authority.lower())


def _encoded(path: str) -> str:
    return path if _PLAIN_PATH.fullmatch(path) else quote(path, safe=_KEPT_AS_WRITTEN, errors="replace")


def _segments(path: str) -> list[str]:
    if "/." not in path and "/%" not in path:
        return list(filter(None, path.split("/")))
    segments: list[str] = []
    for segment in path.split("/"):
        if (plain := segment.lower().replace("%2e", ".")) == "..":
            del segments[-1:]
        elif plain not in ("", "."):
            segments.append(segment)
    return segments


def _browse_path(segments: list[str]) -> str:
    """Without a query, a slug or an endless tail, the store's browse pages are finite."""
    section = segments[0]
    if section == "search":
        segments = segments[:1]
    elif section == "dlc":
        segments = segments[:2]
    elif section in _CREATORS and "about" in map(str.lower, segments[2:]):
        return ""
    return f"/{_encoded('/'.join(segments))}/" if len(segments) <= MAX_PATH_DEPTH else ""


def _product_behind(segments: list[str]) -> ProductKey | None:
    """The product whose downloadable content, or whose look-alikes, a browse page shows."""
    if segments[0] == "dlc" and segments[1:] and (number := read_id(segments[1])):
        return ProductKey(Kind.APP, number)
    return product_key("/" + "/".join(segments[2:4])) if segments[0] == "recommended" else None
