"""Products that a page names without linking to them: in forms, in data attributes and in a hub's JSON."""

import re
from collections.abc import Iterator

from steamstore.items import Kind, ProductKey
from steamstore.steam.addresses import KINDS, read_id, read_ids
from steamstore.steam.document import Document, Node

CONTROLS = 'input[name$="id"]'

_DATA_ATTRIBUTE = re.compile(rb"""-ds-(appid|packageid|bundleid|itemkey)=["']([\w, ]+)["']""")
_KIND_OF_ATTRIBUTE = {b"appid": Kind.APP, b"packageid": Kind.SUB, b"bundleid": Kind.BUNDLE}
_KIND_OF_CONTROL = {"subid": Kind.SUB, "bundleid": Kind.BUNDLE}

_TYPED_ITEM = re.compile(r'"(?:item_)?type": ?"(app|sub|bundle)", ?"id": ?"?([0-9]+)')
_ITEM_TYPED_LAST = re.compile(r'"id": ?"?([0-9]+)"?, ?"(?:item_)?type": ?"(app|sub|bundle)"')
_ITEM_KEY = re.compile(r'"(app|sub|bundle)_([0-9]+)"')
# Numbers only: the lists of the same name that hold strings have bundles' ids mixed in.
_APP_LIST = re.compile(r'"appids": ?\[([0-9, ]+)\]')


def read_item_key(text: str) -> ProductKey | None:
    """`App_620` or `Sub_7`: what a row stands for. A sub's `data-ds-appid` holds its apps, not itself."""
    word, _, digits = text.partition("_")
    kind, number = KINDS.get(word.lower()), read_id(digits)
    return ProductKey(kind, number) if kind and number else None


def mentioned_products(document: Document, controls: list[Node]) -> Iterator[ProductKey]:
    """`controls` are the page's CONTROLS, which the caller finds in its own walk of the tree."""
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


def drawn_products(document: Document) -> Iterator[ProductKey]:
    """Those that a hub's script turns into links."""
    if config := document.config:
        for text in config.attributes.values():
            if text and ('"id"' in text or '"appids"' in text or '"store_item_keys"' in text):
                yield from _listed_in(text)


def _listed_in(json_text: str) -> Iterator[ProductKey]:
    keyed = _ITEM_KEY.findall(json_text)
    pairs = [*keyed, *_TYPED_ITEM.findall(json_text)]
    pairs += [(word, digits) for digits, word in _ITEM_TYPED_LAST.findall(json_text)]
    yield from (ProductKey(KINDS[word], number) for word, digits in pairs if (number := read_id(digits)))
    if not keyed:
        for ids in _APP_LIST.findall(json_text):
            yield from (ProductKey(Kind.APP, number) for number in read_ids(ids))
