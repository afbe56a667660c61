"""Finds an app's stored review texts."""

import re
from dataclasses import fields
from enum import StrEnum

from sqlalchemy import Connection, func, or_, select

from steamstore.catalogue.records import NameCount
from steamstore.catalogue.search.paging import ResultPage, offset_of
from steamstore.catalogue.search.sql import Condition, like
from steamstore.errors import InputError
from steamstore.items import Review
from steamstore.storage.bulk import select_in
from steamstore.storage.schema.demand import review_texts
from steamstore.text import printable

MAX_SEARCH_LENGTH = 200

_review = review_texts.c
_QUOTES = '"“”„'
_TERM = re.compile(rf"[{_QUOTES}]([^{_QUOTES}]+)[{_QUOTES}]|(\S+)")
_APOSTROPHE = re.compile("['’]")


class ReviewSort(StrEnum):
    NEWEST = "newest"
    OLDEST = "oldest"
    HELPFUL = "helpful"


_NEWEST_FIRST = (_review.written_at.desc(), _review.id.desc())
_ORDERS = {
    ReviewSort.NEWEST: _NEWEST_FIRST,
    ReviewSort.OLDEST: (_review.written_at.asc(), _review.id.asc()),
    ReviewSort.HELPFUL: (_review.votes_up.desc(), *_NEWEST_FIRST),
}


def find_reviews(
    connection: Connection,
    app_id: int,
    *,
    text: str = "",
    language: str | None = None,
    is_positive: bool | None = None,
    sort: ReviewSort = ReviewSort.NEWEST,
    page: int = 1,
    per_page: int = 50,
) -> ResultPage[Review]:
    """A review must hold each word of `text`, and each phrase in double quotes, anywhere."""
    if len(text) > MAX_SEARCH_LENGTH:
        raise InputError(f"a search of reviews can be at most {MAX_SEARCH_LENGTH} characters long")
    wanted = {"app_id": app_id, "language": language and language.lower(), "is_positive": is_positive}
    conditions = [_review[name] == value for name, value in wanted.items() if value is not None]
    conditions += map(_holds, _terms(text))
    # Only ids are sorted, as the texts are long.
    ordered = select(_review.id).where(*conditions).order_by(*_ORDERS[sort])
    ids = list(connection.scalars(ordered.offset(offset_of(page, per_page)).limit(per_page)))
    whole = select(*(_review[each.name] for each in fields(Review))).where(_review.app_id == app_id)
    reviews = {row["id"]: Review(**row) for row in select_in(connection, whole, _review.id, ids)}
    return ResultPage(
        items=[reviews[each] for each in ids if each in reviews],
        total=connection.scalar(select(func.count()).where(*conditions)) or 0,
        page=page,
        per_page=per_page,
    )


def _terms(text: str) -> list[str]:
    # PostgreSQL refuses a NUL, and every driver a lone surrogate.
    sendable = printable(text).encode(errors="replace").decode()
    found = (" ".join((phrase or word.strip(_QUOTES)).split()) for phrase, word in _TERM.findall(sendable))
    return list(dict.fromkeys(filter(None, found)))


def _holds(term: str) -> Condition:
    """SQLite's LOWER changes only ASCII, so other letters are tried in the usual cases of a word."""
    cases = (term, term.lower(), term.capitalize(), term.upper())
    spellings = {
        _APOSTROPHE.sub(apostrophe, each.encode().lower().decode()) for each in cases for apostrophe in "'’"
    }
    return or_(*(like(func.lower(_review.text), "%{}%", each) for each in sorted(spellings)))


def review_languages(connection: Connection, app_id: int) -> list[NameCount]:
    """How many stored reviews are in each, the most first."""
    query = select(_review.language, func.count()).filter_by(app_id=app_id).group_by(_review.language)
    counts = [NameCount(name=name, count=count) for name, count in connection.execute(query)]
    return sorted(counts, key=lambda each: (-each.count, each.name))
