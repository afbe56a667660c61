"""Matches and ranks titles for a typed text, which may spell or space a title differently."""

import json
import re
from functools import cache
from itertools import islice, product

from sqlalchemy import (
    ColumnElement,
    Connection,
    bindparam,
    case,
    false,
    func,
    literal_column,
    or_,
    select,
    union,
)

from steamstore.catalogue.search.conditions import folded, named_product
from steamstore.catalogue.search.sql import (
    ZERO,
    Condition,
    Indexed,
    JoinInOrder,
    Query,
    is_one_of,
    like,
    using_index,
)
from steamstore.items import Kind
from steamstore.storage.field_history import IS_RENAMING
from steamstore.storage.schema.browsing import known_words, title_words
from steamstore.storage.schema.history import field_history
from steamstore.storage.schema.products import PRODUCTS
from steamstore.text import title_key, without_punctuation

# Only the longest typed words are looked up in the index of words.
WORDS_LOOKED_UP = 2
# A typed word that is part of more known words than this is too common for the index to help.
MAX_KNOWN_WORDS = 500
# A statement finds any more of them again, as SQL Server takes only 2,100 parameters.
MAX_BOUND_WORDS = 8
# Only this many typed words, of these lengths, are tried as several words without their spaces.
WORDS_SPLIT = 4
SPLIT_LENGTHS = range(3, 41)
# A text that matches more former titles than this is not the name of one product.
MAX_FORMER_TITLES = 200
# Each number doubles the ways to spell a text.
MAX_SPELLINGS = 8

