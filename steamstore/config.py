"""The STEAMSTORE_ settings, each declared once with its type and default. docs/settings.md describes them."""

import math
import os
import re
import tomllib
from collections.abc import Mapping
from dataclasses import MISSING, Field, dataclass, field, fields
from datetime import UTC, date, datetime
from difflib import get_close_matches
from importlib.resources.abc import Traversable
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import urlsplit

from platformdirs import user_data_path
from pydantic import PlainValidator, TypeAdapter, ValidationError, create_model
from pydantic_settings import BaseSettings, EnvSettingsSource, TomlConfigSettingsSource

from steamstore import __version__
from steamstore.clock import Clock
from steamstore.errors import InputError
from steamstore.items import NEVER
from steamstore.steam.countries import PRICE_REGIONS, country_code, price_region
from steamstore.steam.languages import LANGUAGES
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


def _targets(text: str) -> tuple[str, ...]:
    """A comma may also be part of a URL, so it divides only before the next one.

    Apprise would take a list of URLs as one target, and a retry would notify the working ones again.
    """
    return tuple(dict.fromkeys(filter(None, re.split(r"\s+|[,;]+(?=[A-Za-z0-9]+://|\s|$)", text))))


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
Addresses = Annotated[tuple[str, ...], PlainValidator(_targets)]
StartTime = Annotated[Clock, PlainValidator(_clock)]


PREFIX = "STEAMSTORE_"
FILE_NAME = "settings.toml"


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
        """The defaults, under the settings file, under the environment, under `overrides`.

        An empty override means the default. The demo reads no file, as that names real servers and targets.
        """
        chosen = {name: _text(value) for name, value in (overrides or {}).items() if name in DEFAULTS}
        given = environment_settings() | chosen
        outer = cls.parse(given)
        stored = {} if outer.is_demo else file_settings(outer.data_dir)
        try:
            return cls.parse(stored | given) if stored else outer
        except InputError as error:
            raise InputError(f"{outer.data_dir / FILE_NAME}: {error}") from None

    @classmethod
    def parse(cls, texts: Mapping[str, str]) -> "Config":
        """The defaults, under these settings alone."""
        given = {name: text for name, setting in _SETTINGS.items() if (text := texts.get(setting))}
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
SECRETS = {_SETTINGS[each.name] for each in fields(Config) if not each.repr}

_LISTS = {_SETTINGS[each.name] for each in fields(Config) if isinstance(each.default, tuple)}
_LISTS |= {_SETTINGS["copies_per_review"]}
_PATHS = {_SETTINGS[name] for name in ("backup_dir", "classes_file", "ravendb_certificate", "ravendb_ca")}
# These say which file is read, or suit one command only.
_NEVER_STORED = {_SETTINGS[name] for name in ("data_dir", "is_demo", "clock")}

# What pydantic-settings looks for: each setting as text, which `Config.parse` then reads.
_TEXT_FIELDS: dict[str, Any] = dict.fromkeys(DEFAULTS, (str, ""))
_Texts = create_model("Texts", __base__=BaseSettings, **_TEXT_FIELDS)


class _SettingsFile(TomlConfigSettingsSource):
    def _read_file(self, file_path: Path | Traversable) -> dict[str, Any]:
        # Windows editors write a byte order mark, which tomllib refuses.
        return tomllib.loads(file_path.read_text(encoding="utf-8-sig"))


def environment_settings() -> dict[str, str]:
    """Those that are not empty. Compose passes every variable on, set or not."""
    found = EnvSettingsSource(_Texts, case_sensitive=True)()
    return {setting: text for setting, value in found.items() if (text := _text(value))}


def data_folder() -> Path:
    """Found without the settings file, so that a bad value in that can be corrected."""
    return Config.parse(environment_settings()).data_dir


def file_settings(folder: Path) -> dict[str, str]:
    """What the folder's settings file holds, as the environment would give it."""
    file, found = folder / FILE_NAME, {}
    try:
        for name, value in _SettingsFile(_Texts, file).toml_data.items():
            if isinstance(value, dict):
                raise InputError(f"remove [{name}]: each setting is one `name = value`, under no heading")
            if (setting := setting_named(name)) in found:
                raise InputError(f"{short_name(setting)} is set twice")
            check_storable(setting, value)
            found[setting] = with_full_path(setting, _text(value), folder)
    except OSError as error:
        raise InputError(f"cannot read {file}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise InputError(f"{file} is not UTF-8: save it in that encoding") from None
    except tomllib.TOMLDecodeError as error:
        raise InputError(f'{file} is not TOML: {error}. A line looks like: countries = "DE,US"') from None
    except InputError as error:
        raise InputError(f"{file}: {error}") from None
    return {setting: text for setting, text in found.items() if text}


def setting_named(name: str) -> str:
    """STEAMSTORE_NOTIFY_URLS for `notify_urls`, in any case, with dashes, or with the prefix."""
    short = short_name(name.strip().upper().replace("-", "_"))
    if (setting := PREFIX + short.upper()) not in DEFAULTS:
        (nearest,) = get_close_matches(short, list(map(short_name, DEFAULTS)), 1, 0)
        # What follows a sign may be a secret.
        shown = re.sub("(?s)([=:]).*", r"\1...", name)[:40]
        raise InputError(f"{shown!r} is not a setting; did you mean {nearest}?")
    return setting


def short_name(setting: str) -> str:
    return setting.removeprefix(PREFIX).lower()


def check_storable(setting: str, value: object) -> None:
    """Refuse what the file cannot hold, or would hold with another meaning than was meant."""
    if setting in _NEVER_STORED:
        raise InputError(f"{short_name(setting)} cannot be stored: set {setting} in the environment")
    if isinstance(value, list) and (setting not in _LISTS or any(isinstance(v, list | dict) for v in value)):
        wanted = "one plain list" if setting in _LISTS else "one value, not a list"
        raise InputError(f"{setting} must be {wanted}")
    text = " ".join(_text(value).split()) if setting in _LISTS else str(value)
    if setting == _SETTINGS["language"] and text.strip().lower() not in (*LANGUAGES, ""):
        raise InputError(f"{setting} must be one of Steam's names: {', '.join(LANGUAGES)}")
    # In "D:\backups", TOML reads a backspace.
    if re.search(r"[\x00-\x1f\ud800-\udfff]", text):
        raise InputError(f"{setting} holds a control character: put text with a backslash in 'single quotes'")


def with_full_path(setting: str, text: str, start: Path) -> str:
    """A stored path must not depend on where a later command is run."""
    return str(start / text) if setting in _PATHS and text and not text.startswith("~") else text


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
