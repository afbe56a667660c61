"""Recent changes."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from steamstore.catalogue.search import ChangeType
from steamstore.items import Kind
from steamstore.web.additions import NavigationEntry
from steamstore.web.context import TheConfig, TheDatabase
from steamstore.web.parameters import ChangeSearch, country_choices
from steamstore.web.rendering import render

router = APIRouter()

NAVIGATION = [NavigationEntry("/changes", "Changes", order=30)]
CHANGE_TYPES = {"": "All"} | {each.value: each.capitalize() for each in ChangeType}


@router.get("/changes")
def changes(
    request: Request, config: TheConfig, database: TheDatabase, asked: Annotated[ChangeSearch, Query()]
) -> Response:
    countries, asked.country = database.read(country_choices, config, asked.country)
    asked.kind = asked.kind or Kind.APP
    found = database.read(asked.find, config)
    return render(
        request, "changes.html", asked=asked, found=found, countries=countries, change_types=CHANGE_TYPES
    )
