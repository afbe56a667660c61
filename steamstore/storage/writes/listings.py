"""What a sweep's listings say about their products apart from prices, and the names of their tag ids."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime
from hashlib import blake2b
from operator import attrgetter
from typing import NamedTuple

from sqlalchemy import Connection, or_, select

from steamstore.items import Findings, Kind, Listing, Product, Sweep
from steamstore.storage.bulk import Row, replace_rows
from steamstore.storage.fields import fields_with, stated_values
from steamstore.storage.provenance import BATCH, PARTIAL, RESOLVE, SEARCH, stored_source
from steamstore.storage.schema.columns import NAME_LENGTH, fit
from steamstore.storage.schema.products import Trait, tags

Naming = tuple[datetime | None, str]
"""When a page first gave a name, or None if the store's list of tags did; and the name."""


def load_tag_names(connection: Connection, language: str, at: datetime | None = None) -> dict[int, str]:
    """The names that were known at a moment, so that a replay resolves a row as the crawl did."""
    query = select(tags.c.id, tags.c.name).filter_by(language=language)
    if at:
        query = query.where(or_(tags.c.named_at.is_(None), tags.c.named_at <= at))
    return dict(connection.execute(query).all())


def save_tag_names(connection: Connection, batch: Iterable[Findings]) -> None:
    """The store's list of tags decides a name. The earliest page names a tag that the list leaves out."""
    found: dict[str, dict[int, Naming]] = defaultdict(dict)
    for findings in batch:
        for tag_id, name in findings.tag_names.items():
            found[findings.language][tag_id] = (None, name)
        for scan in findings.scans:
            if (product := scan.product) and product.tags and len(product.tags) == len(product.tag_ids):
                named = found[scan.language]
                for tag_id, name in zip(product.tag_ids, product.tags, strict=True):
                    if _outranks((scan.seen_at, name), named.get(tag_id)):
                        named[tag_id] = (scan.seen_at, name)
    for language, named in sorted(found.items()):
        query = select(tags.c.id, tags.c.named_at, tags.c.name).filter_by(language=language)
        stored = {tag_id: (at, name) for tag_id, at, name in connection.execute(query).all()}
        rows = [
            {"language": language, "id": tag_id, "name": fit(name, NAME_LENGTH), "named_at": at}
            for tag_id, (at, name) in sorted(named.items())
            if _outranks((at, name), stored.get(tag_id))
        ]
        replace_rows(connection, tags, rows)


def _outranks(new: Naming, old: Naming | None) -> bool:
    if old is None or new[0] is None:
        return new != old
    return old[0] is not None and new < old


LISTING_COLUMNS = {
    BATCH: ("api_listed_at", "listing_digest"),
    SEARCH: ("search_listed_at", "search_digest"),
    RESOLVE: ("resolve_listed_at", "resolve_digest"),
}
"""For each source that describes products: when it last did, and a hash of what it said."""

_PAGES_ONLY = ("genres", "features")
LISTED_FIELDS = {
    kind: [each for each in fields_with(kind, Trait.SWEPT | Trait.HISTORY) if each.name not in _PAGES_ONLY]
    for kind in Kind
}
# The digest leaves out `type`, which only a search for one type gives, and `release_text`, which varies by
# country.
_WORDING = {
    kind: attrgetter(*(field.name for field in fields if field.name not in ("type", "release_text")))
    for kind, fields in LISTED_FIELDS.items()
}


class Description(NamedTuple):
    """A listing's product, with a digest of its fields that shows whether any has changed."""

    product: Product
    tags: list[str]
    """The names of its `tag_ids`, as far as they are known."""
    unnamed_tag_ids: set[int]
    digest: int
    review_source: str


def digest(value: object) -> int:
    return int.from_bytes(blake2b(repr(value).encode(errors="replace"), digest_size=8).digest(), signed=True)


def descriptions(connection: Connection, listings: Sequence[Listing], sweep: Sweep) -> dict[int, Description]:
    """By id, for the listings that give more than a price."""
    source = stored_source(sweep.source)
    if source not in LISTING_COLUMNS:
        return {}
    has_tags = any(listing.product and listing.product.tag_ids for listing in listings)
    names = load_tag_names(connection, sweep.language, sweep.seen_at) if has_tags else {}
    described = {}
    for listing in listings:
        if (product := listing.product) and product.title:
            tags = [names[each] for each in product.tag_ids if each in names] if has_tags else []
            unnamed = {each for each in product.tag_ids if each not in names}
            release = product.release_date is None and product.release_text
            wording = digest((_WORDING[product.kind](product), product.tag_ids, release, sweep.language))
            review_source = PARTIAL if listing.has_partial_reviews else source
            described[product.id] = Description(product, tags, unnamed, wording, review_source)
    return described


def listed_values(row: Row, described: Description, sweep: Sweep) -> Row:
    """What a listing states about the product that is stored as `row`."""
    product = described.product
    values = stated_values(product, LISTED_FIELDS[product.kind])
    if described.tags:
        values["tags"] = described.tags
    # A past date alone proves no release, as it may have been missed. A date that has just changed does.
    day = product.release_date
    if row.get("is_coming_soon") and day and day != row["release_date"] and day <= sweep.price_day:
        values.setdefault("is_coming_soon", False)
    return values
