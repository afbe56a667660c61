"""The STEAMSTORE_ settings, each declared once with its type and default. docs/settings.md describes them."""

import math
import os
import re
from collections.abc import Mapping
from dataclasses import MISSING, Field, dataclass, field, fields
from datetime import UTC, date, datetime
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import urlsplit

from platformdirs import user_data_path
from pydantic import PlainValidator, TypeAdapter, ValidationError

from steamstore import __version__
from steamstore.clock import Clock
from steamstore.errors import InputError
from steamstore.items import NEVER
from steamstore.steam.countries import PRICE_REGIONS, country_code, price_region
from steamstore.text import redact

_SWITCH_WORDS = {"true": True, "yes": True, "on": True, "1": True}
_SWITCH_WORDS |= {"false": False, "no": False, "off": False, "0": False}


class Refusal(ValueError):
    """The rest of a sentence that begins with the setting's name."""


def read_switch(name: str, value: object) -> bool:
    try:
        return _SWITCH_WORDS[str(value).strip().lower()]
    except KeyError:
        raise InputError(f"{name} must be true or false, not {value!r}") from None


def read_words(value: object) -> list[str]:
    """The distinct entries of a list typed with commas, semicolons or spaces."""
    text = " ".join(map(str, value)) if isinstance(value, list | tuple | set) else str(value)
    return list(dict.fromkeys(text.replace(",", " ").replace(";", " ").split()))


def number(least: float, most: float = math.inf, kind: type[float] = float) -> PlainValidator:
    def read(text: str) -> float:
        try:
            value = float(text)
        except ValueError:
            value = math.nan
        if not (least <= value <= most and math.isfinite(value)):
            span = f"of at least {least:g}" if most == math.inf else f"from {least:g} to {most:g}"
            raise _must_be(f"a number {span}", text)
        return kind(value)

    return PlainValidator(read)


def address(*schemes: str) -> PlainValidator:
    return PlainValidator(lambda text: _address(text, schemes))


def _must_be(wanted: str, text: str) -> Refusal:
    return Refusal(f"must be {wanted}, not {redact(text)!r}")


def _switch(text: str) -> bool:
    if text.lower() not in _SWITCH_WORDS:
        raise _must_be("true or false", text)
    return _SWITCH_WORDS[text.lower()]


def _folder(text: str) -> Path:
    try:
        return Path(text).expanduser().absolute()
    except RuntimeError:
        raise _must_be("a folder in a home that exists", text) from None


def _address(text: str, schemes: tuple[str, ...]) -> str:
    try:
        parts = urlsplit(text)
        usable = parts.scheme in schemes and parts.port != 0 and (parts.hostname or parts.scheme == "unix")
    except ValueError:
        usable = False
    if not usable:
        # The value is not echoed: a password in a malformed address cannot be picked out.
        starts = " or ".join(f"{scheme}://" for scheme in schemes)
        raise Refusal(f"must be a valid address that starts with {starts}")
    return text


def _web_address(text: str) -> str:
    return _address(text, ("http", "https")).rstrip("/")


def _origin(text: str) -> str:
    parts = urlsplit(_web_address(text))
    if parts.path or parts.query or parts.username:
        raise _must_be("an origin with no path or login, such as https://example.com", text)
    return f"{parts.scheme}://{parts.netloc.lower()}"


def _origin_or_off(text: str) -> str:
    return "" if _SWITCH_WORDS.get(text.lower()) is False else _origin(text)


def _header(text: str) -> str:
    if not (text.isascii() and text.isprintable()):
        raise _must_be("one line of ASCII text", text)
    return text


def _countries(text: str) -> tuple[str, ...]:
    """`all` adds one country for each price region that the named countries leave out."""
    words = read_words(text)
    codes = list(dict.fromkeys(country_code(word) for word in words if word.lower() != "all"))
    if "all" in map(str.lower, words):
        covered = set(map(price_region, codes))
        codes += [code for code in PRICE_REGIONS if code not in covered]
    if not codes:
        raise _must_be("a list of country codes such as US,DE", text)
    return tuple(codes)


def _range(text: str) -> tuple[float, float]:
    try:
        low, high = map(float, re.split(r"\s*(?:to|[-–,;\s])\s*", text))
    except ValueError:
        low = high = math.nan
    if not 0 < low <= high < math.inf:
        raise _must_be("two numbers, the lower first, such as 20-60", text)
    return low, high


def _clock(text: str) -> Clock:
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        raise _must_be("a date written YYYY-MM-DD", text) from None
    if not NEVER < moment.date() < date(9000, 1, 1):
        raise _must_be(f"a date after {NEVER}", text)
    if moment.tzinfo:
        moment = moment.astimezone(UTC).replace(tzinfo=None)
    return Clock.starting(moment if ":" in text else moment.date())


