"""/api/deals and /api/changes."""

from typing import Annotated

from fastapi import APIRouter, Query

from steamstore.catalogue.search import Change, ProductRecord, ResultPage, deals
from steamstore.web.api.replies import JsonReply, WarningRoute
from steamstore.web.context import TheConfig, TheDatabase
from steamstore.web.parameters import ChangeSearch, SearchOfAnyKind

router = APIRouter(tags=["deals and changes"], route_class=WarningRoute)


@router.get("/deals", response_model=ResultPage[ProductRecord])
def list_deals(
    config: TheConfig, database: TheDatabase, asked: Annotated[SearchOfAnyKind, Query()]
) -> JsonReply:
    """What is on sale now, in the first configured country unless another is named."""
    return JsonReply(database.read(asked.find, config, deals, asked.kind))


@router.get("/changes", response_model=ResultPage[Change])
def list_changes(
    config: TheConfig, database: TheDatabase, asked: Annotated[ChangeSearch, Query()]
) -> JsonReply:
    """New, removed, returned, repriced, released, delayed and renamed products, newest first."""
    return JsonReply(database.read(asked.find, config))
