"""The watch list, and the forms that change it."""

from typing import Annotated, Any
from urllib.parse import parse_qsl, urlencode

from fastapi import APIRouter, Form, Query, Request, Response, UploadFile
from pydantic import BaseModel

from steamstore.catalogue.analysis.verdicts import VerdictType, verdict_on
from steamstore.config import Config
from steamstore.errors import InputError
from steamstore.items import ProductKey
from steamstore.steam.addresses import product_key
from steamstore.steam.countries import country_code
from steamstore.storage.database import Database
from steamstore.watching.rules import read_rule
from steamstore.watching.target_states import target_problems
from steamstore.watching.watch_files import MAX_BYTES, import_entries, list_name, read_watch_file
from steamstore.watching.watches import WatchSort, count_in_words, country_warning, list_watches, remove_watch
from steamstore.watching.wishlists import USERDATA_URL, steam_id_in, wishlist_url
from steamstore.web.additions import NavigationEntry, Panel
from steamstore.web.api.watches import NewWatch, WatchChoice
from steamstore.web.context import ProductId, TheConfig, TheDatabase
from steamstore.web.parameters import AnyKind, Country, country_choices
from steamstore.web.rendering import PageLinks, go_to, render

router = APIRouter()

NAVIGATION = [NavigationEntry("/watches", "Watch list", order=60)]
STYLESHEET = "watching.css"
PANELS = [
    Panel(
        "price",
        "product/verdict.html",
        lambda connection, _, details: verdict_on(connection, details.product, details.country),
    )
]

# These parameters each name one watch as app/10/US: the one to edit, or the one just saved or removed.
_MARKS = ("edit", "saved", "removed")


class WatchForm(NewWatch):
    product: str = ""
    target: str = "/watches"
    """The page to come back to."""
    replaces_rule: bool = True
    """False in the form that adds a product, where blank fields must not erase a rule that it has."""


class ImportForm(BaseModel):
    pasted: str = ""
    file: UploadFile | str | None = None
    country: str = ""
    ceiling: str = ""
    percent_off: str = ""
    name: str = ""
    sync: bool = False


@router.get("/watches")
def watch_list(
    request: Request, config: TheConfig, database: TheDatabase, asked: Annotated[WatchChoice, Query()]
) -> Response:
    return _page(request, config, database, asked)


@router.post("/watches")
def add(
    request: Request, config: TheConfig, database: TheDatabase, form: Annotated[WatchForm, Form()]
) -> Response:
    try:
        keeps_rule = not (form.replaces_rule or form.below or form.discount)
        watch = (keeps_rule and database.read(form.find, config)) or database.write(form.save, config)
    except InputError as error:
        return _page(request, config, database, WatchChoice(), form=form, error=str(error))
    return _go_back(form.target, saved=f"{watch.product.key}/{watch.country}")


@router.post("/watches/{kind}/{id}/remove")
def remove(
    database: TheDatabase,
    kind: AnyKind,
    id: ProductId,
    country: Annotated[Country, Form()],
    target: Annotated[str, Form()] = "/watches",
) -> Response:
    key = ProductKey(kind, id)
    database.write(remove_watch, key, country)
    return _go_back(target, removed=f"{key}/{country}")


@router.post("/watches/import", max_body_size=MAX_BYTES + 2**20)
def import_list(
    request: Request, config: TheConfig, database: TheDatabase, form: Annotated[ImportForm, Form()]
) -> Response:
    outcome: dict[str, Any]
    try:
        outcome = _import(config, database, form)
    except InputError as error:
        outcome = {"error": str(error)}
    kept = ImportForm() if outcome.get("imported") and not outcome["problems"] else form
    return _page(request, config, database, WatchChoice(), import_form=kept, **outcome)


def _import(config: Config, database: Database, form: ImportForm) -> dict[str, Any]:
    """Import the list, and return the template's values for the result."""
    uploaded = b"" if isinstance(form.file, str | None) else form.file.file.read(MAX_BYTES + 1)
    if bool(uploaded) == bool(form.pasted.strip()):
        raise InputError("either paste a list or choose a file")
    if steam_id := steam_id_in(form.pasted):
        return {"wishlist_url": wishlist_url(config, steam_id)}
    country = country_code(form.country or config.country)
    has_rule = form.ceiling.strip() or form.percent_off.strip()
    rule = read_rule(country, below=form.ceiling, discount=form.percent_off) if has_rule else None
    found = read_watch_file(uploaded or form.pasted.encode("utf-8-sig", "replace"), country)
    if not found.entries:
        return {"error": "The list names no product.", "problems": found.problems}
    file_name = "" if not uploaded or isinstance(form.file, str | None) else form.file.filename or ""
    name = form.name.strip() or list_name(file_name)
    imported = database.write(import_entries, config, found, country, rule, name, form.sync)
    warning = country_warning(config, imported.countries)
    return {"imported": imported, "problems": found.problems, "warning": warning}


def _go_back(target: str, **mark: str) -> Response:
    """The watch list confirms what was done. A product's page shows its watch anyway."""
    path, _, query = target.partition("?")
    if path != "/watches":
        return go_to(target)
    kept = [pair for pair in parse_qsl(query) if pair[0] not in _MARKS]
    return go_to(f"{path}?{urlencode([*kept, *mark.items()], safe='/')}")


def _page(
    request: Request, config: Config, database: Database, asked: WatchChoice, **values: Any
) -> Response:
    links = PageLinks(request)
    # A refused form is shown on the watch list, whose links must not lead to the form's own address.
    links.path = "/watches"
    known, _ = database.read(country_choices, config, links.country)
    # A country that was just chosen has no prices yet, and new watches belong there all the same.
    country = links.country or config.country
    watches = database.read(list_watches, config)
    by_mark = {f"{each.product.key}/{each.country}": each for each in watches}
    saved, removed = by_mark.get(links.query.get("saved", "")), links.query.get("removed", "")
    defaults = {
        "links": links,
        "found": asked.cut(asked.choose(watches)),
        "asked": asked,
        "count": watches and count_in_words(watches),
        "verdicts": VerdictType,
        "orders": WatchSort,
        "form": WatchForm(country=country, replaces_rule=False),
        "import_form": ImportForm(country=country),
        "edited": by_mark.get(links.query.get("edit", "")),
        "saved": saved,
        "removed": None if removed in by_mark else product_key(f"/{removed}"),
        "warning": saved and saved.warning,
        "problems": [],
        **dict.fromkeys(("error", "imported", "wishlist_url")),
        "userdata_url": USERDATA_URL,
        "countries": list(dict.fromkeys([*known, *config.countries])),
        "target_problems": database.read(target_problems, config),
        "can_notify": bool(config.notify_urls),
    }
    page = defaults | values
    if "form" in values:
        # A refused change of rule is shown again in the form for changing it.
        form = values["form"]
        page["edited"] = form.replaces_rule and by_mark.get(f"{form.product}/{form.country}")
    return render(request, "watch_list.html", 422 if page["error"] else 200, **page)
