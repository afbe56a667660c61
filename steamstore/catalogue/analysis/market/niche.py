"""The products that match the filters, with the few facts that the report needs of every one."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import date
from itertools import starmap
from operator import attrgetter
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, Unicode, case, cast, false, func, null, select, true

from steamstore.catalogue.analysis.releases import is_coming
from steamstore.catalogue.search import Filters
from steamstore.catalogue.search.matching import comparable_prices, matching_conditions, select_where
from steamstore.catalogue.search.sql import ONE, ZERO, Condition
from steamstore.config import Config
from steamstore.items import Kind
from steamstore.steam.consistency import SCORED_REVIEWS
from steamstore.storage.bulk import chunks, is_among_ids
from steamstore.storage.provenance import PARTIAL
from steamstore.storage.schema.history import current_prices
from steamstore.storage.schema.products import PRODUCTS, apps

NO_UPPER_LIMIT = 10**15
_SEPARATOR = "\x1f"


class Member(NamedTuple):
    """A product of the niche. A bundle or sub has only the first three fields."""

    id: int
    is_active: bool
    price: int | None
    """The regular price, if it is on the store and sold in the report's country."""
    is_game: bool = False
    """Or of the type that the filters name. An app of unknown type counts as a game."""
    is_coming: bool = False
    release_date: date | None = None
    release_text: str | None = None
    """Only of one that is coming and has no `release_date`."""
    rating: int | None = None
    reviews: int | None = None
    """The least that it has. None if it is not released, or if nothing has told of its reviews."""
    most_reviews: int | None = None
    """More than `reviews` if a search row showed no count; `NO_UPPER_LIMIT` if it counted one language."""


def load_members(connection: Connection, config: Config, filters: Filters, country: str) -> list[Member]:
    """In order of id. They are apps, unless `filters` name another kind."""
    kind = filters.kind or Kind.APP
    product = PRODUCTS[kind].c
    columns = [product.id, product.is_active, case((product.is_active == true(), current_prices.c.regular))]
    if kind is Kind.APP:
        columns += _app_columns(config.clock.today(), filters.type or "game")
    shown = replace(filters, kind=kind, country=country).for_display()
    conditions = matching_conditions(connection, config, shown).get(kind, [false()])
    query = select_where(kind, conditions, *columns, prices=comparable_prices(connection, country))
    return sorted(starmap(Member, connection.execute(query).all()), key=attrgetter("id"))


def _app_columns(today: date, game_type: str) -> list[ColumnElement[Any]]:
    app, coming = apps.c, is_coming(today)
    no_number = cast(null(), app.review_count.type)
    is_counted = app.review_count.is_not(None)
    # A past date alone proves no release, as it may have been missed.
    has_sign_of_release = (app.is_coming_soon == false()) | is_counted | current_prices.c.regular.is_not(None)
    is_released = (app.is_coming_soon == false()) | (app.release_date.is_not(None) & has_sign_of_release)
    # A search row shows no count below `SCORED_REVIEWS`.
    has_too_few = is_released & app.listed_on.is_not(None)
    most = case((app.review_source == PARTIAL, NO_UPPER_LIMIT), else_=app.review_count)
    return [
        case((app.type != game_type, ZERO), else_=ONE),
        case((coming, ONE), else_=ZERO),
        case((coming | has_sign_of_release, app.release_date)),
        case((coming & app.release_date.is_(None), app.release_text)),
        case((coming, no_number), else_=app.review_percent),
        case((coming, no_number), (is_counted, app.review_count), (has_too_few, ZERO)),
        case((coming, no_number), (is_counted, most), (has_too_few, SCORED_REVIEWS - 1)),
    ]


def most_reviewed(games: Iterable[Member]) -> list[Member]:
    """Those that have reviews, the most first."""
    return sorted((each for each in games if each.reviews), key=attrgetter("reviews"), reverse=True)


def even_sample(games: Sequence[Member], most: int) -> list[Member]:
    """All of them, or else that many, evenly spread over the ids."""
    size = min(len(games), most)
    return [games[place * len(games) // size] for place in range(size)]


def list_entries(
    connection: Connection, games: Iterable[Member], column: ColumnElement[str], *conditions: Condition
) -> Iterator[tuple[list[str], list[str]]]:
    """The rows of a list table for these games, in batches: their app ids as text, and their values.

    A batch comes as two texts, which is several times faster than a million rows.
    """
    app_id = column.table.c.app_id
    query = select(_joined(app_id), _joined(column)).where(is_among_ids(app_id), *conditions)
    for chunk in chunks([each.id for each in games]):
        owners, values = connection.execute(query, {"ids": chunk}).one()
        if owners:
            yield owners.split(_SEPARATOR), values.split(_SEPARATOR)


def _joined(column: ColumnElement[Any]) -> ColumnElement[str]:
    # The cast lifts SQL Server's limit of 8,000 bytes.
    return func.aggregate_strings(cast(column, Unicode()), _SEPARATOR)
