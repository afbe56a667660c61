"""Searching titles: which match some typed words, and how well."""

import re
from collections.abc import Iterator

from sqlalchemy import ColumnElement, and_, case, false, func, literal_column, or_, select, union

from steamstore.errors import InputError
from steamstore.items import Kind, ProductKey
from steamstore.steam.addresses import read_reference
from steamstore.storage.queries.parts import Candidates, Condition, Part, Scope, folded, like
from steamstore.storage.schema.browsing import known_words, title_words
from steamstore.storage.schema.products import PRODUCTS
from steamstore.text import without_punctuation

WORDS_LOOKED_UP = 2
# A typed word that is part of more known words than this is too common for the index to help.
MAX_KNOWN_WORDS = 500

# "half-life" must find "Half Life" as well as "Half-Life".
_WORD_BREAK = re.compile("[ :;,/\u2010-\u2015、・-]")


def named_product(text: str, kind: Kind) -> ProductKey | None:
    """The product whose id or address the text is. A bare id is of `kind`."""
    try:
        return read_reference(text, kind)
    except InputError:
        return None


def has_words(scope: Scope, text: str) -> list[Part]:
    table, is_named = scope.table, _is_named(scope.kind, text)
    words = sorted(set(_words(text)), key=lambda word: (-len(word), word))
    if not words:
        # Nothing but punctuation, which only the title as shown still has.
        marks = [like(table.c.title, "%{}%", mark) for mark in folded(text).split()]
        return [and_(*marks) if marks else false()]
    has_all = and_(*(like(table.c.search_title, "%{}%", word) for word in words))
    candidates = [each for word in words[:WORDS_LOOKED_UP] for each in _candidates(scope, word, is_named)]
    return [or_(has_all, *is_named), *candidates]


def rank(kind: Kind, text: str) -> ColumnElement[int]:
    """Lower is better: the id, the whole title, the phrase at the start of a word, and the rest."""
    title, words = PRODUCTS[kind].c.search_title, _words(text)
    # Where the title had a hyphen, it has no space between the words.
    unspaced = func.replace(title, " ", "", type_=title.type) if words[1:] else title
    starts_a_word = or_(like(unspaced, "{}%", "".join(words)), like(title, "% {}%", " ".join(words)))
    return case(
        *((is_named, literal_column("0")) for is_named in _is_named(kind, text)),
        (unspaced == "".join(words), literal_column("1")),
        (starts_a_word, literal_column("2")),
        else_=literal_column("3"),
    )


def _words(text: str) -> list[str]:
    return without_punctuation(_WORD_BREAK.sub(" ", folded(text))).split()


def _candidates(scope: Scope, word: str, is_named: list[Condition]) -> Iterator[Candidates]:
    known = select(known_words.c.word).filter_by(kind=scope.kind.value)
    known = known.where(like(known_words.c.word, "%{}%", word)).limit(MAX_KNOWN_WORDS + 1)
    if len(found := scope.connection.scalars(known).all()) <= MAX_KNOWN_WORDS:
        has_word = and_(title_words.c.kind == scope.kind.value, title_words.c.word.in_(found))
        size = scope.connection.scalar(select(func.count()).where(has_word)) if found else 0
        ids = select(title_words.c.product_id).where(has_word)
        named = [select(scope.table.c.id).where(each) for each in is_named]
        yield Candidates(union(ids, *named) if named else ids.distinct(), size or 0)


def _is_named(kind: Kind, text: str) -> list[Condition]:
    key = named_product(text, kind)
    return [PRODUCTS[kind].c.id == key.id] if key and key.kind is kind else []
