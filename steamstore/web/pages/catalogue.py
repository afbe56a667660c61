"""The catalogue and the deals: one form and one table."""

from typing import Annotated, Literal

from fastapi import APIRouter, Query, Request, Response

from steamstore.config import Config
from steamstore.errors import InputError
from steamstore.items import Kind
from steamstore.storage import queries
from steamstore.storage.database import Database
from steamstore.web.additions import NavigationEntry
from steamstore.web.api.replies import Reply
from steamstore.web.context import TheConfig, TheDatabase
from steamstore.web.pages.countries import country_choices
from steamstore.web.parameters import SearchOfAnyKind
from steamstore.web.rendering import render

router = APIRouter()

NAVIGATION = [
    NavigationEntry("/", "Catalogue", order=10),
    NavigationEntry("/deals", "Deals", order=20),
    NavigationEntry("/watches", "Watch list", order=60),
]

MAX_SUGGESTIONS = 1000
_NOT_FILTERS = {"country", "sort", "reverse", "page", "per_page"}

Asked = Annotated[SearchOfAnyKind, Query()]


@router.get("/")
def catalogue(request: Request, config: TheConfig, database: TheDatabase, asked: Asked) -> Response:
    return _listing(request, config, database, asked, only_deals=False)


@router.get("/deals")
def deals(request: Request, config: TheConfig, database: TheDatabase, asked: Asked) -> Response:
    # One kind at a time: most subs are a single app, and would list its deal twice.
    asked.kind = asked.kind or Kind.APP
    return _listing(request, config, database, asked, only_deals=True)


@router.get("/suggestions/{field}")
def suggestions(database: TheDatabase, field: Literal["tag", "genre"]) -> Response:
    """Counting names reads every app's, so the form asks only once its field is in use."""
    known = database.read(queries.known_tags if field == "tag" else queries.known_genres)
    return Reply(
        [each.name for each in known[:MAX_SUGGESTIONS]], headers={"Cache-Control": "private, max-age=300"}
    )


def _listing(
    request: Request, config: Config, database: Database, asked: SearchOfAnyKind, *, only_deals: bool
) -> Response:
    countries, asked.country = database.read(country_choices, config, asked.country)
    found, error = None, None
    try:
        found = database.read(asked.find, config, queries.deals if only_deals else queries.search, asked.kind)
    except InputError as refusal:
        error = str(refusal)
    given = set(asked.model_dump(exclude=_NOT_FILTERS, exclude_defaults=True))
    return render(
        request,
        "catalogue.html",
        422 if error else 200,
        only_deals=only_deals,
        asked=asked,
        filters_in_use=given - {"kind"} if only_deals else given,
        sort=asked.sort or (queries.Sort.DISCOUNT if only_deals else queries.Sort.RELEVANCE),
        found=found,
        error=error,
        countries=countries,
        is_empty=not (found and found.total) and database.read(queries.is_empty),
        sorts=queries.Sort,
        types=queries.TYPES,
        platforms=queries.PLATFORMS,
    )