# "half-life" must find "Half Life" as well as "Half-Life".
_WORD_BREAK = re.compile("[ :;,/\u2010-\u2015、・-]")
_PIECES = re.compile(r"[0-9]+|&|[^0-9&]+")
_UNITS = ("", "i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix")
_PAIRS = [
    ("&", "and"),
    *((str(number), "x" * (number // 10) + _UNITS[number % 10]) for number in range(1, 40)),
]
_OTHER_SPELLING = dict(_PAIRS) | {other: one for one, other in _PAIRS}

_indexed = title_words.c
_RENAMINGS = using_index(
    select(field_history).where(IS_RENAMING), field_history, "ix_field_history_renamings"
)
_STATE_OF_RENAMINGS = _RENAMINGS.with_only_columns(func.count(), func.max(field_history.c.valid_from))


def has_words(text: str, connection: Connection, kind: Kind, **_: object) -> list[Condition]:
    """Each word is somewhere in the title or in a former one, or else the text is the id or address."""
    row = PRODUCTS[kind].c
    words = sorted(set(_words(text)), key=lambda word: (-len(word), word))
    if not words:
        # Nothing but punctuation, which only the title as shown still has.
        return [like(row.title, "%{}%", mark) for mark in folded(text).split()] or [false()]
    whole_matches = {*_named_ids(kind, text), *_formerly_titled(connection, kind, words)}
    found: list[Condition] = []
    for place, word in enumerate(words):
        ids = whole_matches | (_spaced_apart(connection, kind, word) if place < WORDS_SPLIT else set())
        is_listed = [is_one_of(row.id, ids)] if ids else []
        is_respelled = [like(" " + row.search_title + " ", "% {} %", each) for each in _spellings(word)[1:]]
        if word == "and":
            is_respelled = [like(row.search_title, "%{}%", "&")]
        has_word = or_(like(row.search_title, "%{}%", word), *is_respelled, *is_listed)
        if place < WORDS_LOOKED_UP and (is_entry := _index_entries(connection, kind, word)) is not None:
            candidates = select(_indexed.product_id).filter_by(kind=kind.value).where(is_entry)
            if is_listed:
                candidates = union(candidates, select(row.id).where(*is_listed)).subquery().select()
            has_word = Indexed(has_word, candidates.distinct())
        found.append(has_word)
    return found


def title_rank(kind: Kind, text: str) -> ColumnElement[int]:
    """Lower is better: the id, the whole title, that in another spelling, the phrase at a word's start."""
    row, words = PRODUCTS[kind].c, _words(text)
    title, joined = row.search_title, "".join(words)
    # Where the title had a hyphen, it has no space between the words.
    unspaced = func.replace(title, " ", "", type_=title.type)
    typed = unspaced if words[1:] else title
    pieces = [piece for word in words for piece in _PIECES.findall(word)]
    phrases = list(islice(product(*map(_spellings, pieces)), MAX_SPELLINGS))
    tiers = [
        typed == joined,
        unspaced.in_(["".join(each) for each in phrases]),
        or_(like(typed, "{}%", joined), like(title, "% {}%", " ".join(words))),
    ]
    return case(
        *((row.id == each, ZERO) for each in _named_ids(kind, text)),
        *((is_in_tier, literal_column(str(rank))) for rank, is_in_tier in enumerate(tiers, 1)),
        else_=literal_column(str(len(tiers) + 1)),
    )


def _index_entries(connection: Connection, kind: Kind, word: str) -> Condition | None:
    """The rows of `title_words` that hold the word. None if it is too common for them to help."""
    column = known_words.c.word
    holds = or_(like(column, "%{}%", word), *([like(column, "%{}%", "&")] if word == "and" else []))
    if word in _OTHER_SPELLING:
        holds |= column == _OTHER_SPELLING[word]
    known = select(column).filter_by(kind=kind.value).where(holds)
    containing = connection.scalars(known.limit(MAX_KNOWN_WORDS + 1)).all()
    if len(containing) > MAX_KNOWN_WORDS:
        return None
    return _indexed.word.in_(known if containing[MAX_BOUND_WORDS:] else containing)


def _spaced_apart(connection: Connection, kind: Kind, word: str) -> set[int]:
    """The products whose title has the word as several: "fifa 21" for "fifa21"."""
    if len(word) not in SPLIT_LENGTHS or word.isdigit():
        return set()
    cuts = range(1, len(word))
    heads = [each for cut in cuts for each in _spellings(word[:cut])]
    tails = [each for cut in cuts for each in _spellings(word[cut:])]
    titles = connection.execute(_titles_with_both(kind), {"heads": heads, "tails": tails})
    return {product_id for product_id, title in titles if _is_run_of(word, title or "")}


@cache
def _titles_with_both(kind: Kind) -> Query:
    """Selects the titles that have one of the words `heads` and one of the words `tails`."""
    table, head = PRODUCTS[kind], title_words.alias().c
    has_head = select(head.product_id).where(
        head.kind == kind.value, head.word.in_(bindparam("heads")), head.product_id == _indexed.product_id
    )
    # The statement starts from the tails, as heads such as "the" are in far more titles.
    ids = select(_indexed.product_id).filter_by(kind=kind.value).where(_indexed.word.in_(bindparam("tails")))
    found = ids.where(has_head.exists()).distinct().subquery()
    rows = JoinInOrder(found, table, table.c.id == found.c.product_id)
    return select(table.c.id, table.c.search_title).select_from(rows)


def _is_run_of(word: str, title: str) -> bool:
    """Whether one or more whole words of the title, in a row and in either spelling, make up the word."""
    rests: set[str] = set()
    for part in title.split():
        spellings = _spellings(part)
        rests = {rest[len(each) :] for rest in (word, *rests) for each in spellings if rest.startswith(each)}
        if "" in rests:
            return True
    return False


def _formerly_titled(connection: Connection, kind: Kind, words: list[str]) -> set[int]:
    titles = _former_titles(connection)[kind]
    for word in words:
        # Looking for parts first leaves few titles for the slower test.
        respelled = map("".join, product(*map(_spellings, _PIECES.findall(word))))
        forms = list(islice(respelled, MAX_SPELLINGS))
        titles = [
            (product_id, title, unspaced)
            for product_id, title, unspaced in {each for form in forms for each in titles if form in each[2]}
            if word in title or _is_run_of(word, title)
        ]
    return set() if titles[MAX_FORMER_TITLES:] else {product_id for product_id, _, _ in titles}


def _former_titles(connection: Connection) -> dict[Kind, list[tuple[int, str, str]]]:
    """Ids with a former title as it is searched, and without its spaces.

    Renamings are few, so each connection keeps them all until they change.
    """
    state = connection.execute(_STATE_OF_RENAMINGS).one()
    titles: dict[Kind, list[tuple[int, str, str]]]
    kept_state, titles = connection.info.get("former_titles", (None, {}))
    if kept_state != state:
        titles = {kind: [] for kind in Kind}
        for each in connection.execute(_RENAMINGS):
            title = title_key(json.loads(each.earlier_value))
            titles[Kind(each.kind)].append((each.product_id, title, title.replace(" ", "")))
        connection.info["former_titles"] = state, titles
    return titles


def _spellings(word: str) -> tuple[str, ...]:
    return (word, _OTHER_SPELLING[word]) if word in _OTHER_SPELLING else (word,)


def _named_ids(kind: Kind, text: str) -> list[int]:
    key = named_product(text, kind)
    return [key.id] if key and key.kind is kind else []


def _words(text: str) -> list[str]:
    return without_punctuation(_WORD_BREAK.sub(" ", folded(text))).split()