Switch = Annotated[bool, PlainValidator(_switch)]
Count = Annotated[int, number(0, 100_000, int)]
Range = Annotated[tuple[float, float], PlainValidator(_range)]
Folder = Annotated[Path, PlainValidator(_folder)]
WebAddress = Annotated[str, PlainValidator(_web_address)]
Origin = Annotated[str, PlainValidator(_origin)]
Header = Annotated[str, PlainValidator(_header)]
LowerCase = Annotated[str, PlainValidator(lambda text: text.lower())]
Countries = Annotated[tuple[str, ...], PlainValidator(_countries)]
Hosts = Annotated[tuple[str, ...], PlainValidator(lambda text: tuple(read_words(text.lower())))]
Sections = Annotated[
    tuple[str, ...], PlainValidator(lambda text: tuple(word.strip("/") for word in read_words(text)))
]
Addresses = Annotated[tuple[str, ...], PlainValidator(lambda text: tuple(text.split()))]
StartTime = Annotated[Clock, PlainValidator(_clock)]


PREFIX = "STEAMSTORE_"


@dataclass(frozen=True, kw_only=True)
class Config:
    """The field `rate` is the setting STEAMSTORE_RATE, and so on.

    `load` has pydantic read and check the settings. Values passed as keywords are taken as they are.
    """

    data_dir: Folder = field(default_factory=lambda: user_data_path("steamstore"))
    database_url: str = field(default="", repr=False)
    redis_url: Annotated[str, address("redis", "rediss", "unix")] = field(default="", repr=False)
    """Empty for the embedded Redis."""
    ravendb_url: WebAddress = field(default="", repr=False)
    ravendb_database: str = "steamstore"
    ravendb_certificate: str = ""
    ravendb_ca: str = ""
    archive: Switch = False
    is_demo: Switch = field(default=False, metadata={"setting": "DEMO"})

    store_url: Origin = "https://store.steampowered.com"
    api_url: Origin = "https://api.steampowered.com"
    rates_url: Annotated[str, PlainValidator(_origin_or_off)] = "https://api.frankfurter.dev"
    """Empty if no exchange rates are fetched."""
    api_obeys_robots: Switch = field(default=True, metadata={"setting": "API_OBEY_ROBOTS"})
    user_agent: Header = f"steamstore/{__version__} (catalogue and price history crawler; obeys robots.txt)"
    countries: Countries = ("US",)
    language: LowerCase = "english"
    allowlist: Sections = (
        *("app", "bundle", "sub", "dlc", "search", "tags", "genre", "category", "developer", "publisher"),
        *("franchise", "sale", "specials", "explore", "demos", "recommended", "linux", "macos"),
    )
    job_hosts: Hosts = ()
    classes_file: str = ""
    clock: StartTime = field(default_factory=Clock, metadata={"setting": "TODAY"})

    rate: Annotated[float, number(0, 100_000)] = 0.6
    egress: str = "default"
    pause_seconds: Annotated[float, number(0.01, 86_400)] = 60.0
    lease_seconds: Annotated[float, number(0.5, 86_400)] = 60.0
    max_attempts: Annotated[int, number(1, 10, int)] = 3
    retry_seconds: Annotated[float, number(0, 3600)] = 2.0
    outage_seconds: Annotated[float, number(0)] = 600.0
    guard_share: Annotated[float, number(0, 1)] = 0.4

    notify_urls: Addresses = field(default=(), repr=False)
    digest: Switch = False
    token: str = field(default="", repr=False)

    backup_dir: Folder | None = None
    keep_backups: Count = 7
    keep_weekly_backups: Count = 4
    keep_monthly_backups: Count = 6
    keep_log_days: Count = 14
    keep_archive_days: Count = 0

    copies_per_review: Range | None = None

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
        other_store = "" if config.store_url == Config.store_url else config.store_url
        if other_store and "api_url" not in given:
            derived["api_url"] = other_store
        if config.is_demo or (other_store and "rates_url" not in given):
            derived["rates_url"] = other_store
        return cls(**vars(config) | derived)


def _text(value: object) -> str:
    if isinstance(value, list | tuple):
        return " ".join(map(str, value))
    return "" if value is None else str(value).strip()


def _first_error(errors: ValidationError) -> InputError:
    first = errors.errors()[0]
    setting, error = _SETTINGS[str(first["loc"][0])], first.get("ctx", {}).get("error", first["msg"])
    return InputError(f"{setting} {error}" if isinstance(error, Refusal) else f"{setting}: {error}")


def _default_as_typed(declared: Field[Any]) -> object:
    if declared.default is MISSING or declared.default is None:
        return ""
    return ",".join(map(str, declared.default)) if isinstance(declared.default, tuple) else declared.default


_MODEL = TypeAdapter(Config)
_SETTINGS = {each.name: PREFIX + each.metadata.get("setting", each.name.upper()) for each in fields(Config)}
DEFAULTS = {_SETTINGS[each.name]: _default_as_typed(each) for each in fields(Config)}


DEMO_COUNTRIES = "US,GB,DE,JP"


def demo_overrides() -> dict[str, str]:
    """Settings for `Config.load`, under which invented products never reach a real server or person."""
    chosen = {
        "STEAMSTORE_DATA_DIR": str(user_data_path("steamstore") / "demo"),
        "STEAMSTORE_COUNTRIES": DEMO_COUNTRIES,
    }
    blanked = ("DATABASE_URL", "REDIS_URL", "RAVENDB_URL", "NOTIFY_URLS", "BACKUP_DIR")
    return {
        **{name: os.environ.get(name, "").strip() or default for name, default in chosen.items()},
        **{f"STEAMSTORE_{name}": "" for name in blanked},
        "STEAMSTORE_DEMO": "true",
    }
