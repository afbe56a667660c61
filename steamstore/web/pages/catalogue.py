"""The catalogue and the deals: one form and one table."""

import os
from functools import partial
from typing import Annotated

from fastapi import APIRouter, HTTPException, Query, Request, Response

from steamstore.catalogue import search as queries
from steamstore.config import Config
from steamstore.errors import InputError
from steamstore.items import Kind
from steamstore.storage.database import Database
from steamstore.web.additions import NavigationEntry
from steamstore.web.api.replies import JsonReply
from steamstore.web.api.status import crawl_status
from steamstore.web.context import TheConfig, TheDatabase
from steamstore.web.pages.crawl import crawl_state
from steamstore.web.pages.settings import first_steps
from steamstore.web.parameters import SearchOfAnyKind, country_choices
from steamstore.web.rendering import render

router = APIRouter()

NAVIGATION = [NavigationEntry("/", "Catalogue", order=10), NavigationEntry("/deals", "Deals", order=20)]
MAX_SUGGESTIONS = 1000

Asked = Annotated[SearchOfAnyKind, Query()]


@router.get("/")
def catalogue(request: Request, config: TheConfig, database: TheDatabase, asked: Asked) -> Response:
    return _results(request, config, database, asked, only_deals=False)


@router.get("/deals")
def deals(request: Request, config: TheConfig, database: TheDatabase, asked: Asked) -> Response:
    # One kind at a time: most subs are a single app, and would list its deal twice.
    asked.kind = asked.kind or Kind.APP
    return _results(request, config, database, asked, only_deals=True)


@router.get("/suggestions/{field}")
def suggestions(database: TheDatabase, field: str) -> Response:
    """A slow query over all apps, so the form requests it only when the field is used."""
    if field not in queries.SUGGESTED:
        raise HTTPException(404)
    names = database.read(queries.suggested_names, field)
    return JsonReply(names[:MAX_SUGGESTIONS], headers={"Cache-Control": "private, max-age=300"})


def _results(
    request: Request, config: Config, database: Database, asked: SearchOfAnyKind, *, only_deals: bool
) -> Response:
    countries, asked.country = database.read(country_choices, config, asked.country)
    query = partial(queries.deals if only_deals else queries.search, lists=("tags", "app_ids"))
    found, error = None, None
    unknown: list[str] = []
    try:
        found = database.read(asked.find, config, query, asked.kind, for_display=True)
        unknown = database.read(queries.unknown_names, asked.filters(config, asked.kind))
    except InputError as refusal:
        error = str(refusal)
    is_empty = not (found and found.total) and database.read(queries.is_empty)
    first_crawl = crawl_state(request, crawl_status(config, database)) if is_empty else {"status": None}
    # Under `up` the first products arrive within seconds, so the steps outlast the empty page.
    is_first_page = request.app.state.supervisor and not (only_deals or request.query_params)
    return render(
        request,
        "catalogue.html",
        422 if error else 200,
        only_deals=only_deals,
        has_kind_switch=only_deals,
        asked=asked,
        sort=asked.sort or (queries.Sort.DISCOUNT if only_deals else queries.Sort.RELEVANCE),
        found=found,
        error=error,
        unknown=unknown,
        countries=countries,
        steps=database.read(first_steps, config) if is_empty or is_first_page else None,
        is_data_dir_set=bool(os.environ.get("STEAMSTORE_DATA_DIR")),
        **first_crawl,
    )
