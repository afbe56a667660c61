"""The names of tags, which search rows give only as ids."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime

from sqlalchemy import Connection, or_, select

from steamstore.items import Findings
from steamstore.storage.bulk import replace_rows
from steamstore.storage.schema.columns import NAME_LENGTH, fit
from steamstore.storage.schema.products import tags

Naming = tuple[datetime | None, str]
"""When a page first gave a name, or None if the store's list of tags did; and the name."""


def load_tag_names(connection: Connection, language: str, at: datetime) -> dict[int, str]:
    """The names that were known at a moment, so that a replay resolves a row as the crawl did."""
    query = select(tags.c.id, tags.c.name).filter_by(language=language)
    return dict(connection.execute(query.where(or_(tags.c.named_at.is_(None), tags.c.named_at < at))).all())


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
