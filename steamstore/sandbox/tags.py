"""Tags' ids, and the list that gives their names."""

from zlib import crc32

from steamstore.sandbox.store import Store

UNLISTED_TAGS = frozenset({"Cats", "Trading", "Minimalist"})
"""The store's list of tags lacks a few, which only pages name."""


def tag_id(name: str) -> int:
    """Follows from the name, so that a tag which a test makes up has an id too."""
    return crc32(name.encode(errors="replace")) % 9_999_999 + 1


def popular_tags(store: Store) -> list[dict[str, object]]:
    names = {name for product in list(store.products.values()) for name in product.tags}
    return [{"tagid": tag_id(name), "name": name} for name in sorted(names - UNLISTED_TAGS)]
