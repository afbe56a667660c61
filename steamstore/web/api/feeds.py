"""/api/deals and /api/changes."""

from typing import Annotated

from fastapi import APIRouter, Query

from steamstore.storage.queries import Change, Page, ProductRecord, deals
from steamstore.web.api.replies import Reply
from steamstore.web.api.unknown_parameters import WarningRoute
from steamstore.web.context import TheConfig, TheDatabase
from steamstore.web.parameters import ChangeSearch, SearchOfAnyKind

router = APIRouter(tags=["deals and changes"], route_class=WarningRoute)


@router.get("/deals", response_model=Page[ProductRecord])
def list_deals(config: TheConfig, database: TheDatabase, asked: Annotated[SearchOfAnyKind, Query()]) -> Reply:
    """What is on sale now, in the first configured country unless another is named."""
    return Reply(database.read(asked.find, config, deals, asked.kind))


@router.get("/changes", response_model=Page[Change])
def list_changes(config: TheConfig, database: TheDatabase, asked: Annotated[ChangeSearch, Query()]) -> Reply:
    """New, removed, returned, repriced, released, delayed and renamed products, newest first."""
    return Reply(database.read(asked.find, config))
