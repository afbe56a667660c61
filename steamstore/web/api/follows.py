"""/api/follows."""

from typing import Annotated

from fastapi import APIRouter, HTTPException, Query
from pydantic import BaseModel, ConfigDict, Field
from sqlalchemy import Connection

from steamstore.catalogue.search import ResultPage, default_country, read_filters
from steamstore.config import Config
from steamstore.watching import follows
from steamstore.watching.follows import FollowRecord
from steamstore.web.api.replies import JsonReply, WarningRoute
from steamstore.web.context import TheConfig, TheDatabase
from steamstore.web.parameters import Paging

router = APIRouter(prefix="/follows", tags=["follows"], route_class=WarningRoute)

FilterValue = bool | int | float | str


class NewFollow(BaseModel):
    model_config = ConfigDict(extra="forbid")

    name: str = Field(description="What notifications call this search.", examples=["Co-op bargains"])
    filters: dict[str, FilterValue | list[FilterValue] | None] = Field(
        description="The query parameters of a search. A price is as on a price tag, such as 9.99.",
        examples=[{"tag": ["Co-op"], "min_rating": 90, "at_lowest": True}],
    )

    def save(self, connection: Connection, config: Config) -> FollowRecord:
        filters = read_filters(self.filters, default_country(connection, config) or config.country)
        return follows.add_follow(connection, config, self.name, filters)


@router.get("", response_model=ResultPage[FollowRecord])
def list_follows(config: TheConfig, database: TheDatabase, paging: Annotated[Paging, Query()]) -> JsonReply:
    """The followed searches, in order of name."""
    return JsonReply(paging.cut(database.read(follows.list_follows, config)))


@router.post("", response_model=FollowRecord, status_code=201)
def add_follow(config: TheConfig, database: TheDatabase, wanted: NewFollow) -> JsonReply:
    """Follow a search, to be notified of the products that come to match it."""
    return JsonReply(database.write(wanted.save, config), 201)


@router.delete("/{name:path}", status_code=204)
def remove_follow(database: TheDatabase, name: str) -> None:
    """Stop following a search."""
    if not database.write(follows.remove_follow, name):
        raise HTTPException(404, f"No search is followed as {name[:100]!r}.")
