"""The watch list, and the forms that change it."""

from typing import Annotated

from fastapi import APIRouter, Form, Query, Request, Response

from steamstore.config import Config
from steamstore.errors import InputError
from steamstore.items import ProductKey
from steamstore.storage.database import Database
from steamstore.storage.watches import list_watches, remove_watch
from steamstore.web.api.watches import NewWatch
from steamstore.web.context import ProductId, TheConfig, TheDatabase
from steamstore.web.pages.countries import country_choices
from steamstore.web.parameters import AnyKind, Country, Paging
from steamstore.web.rendering import Links, go_to, render

router = APIRouter()


class WatchForm(NewWatch):
    product: str = ""
    target: str = "/watches"
    """The page to come back to."""


@router.get("/watches")
def watch_list(
    request: Request, config: TheConfig, database: TheDatabase, paging: Annotated[Paging, Query()]
) -> Response:
    return _page(request, config, database, paging, WatchForm(country=Links(request).country))


@router.post("/watches")
def add(
    request: Request, config: TheConfig, database: TheDatabase, form: Annotated[WatchForm, Form()]
) -> Response:
    try:
        database.write(form.save, config)
    except InputError as error:
        return _page(request, config, database, Paging(), form, str(error))
    return go_to(form.target)


@router.post("/watches/{kind}/{id}/remove")
def remove(
    database: TheDatabase,
    kind: AnyKind,
    id: ProductId,
    country: Annotated[Country, Form()],
    target: Annotated[str, Form()] = "/watches",
) -> Response:
    database.write(remove_watch, ProductKey(kind, id), country)
    return go_to(target)


def _page(
    request: Request,
    config: Config,
    database: Database,
    paging: Paging,
    form: WatchForm,
    error: str | None = None,
) -> Response:
    known, _ = database.read(country_choices, config, Links(request).country)
    return render(
        request,
        "watch_list.html",
        422 if error else 200,
        found=paging.cut(database.read(list_watches, config)),
        form=form,
        error=error,
        countries=list(dict.fromkeys([*known, *config.countries])),
        can_notify=bool(config.notify_urls),
    )
