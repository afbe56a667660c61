"""/api/similar, /api/apps/{id}/similar, /api/apps/{id}/estimate, /api/compare and /api/market."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field

from steamstore.catalogue.analysis.compare import MAX_COMPARED, SideBySide, compare_products
from steamstore.catalogue.analysis.copies import ProductEstimate, estimate
from steamstore.catalogue.analysis.lookup import UnknownProductError
from steamstore.catalogue.analysis.market import Market, describe_market
from steamstore.catalogue.analysis.similar import (
    DEFAULT_LIMIT,
    MAX_LIKED_TAGS,
    MAX_LIMIT,
    SimilarGames,
    SimilarSort,
    games_like,
    in_order,
    similar_games,
)
from steamstore.catalogue.currencies import CURRENCY_HELP, convert
from steamstore.catalogue.search import default_country
from steamstore.errors import InputError
from steamstore.items import Kind, ProductKey
from steamstore.steam.addresses import read_reference
from steamstore.web.api.replies import JsonReply, WarningRoute
from steamstore.web.context import ProductId, TheConfig, TheDatabase
from steamstore.web.parameters import AnyCase, AnyKind, Country, FilterFields
from steamstore.web.problems import unknown_product

router = APIRouter(route_class=WarningRoute, tags=["analysis"])


class SimilarSearch(FilterFields):
    limit: int = Field(DEFAULT_LIMIT, ge=1, le=MAX_LIMIT, description="Games to list.")
    sort: Annotated[SimilarSort, AnyCase] = Field(
        SimilarSort.MATCH, description="The order of the games that are listed."
    )
    reverse: bool = Field(False, description="Turns the order round.")
    currency: str | None = Field(None, description=CURRENCY_HELP)


class LikeSearch(SimilarSearch):
    like: list[str] = Field(
        [],
        description=f"A tag that the game would have. Repeat it for up to {MAX_LIKED_TAGS}, the most "
        "important first.",
        examples=[["Puzzle"]],
    )


class MarketSearch(FilterFields):
    kind: AnyKind | None = Field(None, description="Apps unless another is named, which has only prices.")


class Choice(BaseModel):
    product: list[str] = Field(
        [],
        description=f"An id such as 620 or sub/7, or a store address. Repeat it, or separate up to "
        f"{MAX_COMPARED} by commas.",
    )
    country: Country | None = Field(None, description="Whose discounts to compare.")
    currency: str | None = Field(None, description=CURRENCY_HELP)

    def keys(self) -> list[ProductKey]:
        return [read_reference(each) for typed in self.product for each in typed.split(",") if each.strip()]


class Comparison(Choice):
    skip_unknown: bool = Field(
        False, description="Lists a product that is not stored under `unknown`, where it would give 404."
    )


@contextmanager
def unknown_as_not_found() -> Iterator[None]:
    try:
        yield
    except UnknownProductError as error:
        raise unknown_product(error.key) from None


@router.get("/apps/{id}/similar", response_model=SimilarGames)
def get_similar_games(
    config: TheConfig, database: TheDatabase, id: ProductId, asked: Annotated[SimilarSearch, Query()]
) -> JsonReply:
    """The matching games nearest to one, by tags and by Steam's suggestions, each with the reason."""
    asked.country = asked.country or database.read(default_country, config)
    key, filters = ProductKey(Kind.APP, id), asked.filters(config, Kind.APP)
    with unknown_as_not_found():
        found = database.read(similar_games, config, key, filters, asked.limit)
    database.read(convert, config, [each.product for each in found.items], asked.currency)
    return JsonReply(in_order(found, asked.sort, reverse=asked.reverse))


@router.get("/similar", response_model=SimilarGames)
def get_games_like(
    config: TheConfig, database: TheDatabase, asked: Annotated[LikeSearch, Query()]
) -> JsonReply:
    """The matching games nearest to one that does not exist yet, and is described by its tags."""
    if not asked.like:
        raise InputError("name the game's tags, the most important first, as in ?like=Puzzle&like=Co-op")
    asked.country = asked.country or database.read(default_country, config)
    found = database.read(games_like, config, asked.like, asked.filters(config, Kind.APP), asked.limit)
    database.read(convert, config, [each.product for each in found.items], asked.currency)
    return JsonReply(in_order(found, asked.sort, reverse=asked.reverse))


@router.get("/apps/{id}/estimate", response_model=ProductEstimate)
def get_estimate(config: TheConfig, database: TheDatabase, id: ProductId) -> JsonReply:
    """A range of copies sold, estimated from the number of reviews. We have not validated it."""
    with unknown_as_not_found():
        return JsonReply(database.read(estimate, config, ProductKey(Kind.APP, id)))


@router.get("/compare", response_model=SideBySide)
def get_comparison(
    config: TheConfig, database: TheDatabase, asked: Annotated[Comparison, Query()]
) -> JsonReply:
    """Products side by side: prices by country, discounts, reviews a month, languages and platforms."""
    if not (keys := asked.keys()):
        raise InputError("name the products to compare, as in ?product=620&product=400")
    with unknown_as_not_found():
        found = database.read(
            compare_products, config, keys, asked.country, asked.currency, skip_unknown=asked.skip_unknown
        )
    return JsonReply(found)


@router.get("/market", response_model=Market)
def get_market(
    config: TheConfig, database: TheDatabase, asked: Annotated[MarketSearch, Query()]
) -> JsonReply:
    """The report on the matching apps: what they earn, their rivals, tags, languages, prices and sales."""
    asked.country = asked.country or database.read(default_country, config)
    return JsonReply(database.read(describe_market, config, asked.filters(config, asked.kind)))
