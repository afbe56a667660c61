"""The names of tags, which search rows give only as ids."""

from collections import defaultdict
from collections.abc import Iterable

from sqlalchemy import Connection, select

from steamstore.items import Findings
from steamstore.storage.bulk import replace_rows
from steamstore.storage.schema.columns import NAME_LENGTH, fit
from steamstore.storage.schema.products import tags


def load_tag_names(connection: Connection, language: str) -> dict[int, str]:
    return dict(connection.execute(select(tags.c.id, tags.c.name).filter_by(language=language)).all())


def save_tag_names(connection: Connection, batch: Iterable[Findings]) -> None:
    """The store's list of tags decides a name. Pages name the tags that it leaves out."""
    listed: dict[str, dict[int, str]] = defaultdict(dict)
    on_pages: dict[str, dict[int, str]] = defaultdict(dict)
    for findings in batch:
        if findings.tag_names:
            listed[findings.language] |= findings.tag_names
        for scan in findings.scans:
            if (product := scan.product) and product.tags and len(product.tags) == len(product.tag_ids):
                on_pages[scan.language].update(zip(product.tag_ids, product.tags, strict=True))
    for language in sorted(listed.keys() | on_pages.keys()):
        stored = load_tag_names(connection, language)
        rows = [
            {"language": language, "id": tag_id, "name": fit(name, NAME_LENGTH)}
            for tag_id, name in sorted((on_pages[language] | stored | listed[language]).items())
            if name != stored.get(tag_id)
        ]
        replace_rows(connection, tags, rows)
