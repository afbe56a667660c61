"""/api/apps/{id}/demand and /api/apps/{id}/reviews."""

from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field
from sqlalchemy import Connection

from steamstore.catalogue.demand import AppDemand, demand_of
from steamstore.catalogue.review_texts import MAX_SEARCH_LENGTH, ReviewSort, find_reviews
from steamstore.catalogue.search import MAX_PER_PAGE, ResultPage, product_record
from steamstore.config import Config
from steamstore.items import Kind, ProductKey, Review
from steamstore.web.api.replies import JsonReply, WarningRoute
from steamstore.web.context import ProductId, TheConfig, TheDatabase
from steamstore.web.parameters import AnyCase
from steamstore.web.problems import unknown_product

router = APIRouter(route_class=WarningRoute, tags=["apps"])


class ReviewSearch(BaseModel):
    q: str = Field(
        "",
        description='Words, and "phrases in quotes", that must all be in the text, whatever their case. '
        f"At most {MAX_SEARCH_LENGTH} characters.",
    )
    language: str | None = Field(
        None, pattern="^[A-Za-z_]{1,20}$", description="Such as `english` or `schinese`."
    )
    positive: bool | None = Field(None, description="Only those that recommend it, or do not.")
    sort: Annotated[ReviewSort, AnyCase] = Field(
        ReviewSort.NEWEST, description="`helpful` goes by the readers who found a review helpful."
    )
    page: int = Field(1, ge=1)
    per_page: int = Field(50, ge=1, le=MAX_PER_PAGE)

    def find(self, connection: Connection, app_id: int) -> ResultPage[Review]:
        options = self.model_dump(include={"language", "sort", "page", "per_page"})
        return find_reviews(connection, app_id, text=self.q, is_positive=self.positive, **options)


@router.get("/apps/{id}/demand", response_model=AppDemand)
def get_app_demand(config: TheConfig, database: TheDatabase, id: ProductId) -> JsonReply:
    """Reviews by month and by day, daily ranks and player counts, oldest first."""
    found = database.read(demand_of, id)
    if found.is_empty:
        database.read(_check_known, config, id)
    return JsonReply(found)


@router.get("/apps/{id}/reviews", response_model=ResultPage[Review])
def get_app_reviews(
    config: TheConfig, database: TheDatabase, id: ProductId, asked: Annotated[ReviewSearch, Query()]
) -> JsonReply:
    """One page of the stored review texts that match. Show them with a "Powered by Steam" link."""
    found = database.read(asked.find, id)
    if not found.total:
        database.read(_check_known, config, id)
    return JsonReply(found)


def _check_known(connection: Connection, config: Config, app_id: int) -> None:
    key = ProductKey(Kind.APP, app_id)
    if product_record(connection, config, key) is None:
        raise unknown_product(key)
