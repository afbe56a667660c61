"""Keeps `title_words` and `known_words` in step with the titles."""

from collections.abc import Iterable, Mapping
from typing import Any

from sqlalchemy import Connection, bindparam, select

from steamstore.items import Kind
from steamstore.storage.bulk import insert_rows, select_in
from steamstore.storage.schema.browsing import known_words, title_words

_DELETE = title_words.delete().where(*(column == bindparam(column.name) for column in title_words.c))


def index_titles(
    connection: Connection,
    kind: Kind,
    before: Mapping[int, Mapping[str, Any]],
    updates: Iterable[Mapping[str, Any]],
) -> None:
    """Call this with every update of products' rows. It runs no SQL unless a `search_title` changes."""
    gone: set[tuple[str, str, int]] = set()
    added: set[tuple[str, str, int]] = set()
    for update in updates:
        if "search_title" in update:
            old, new = (_entries(kind, update["id"], row) for row in (before.get(update["id"], {}), update))
            gone |= old - new
            added |= new - old
    if gone:
        connection.execute(_DELETE, [dict(zip(title_words.c.keys(), each, strict=True)) for each in gone])
    insert_rows(connection, title_words, sorted(added))
    if words := {word for _, word, _ in added}:
        known = select(known_words.c.word).where(known_words.c.kind == kind.value)
        words -= {row["word"] for row in select_in(connection, known, known_words.c.word, words)}
        insert_rows(connection, known_words, [(kind.value, word) for word in sorted(words)])


def _entries(kind: Kind, product_id: int, row: Mapping[str, Any]) -> set[tuple[str, str, int]]:
    return {(kind.value, word, product_id) for word in (row.get("search_title") or "").split()}
