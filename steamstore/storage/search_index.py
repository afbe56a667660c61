"""Keeps the tables of `schema.browsing` in step with the products."""

from collections.abc import Iterable, Mapping, Sequence

from sqlalchemy import Connection, bindparam, select

from steamstore.items import Kind
from steamstore.steam.periods import read_period
from steamstore.storage.bulk import Row, insert_rows, select_in
from steamstore.storage.schema.browsing import known_words, release_periods, title_words

Rows = Mapping[int, Row]

_DELETE = title_words.delete().where(*(column == bindparam(column.name) for column in title_words.c))


def update_search_index(connection: Connection, kind: Kind, before: Rows, updates: Sequence[Row]) -> None:
    """Call this with every update of products' rows. Only a new title or release text costs any SQL."""
    _index_titles(connection, kind, before, updates)
    add_periods(connection, _new_release_texts(before, updates))


def _new_release_texts(before: Rows, updates: Sequence[Row]) -> set[str]:
    return {
        text
        for update in updates
        if (text := update.get("release_text")) and not update.get("release_date")
        if text != before.get(update["id"], {}).get("release_text")
    }


def add_periods(connection: Connection, texts: Iterable[str]) -> None:
    column = release_periods.c.release_text
    for text in sorted(texts):
        # One at a time, as the database decides which spellings are the same.
        if (period := read_period(text)) and not connection.scalar(select(column).where(column == text)):
            insert_rows(connection, release_periods, [(text, *period)])


def _index_titles(connection: Connection, kind: Kind, before: Rows, updates: Sequence[Row]) -> None:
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


def _entries(kind: Kind, product_id: int, row: Row) -> set[tuple[str, str, int]]:
    return {(kind.value, word, product_id) for word in (row.get("search_title") or "").split()}
