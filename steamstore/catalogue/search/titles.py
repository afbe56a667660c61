"""Searching titles: which match some typed words, and how well."""

import re
from functools import partial

from sqlalchemy import ColumnElement, Connection, and_, case, false, func, literal_column, or_, select, union

from steamstore.catalogue.search.parts import Candidates, Condition, DistinctIds, Part, Scope, folded, like
from steamstore.errors import InputError
from steamstore.items import Kind, ProductKey
from steamstore.steam.addresses import read_reference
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
    look_ups = [partial(_products_with, scope.kind, word, is_named) for word in words[:WORDS_LOOKED_UP]]
    return [or_(has_all, *is_named), *map(Candidates, look_ups)]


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


def _products_with(
    kind: Kind, word: str, is_named: list[Condition], connection: Connection
) -> DistinctIds | None:
    """Those whose titles have the word, by the index of words."""
    known = select(known_words.c.word).filter_by(kind=kind.value)
    known = known.where(like(known_words.c.word, "%{}%", word)).limit(MAX_KNOWN_WORDS + 1)
    if len(found := connection.scalars(known).all()) > MAX_KNOWN_WORDS:
        return None
    has_word = and_(title_words.c.kind == kind.value, title_words.c.word.in_(found))
    ids = select(title_words.c.product_id).where(has_word)
    named = [select(PRODUCTS[kind].c.id).where(each) for each in is_named]
    return DistinctIds(union(ids, *named) if named else ids.distinct(), select(func.count()).where(has_word))


def _is_named(kind: Kind, text: str) -> list[Condition]:
    key = named_product(text, kind)
    return [PRODUCTS[kind].c.id == key.id] if key and key.kind is kind else []
