"""The STEAMSTORE_ settings, each declared once with its type and default. docs/settings.md describes them."""

import os
from collections.abc import Mapping
from dataclasses import MISSING, Field, dataclass, field, fields
from typing import Annotated, Any

from platformdirs import user_data_path
from pydantic import TypeAdapter, ValidationError

from steamstore import __version__
from steamstore import config_values as types
from steamstore.clock import Clock
from steamstore.config_values import address, number
from steamstore.errors import InputError

PREFIX = "STEAMSTORE_"


@dataclass(frozen=True, kw_only=True)
class Config:
    """The field `rate` is the setting STEAMSTORE_RATE, and so on.

    `load` has pydantic read and check the settings. Values passed as keywords are taken as they are.
    """

    data_dir: types.Folder = field(default_factory=lambda: user_data_path("steamstore"))
    database_url: str = field(default="", repr=False)
    redis_url: Annotated[str, address("redis", "rediss", "unix")] = field(default="", repr=False)
    """Empty for the embedded Redis."""
    ravendb_url: types.WebAddress = field(default="", repr=False)
    ravendb_database: str = "steamstore"
    ravendb_certificate: str = ""
    ravendb_ca: str = ""
    archive: types.Switch = False
    is_demo: types.Switch = field(default=False, metadata={"setting": "DEMO"})

    store_url: types.Origin = "https://store.steampowered.com"
    api_url: types.Origin = "https://api.steampowered.com"
    api_obeys_robots: types.Switch = field(default=True, metadata={"setting": "API_OBEY_ROBOTS"})
    user_agent: types.Header = (
        f"steamstore/{__version__} (catalogue and price history crawler; obeys robots.txt)"
    )
    countries: types.Countries = ("US",)
    language: types.LowerCase = "english"
    allowlist: types.Sections = (
        *("app", "bundle", "sub", "dlc", "search", "tags", "genre", "category", "developer", "publisher"),
        *("franchise", "sale", "specials", "explore", "demos", "recommended", "linux", "macos"),
    )
    job_hosts: types.Hosts = ()
    classes_file: str = ""
    clock: types.StartTime = field(default_factory=Clock, metadata={"setting": "TODAY"})

    rate: Annotated[float, number(0, 100_000)] = 0.6
    egress: str = "default"
    pause_seconds: Annotated[float, number(0.01, 86_400)] = 60.0
    lease_seconds: Annotated[float, number(0.5, 86_400)] = 60.0
    max_attempts: Annotated[int, number(1, 10, int)] = 3
    retry_seconds: Annotated[float, number(0, 3600)] = 2.0
    outage_seconds: Annotated[float, number(0)] = 600.0
    guard_share: Annotated[float, number(0, 1)] = 0.4

    notify_urls: types.Addresses = field(default=(), repr=False)
    digest: types.Switch = False
    token: str = field(default="", repr=False)
    search_cache: types.Switch = True

    backup_dir: types.Folder | None = None
    keep_backups: types.Count = 7
    keep_log_days: types.Count = 14
    keep_archive_days: types.Count = 0

    copies_per_review: types.Range = (20.0, 55.0)

    @property
    def country(self) -> str:
        """The country that pages are read for."""
        return self.countries[0]

    @classmethod
    def load(cls, overrides: Mapping[str, object] | None = None) -> "Config":
        """The defaults, under the environment, under `overrides`. An empty value means the default."""
        values = {**os.environ, **(overrides or {})}
        given = {name: text for name, setting in _SETTINGS.items() if (text := _text(values.get(setting)))}
        try:
            config = _MODEL.validate_python(given)
        except ValidationError as errors:
            raise _first_error(errors) from None
        derived: dict[str, Any] = {}
        if not config.database_url:
            file = str(config.data_dir / "steamstore.db").replace("%", "%25").replace("?", "%3F")
            derived["database_url"] = f"sqlite:///{file}"
        if "api_url" not in given and config.store_url != Config.store_url:
            derived["api_url"] = config.store_url
        return cls(**vars(config) | derived)


def _text(value: object) -> str:
    if isinstance(value, list | tuple):
        return " ".join(map(str, value))
    return "" if value is None else str(value).strip()


def _first_error(errors: ValidationError) -> InputError:
    first = errors.errors()[0]
    setting, error = _SETTINGS[str(first["loc"][0])], first.get("ctx", {}).get("error", first["msg"])
    return InputError(f"{setting} {error}" if isinstance(error, types.Refusal) else f"{setting}: {error}")


def _default_as_typed(declared: Field[Any]) -> object:
    if declared.default is MISSING or declared.default is None:
        return ""
    return ",".join(map(str, declared.default)) if isinstance(declared.default, tuple) else declared.default


_MODEL = TypeAdapter(Config)
_SETTINGS = {each.name: PREFIX + each.metadata.get("setting", each.name.upper()) for each in fields(Config)}
DEFAULTS = {_SETTINGS[each.name]: _default_as_typed(each) for each in fields(Config)}
