"""Searching titles: which match some typed words, and how well."""

import re

from sqlalchemy import ColumnElement, and_, case, false, literal_column, or_

from steamstore.errors import InputError
from steamstore.items import Kind, ProductKey
from steamstore.steam.addresses import read_reference
from steamstore.storage.queries.conditions import Condition, Scope, folded, like
from steamstore.storage.schema.products import PRODUCTS

# Titles are remembered without their punctuation: "half-life: alyx" must find "Half Life Alyx".
_WORD_BREAK = re.compile("[ :,\u2010-\u2015、-]")


def named_product(text: str, kind: Kind) -> ProductKey | None:
    """The product whose id or address the text is. A bare id is of `kind`."""
    try:
        return read_reference(text, kind)
    except InputError:
        return None


def has_words(scope: Scope, text: str) -> Condition:
    phrase = folded(text)
    words = dict.fromkeys(filter(None, _WORD_BREAK.split(phrase))) or phrase.split()
    found = [like(scope.table.c.search_title, "%{}%", word) for word in sorted(words, key=len)[::-1]]
    return or_(and_(*found) if found else false(), *_is_named(scope.kind, text))


def rank(kind: Kind, text: str) -> ColumnElement[int]:
    """Lower is better: the id, the whole title, the phrase at the start of a word, and the rest."""
    title, phrase = PRODUCTS[kind].c.search_title, folded(text)
    starts_a_word = or_(like(title, "{}%", phrase), like(title, "% {}%", phrase))
    return case(
        *((is_named, literal_column("0")) for is_named in _is_named(kind, text)),
        (title == phrase, literal_column("1")),
        (starts_a_word, literal_column("2")),
        else_=literal_column("3"),
    )


def _is_named(kind: Kind, text: str) -> list[Condition]:
    key = named_product(text, kind)
    return [PRODUCTS[kind].c.id == key.id] if key and key.kind is kind else []
