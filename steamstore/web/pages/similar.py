"""The games similar to one, or to a list of tags, and the ticks that choose some of them to compare."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from sqlalchemy import Connection

from steamstore.catalogue.analysis.compare import MAX_COMPARED
from steamstore.catalogue.analysis.copies import estimate_label
from steamstore.catalogue.analysis.lookup import UnknownTagError, stored_product
from steamstore.catalogue.analysis.similar import (
    MAX_LIKED_TAGS,
    SimilarGames,
    SimilarSort,
    distinct_tags,
    games_like,
    in_order,
    similar_games,
)
from steamstore.catalogue.currencies import convert, shown_currency
from steamstore.catalogue.loading import load_summaries
from steamstore.catalogue.search import ProductRecord, ProductSummary, known_tags
from steamstore.config import Config
from steamstore.errors import InputError
from steamstore.items import Kind, ProductKey
from steamstore.steam.addresses import read_ids
from steamstore.storage.database import Database
from steamstore.web.api.analysis import LikeSearch, SimilarSearch, unknown_as_not_found
from steamstore.web.context import ProductId, TheConfig, TheDatabase
from steamstore.web.parameters import country_choices
from steamstore.web.rendering import PageLinks, render

router = APIRouter()

TICKED_AT_FIRST = 3
TAGS_TO_START_WITH = 30


@dataclass(frozen=True)
class Ticks:
    ids: list[int]
    most: int
    unlisted: list[ProductSummary]
    """Ticked games that the filters or the limit now leave out."""


class FilterLinks(PageLinks):
    """For the filter form, whose "Clear" must keep the tags and the ticks."""

    def to(self, path: str, **parameters: object) -> str:
        return super().to(path, like=self.query.getlist("like"), tick=self.query.get("tick"), **parameters)


@router.get("/similar/{id}")
def similar_to_app(
    request: Request,
    config: TheConfig,
    database: TheDatabase,
    id: ProductId,
    asked: Annotated[SimilarSearch, Query()],
) -> Response:
    with unknown_as_not_found():
        product = database.read(stored_product, config, ProductKey(Kind.APP, id))
    return _page(request, config, database, asked, product, [])


@router.get("/similar")
def similar_to_tags(
    request: Request, config: TheConfig, database: TheDatabase, asked: Annotated[LikeSearch, Query()]
) -> Response:
    if tags := distinct_tags(asked.like):
        return _page(request, config, database, asked, None, tags)
    common = database.read(known_tags)[:TAGS_TO_START_WITH]
    return render(request, "analysis/no_tags.html", common=common, most_tags=MAX_LIKED_TAGS)


def _page(
    request: Request,
    config: Config,
    database: Database,
    asked: SimilarSearch,
    product: ProductRecord | None,
    tags: list[str],
) -> Response:
    countries, asked.country = database.read(country_choices, config, asked.country)
    found, ticks, error = None, None, None
    try:
        filters = asked.filters(config, Kind.APP)
        if product:
            nearest = database.read(similar_games, config, product.key, filters, asked.limit)
        else:
            nearest = database.read(games_like, config, tags, filters, asked.limit)
        currency = database.read(shown_currency, config, asked.currency)
        database.read(convert, config, [each.product for each in nearest.items], currency)
        ticks = database.read(_ticks, config, nearest, request.query_params.get("tick"))
        found = in_order(nearest, asked.sort, reverse=asked.reverse)
    except InputError as refusal:
        error = refusal
    return render(
        request,
        "analysis/similar.html",
        422 if error else 200,
        asked=asked,
        countries=countries,
        product=product,
        tags=tags,
        found=found,
        ticks=ticks,
        error=error and str(error),
        unknown_tag=error if isinstance(error, UnknownTagError) else None,
        sorts=SimilarSort,
        filter_links=FilterLinks(request, keeps_currency=not error),
        most_tags=MAX_LIKED_TAGS,
        most_compared=MAX_COMPARED,
        estimate_label=estimate_label(config),
    )


def _ticks(connection: Connection, config: Config, nearest: SimilarGames, typed: str | None) -> Ticks:
    """`typed` lists ids, or is a word for none. Until the reader changes a tick, the nearest few have one."""
    listed = [game.id for game in nearest.items]
    # The game that the others are similar to has a place in the comparison too.
    most = MAX_COMPARED - (nearest.id is not None)
    wanted = listed[:TICKED_AT_FIRST] if typed is None else read_ids(typed)
    ids = [each for each in dict.fromkeys(wanted) if each != nearest.id][:most]
    keys = [ProductKey(Kind.APP, each) for each in ids if each not in listed]
    unlisted = list(load_summaries(connection, config, keys, None).values())
    return Ticks([each for each in ids if each in listed] + [each.id for each in unlisted], most, unlisted)
