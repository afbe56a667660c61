"""The settings that a home user needs, and the steps that the first page offers."""

from collections.abc import Callable
from datetime import timedelta
from typing import Annotated, Any

from fastapi import APIRouter, Form, Request, Response
from pydantic import BaseModel
from sqlalchemy import Connection, func, select

from steamstore.config import (
    PREFIX,
    Config,
    environment_settings,
    file_settings,
    read_words,
    short_name,
)
from steamstore.errors import InputError
from steamstore.operations import settings
from steamstore.steam.countries import COUNTRIES, country_name
from steamstore.steam.languages import LANGUAGES, language_name
from steamstore.storage.database import Database
from steamstore.storage.schema.operating import runs
from steamstore.text import fold
from steamstore.watching.notifier import Target, targets_of
from steamstore.watching.target_states import record_trial, target_states
from steamstore.web.additions import NavigationEntry
from steamstore.web.context import TheConfig, TheDatabase
from steamstore.web.parameters import Country
from steamstore.web.rendering import PageLinks, go_to, render

router = APIRouter()

NAVIGATION = [NavigationEntry("/settings", "Settings", order=95)]
STYLESHEET = "settings.css"

STEPS_OFFERED_FOR = timedelta(days=1)


class SettingsForm(BaseModel, extra="forbid"):
    """All that a browser may change, but for the targets. A field that is not sent stays as it is."""

    country: str = ""
    other_countries: str = ""
    language: str = ""
    digest: str = ""
    keep_backups: str = ""


@router.get("/settings")
def settings_page(request: Request, config: TheConfig, database: TheDatabase) -> Response:
    return _page(request, config, database)


@router.post("/settings")
def save(
    request: Request, config: TheConfig, database: TheDatabase, form: Annotated[SettingsForm, Form()]
) -> Response:
    def change() -> Response:
        changes = form.model_dump(exclude={"country", "other_countries"})
        if form.country:
            changes["countries"] = ",".join(read_words([form.country, form.other_countries]))
        _save(config, {name: text.strip() for name, text in changes.items() if text.strip()})
        return go_to(f"/settings?saved=1&was={config.country}" if form.country else "/settings?saved=1")

    return _or_refusal(change, request, config, database, typed=form)


@router.post("/settings/targets")
def add_target(
    request: Request, config: TheConfig, database: TheDatabase, url: Annotated[str, Form()] = ""
) -> Response:
    def change() -> Response:
        settings.check_plain_target(url.strip())
        _save(config, {"notify_urls": " ".join(dict.fromkeys([*config.notify_urls, url.strip()]))})
        return go_to("/settings#alerts")

    return _or_refusal(change, request, config, database)


@router.post("/settings/targets/{mark}/remove")
def remove_target(request: Request, config: TheConfig, database: TheDatabase, mark: str) -> Response:
    def change() -> Response:
        urls = list(config.notify_urls)
        del urls[_target(config, mark).number - 1]
        _save(config, {"notify_urls": " ".join(urls)})
        return go_to("/settings#alerts")

    return _or_refusal(change, request, config, database)


@router.post("/settings/targets/{mark}/trial")
def send_trial(request: Request, config: TheConfig, database: TheDatabase, mark: str) -> Response:
    def send() -> Response:
        target = _target(config, mark)
        error = target.send("steamstore can reach you", "Price alerts will arrive here.")
        database.write(record_trial, target, error, config.clock.now())
        return go_to("/settings#alerts")

    return _or_refusal(send, request, config, database)


@router.post("/settings/move-watches")
def move_watches(
    request: Request, config: TheConfig, database: TheDatabase, source: Annotated[Country, Form()]
) -> Response:
    def move() -> Response:
        report = database.write(settings.move_watches, source, config.country)
        return _page(request, config, database, moved=report, offers={})

    return _or_refusal(move, request, config, database)


def first_steps(connection: Connection, config: Config) -> dict[str, bool] | None:
    """Which steps are done. None once all are, or once the installation is no longer new."""
    began = connection.scalar(select(func.min(runs.c.started_at)))
    if config.is_demo or (began and config.clock.now() - began > STEPS_OFFERED_FOR):
        return None
    steps = {
        "country": _typed_countries(config) is not None,
        "wishlist": bool(settings.watch_counts(connection)),
        "alerts": bool(config.notify_urls),
    }
    return None if all(steps.values()) else steps


def _typed_countries(config: Config) -> list[str] | None:
    """As they were typed, so that `all` stays one word. None if they are the default."""
    try:
        given = {} if config.is_demo else file_settings(config.data_dir) | environment_settings()
    except InputError:
        return list(config.countries)
    return read_words(given.get(f"{PREFIX}COUNTRIES", "")) or None


def _save(config: Config, changes: dict[str, str]) -> None:
    if config.is_demo:
        raise InputError("the demo's settings cannot be changed")
    named = {PREFIX + name.upper(): text for name, text in changes.items()}
    if fixed := named.keys() & environment_settings().keys():
        raise InputError(f"{min(fixed)} is set in the environment, and can be changed only there")
    settings.save_settings(config.data_dir, named)


def _mark(target: Target) -> str:
    """Enough to notice that the list has changed, and too little to check a guess at the URL with."""
    return f"{target.number}-{target.fingerprint[:3]}"


def _target(config: Config, mark: str) -> Target:
    for target in targets_of(config):
        if _mark(target) == mark:
            return target
    raise InputError("the targets have changed since that page was shown: choose again")


def _or_refusal(
    act: Callable[[], Response], request: Request, config: Config, database: Database, **values: Any
) -> Response:
    try:
        return act()
    except InputError as error:
        return _page(request, config, database, error=str(error), **values)


def _page(request: Request, config: Config, database: Database, **values: Any) -> Response:
    links, states = PageLinks(request), database.read(target_states, config)
    counts = database.read(settings.watch_counts)
    others = [word for word in _typed_countries(config) or config.countries if word.upper() != config.country]
    form = {"country": config.country, "other_countries": ", ".join(others), "language": config.language}
    form |= {"digest": str(config.digest).lower(), "keep_backups": str(config.keep_backups)}
    if typed := values.get("typed"):
        form |= typed.model_dump(exclude_defaults=True)
    fixed = {*form, "countries", "notify_urls"} if config.is_demo else map(short_name, environment_settings())
    page = {
        "form": form,
        "fixed": set(fixed),
        "first_country": config.country,
        "countries": sorted(COUNTRIES, key=lambda code: fold(country_name(code))),
        "languages": sorted({*LANGUAGES, config.language}, key=language_name),
        "targets": [
            {"mark": _mark(target), "service": url.partition("://")[0] if target.is_understood else ""}
            | {"number": target.number, "tried_at": state.tried_at, "error": state.error}
            for url, target, state in zip(config.notify_urls, targets_of(config), states, strict=False)
        ],
        "offers": {
            country: count
            for country, count in counts.items()
            if country != config.country
            and (country == links.query.get("was") or country not in config.countries)
        },
        "steps": database.read(first_steps, config),
        "file_problem": request.app.state.live_config.problem,
        "error": None,
        "moved": None,
    } | values
    return render(request, "settings.html", 422 if page["error"] else 200, **page)
