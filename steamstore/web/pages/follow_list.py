"""The followed searches, and the form behind "Follow this search"."""

from typing import Annotated
from urllib.parse import parse_qs, urlencode

from fastapi import APIRouter, Form, Query, Request, Response

from steamstore.catalogue import search as queries
from steamstore.catalogue.search import FILTERS, Filters
from steamstore.config import Config
from steamstore.errors import InputError
from steamstore.storage.database import Database
from steamstore.watching import follows
from steamstore.watching.target_states import target_problems, undelivered_follows
from steamstore.web.additions import NavigationEntry
from steamstore.web.api.follows import NewFollow
from steamstore.web.context import TheConfig, TheDatabase
from steamstore.web.parameters import SearchOfAnyKind
from steamstore.web.rendering import go_to, render

router = APIRouter()

NAVIGATION = [NavigationEntry("/follows", "Follows", order=65)]

Text = Annotated[str, Form()]


@router.get("/follows")
def follow_list(
    request: Request, config: TheConfig, database: TheDatabase, asked: Annotated[SearchOfAnyKind, Query()]
) -> Response:
    """With filters in its address, it offers to follow them."""
    filters = database.read(queries.with_default_country, config, Filters(country=asked.country))
    filters = asked.model_copy(update={"country": filters.country}).filters(config, asked.kind)
    has_filters = any(declared.name != "country" for declared, _ in filters.given())
    return _page(
        request, config, database, urlencode(queries.write_filters(filters)) if has_filters else None
    )


@router.post("/follows")
def add(
    request: Request, config: TheConfig, database: TheDatabase, name: Text = "", query: Text = ""
) -> Response:
    try:
        wanted = NewFollow.model_validate({"name": name, "filters": parse_qs(query)})
        added = database.write(wanted.save, config)
    except InputError as error:
        return _page(request, config, database, query, name=name, error=str(error))
    return go_to(f"/follows?{urlencode({'saved': added.name})}")


@router.post("/follows/remove")
def remove(database: TheDatabase, name: Text = "") -> Response:
    database.write(follows.remove_follow, name)
    return go_to("/follows?removed=1")


def _page(
    request: Request, config: Config, database: Database, offered: str | None, name: str = "", error: str = ""
) -> Response:
    found = database.read(follows.list_follows, config)
    return render(
        request,
        "follow_list.html",
        422 if error else 200,
        found=found,
        saved=next((each for each in found if each.name == request.query_params.get("saved")), None),
        offered=offered,
        name=name,
        error=error,
        in_words=_in_words,
        can_notify=bool(config.notify_urls),
        target_problems=database.read(target_problems, config),
        undelivered=database.read(undelivered_follows, config),
        is_digest=config.digest,
    )


def _in_words(query: str) -> list[str]:
    """Each filter under the label that it has in the form."""
    parameters = parse_qs(query)
    words = []
    for declared in FILTERS:
        values = ", ".join(parameters.get(declared.parameter, ()))
        if declared.value.widget == "switch":
            values = {"true": "yes", "false": "no"}.get(values, values)
        label = f"Price {declared.label.lower()}" if declared.value.widget == "price" else declared.label
        if values:
            words.append(label if declared.value.widget == "flag" else f"{label}: {values}")
    return words
