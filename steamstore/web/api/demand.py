"""/api/apps/{id}/demand and /api/apps/{id}/reviews."""

from typing import Annotated

from fastapi import APIRouter, Query
from sqlalchemy import Connection

from steamstore.catalogue.demand import AppDemand, demand_of, find_reviews
from steamstore.catalogue.search import MAX_PER_PAGE, ResultPage, product_record
from steamstore.config import Config
from steamstore.items import Kind, ProductKey, Review
from steamstore.web.api.replies import JsonReply, WarningRoute
from steamstore.web.context import ProductId, TheConfig, TheDatabase
from steamstore.web.problems import unknown_product

router = APIRouter(route_class=WarningRoute, tags=["apps"])


@router.get("/apps/{id}/demand", response_model=AppDemand)
def get_app_demand(config: TheConfig, database: TheDatabase, id: ProductId) -> JsonReply:
    """Reviews by month and by day, daily ranks and player counts, oldest first."""
    found = database.read(demand_of, id)
    if found.is_empty:
        database.read(_check_known, config, id)
    return JsonReply(found)


@router.get("/apps/{id}/reviews", response_model=ResultPage[Review])
def get_app_reviews(
    config: TheConfig,
    database: TheDatabase,
    id: ProductId,
    language: Annotated[
        str | None, Query(pattern="^[A-Za-z_]{1,20}$", description="Such as `english` or `schinese`.")
    ] = None,
    positive: Annotated[bool | None, Query(description="Only those that recommend it, or do not.")] = None,
    page: Annotated[int, Query(ge=1)] = 1,
    per_page: Annotated[int, Query(ge=1, le=MAX_PER_PAGE)] = 50,
) -> JsonReply:
    """One page of the stored review texts, newest first. Show them with a "Powered by Steam" link."""
    found = database.read(
        find_reviews, id, language=language, is_positive=positive, page=page, per_page=per_page
    )
    if not found.total:
        database.read(_check_known, config, id)
    return JsonReply(found)


def _check_known(connection: Connection, config: Config, app_id: int) -> None:
    key = ProductKey(Kind.APP, app_id)
    if product_record(connection, config, key) is None:
        raise unknown_product(key)
