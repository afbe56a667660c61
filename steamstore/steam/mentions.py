"""Products that a page names without linking to them: in forms, in data attributes and in a hub's JSON."""

import re
from collections.abc import Iterator

from steamstore.items import Kind, ProductKey
from steamstore.steam.addresses import KINDS, read_id, read_ids
from steamstore.steam.document import Node

_KIND_OF_ATTRIBUTE = {
    "data-ds-appid": Kind.APP,
    "data-ds-packageid": Kind.SUB,
    "data-ds-bundleid": Kind.BUNDLE,
}
_KIND_OF_CONTROL = {"subid": Kind.SUB, "bundleid": Kind.BUNDLE}
_CARRIERS = ", ".join(f"[{name}]" for name in _KIND_OF_ATTRIBUTE)

_TYPED_ITEM = re.compile(r'"(?:item_)?type": ?"(app|sub|bundle)", ?"id": ?"?([0-9]+)')
_ITEM_TYPED_LAST = re.compile(r'"id": ?"?([0-9]+)"?, ?"(?:item_)?type": ?"(app|sub|bundle)"')
_ITEM_KEY = re.compile(r'"(app|sub|bundle)_([0-9]+)"')
# Numbers only: the lists of the same name that hold strings have bundles' ids mixed in.
_APP_LIST = re.compile(r'"appids": ?\[([0-9, ]+)\]')


def item_key(node: Node) -> ProductKey | None:
    """What a row or a capsule stands for. A sub's `data-ds-appid` holds its apps, not itself."""
    word, _, digits = node.attrs.sget("data-ds-itemkey").partition("_")
    kind, number = KINDS.get(word.lower()), read_id(digits)
    return ProductKey(kind, number) if kind and number else None


def mentioned_products(root: Node) -> Iterator[ProductKey]:
    for node in root.css(_CARRIERS):
        if key := item_key(node):
            yield key
        if not key or key.kind is not Kind.APP:
            for name, kind in _KIND_OF_ATTRIBUTE.items():
                yield from (ProductKey(kind, number) for number in read_ids(node.attrs.get(name)))
    for control in root.css('input[name$="id"]'):
        sold = _KIND_OF_CONTROL.get(control.attrs.sget("name"))
        if sold and (number := read_id(control.attrs.get("value"))):
            yield ProductKey(sold, number)
    if config := root.css_first("#application_config"):
        for value in config.attributes.values():
            if value and ('id"' in value or 'ids"' in value or 'keys"' in value):
                yield from _listed_in(value)


def _listed_in(json_text: str) -> Iterator[ProductKey]:
    keyed = _ITEM_KEY.findall(json_text)
    pairs = [*keyed, *_TYPED_ITEM.findall(json_text)]
    pairs += [(word, digits) for digits, word in _ITEM_TYPED_LAST.findall(json_text)]
    yield from (ProductKey(KINDS[word], number) for word, digits in pairs if (number := read_id(digits)))
    if not keyed:
        for ids in _APP_LIST.findall(json_text):
            yield from (ProductKey(Kind.APP, number) for number in read_ids(ids))
