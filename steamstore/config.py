"""The STEAMSTORE_ settings, checked and typed."""

import math
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, date, datetime
from pathlib import Path
from urllib.parse import urlsplit

from platformdirs import user_data_path

from steamstore import settings
from steamstore.clock import Clock
from steamstore.errors import InputError
from steamstore.items import NEVER
from steamstore.steam.countries import country_code
from steamstore.text import redact

PREFIX = "STEAMSTORE_"
DEFAULTS = {name: value for name, value in vars(settings).items() if name.startswith(PREFIX)}


@dataclass(frozen=True, kw_only=True)
class Config:
    data_dir: Path
    database_url: str = field(repr=False)
    redis_url: str = field(repr=False)
    """Empty for the embedded Redis."""
    ravendb_url: str = field(repr=False)
    ravendb_database: str
    ravendb_certificate: str
    ravendb_ca: str
    store_url: str
    api_url: str
    api_obeys_robots: bool
    countries: tuple[str, ...]
    language: str
    allowlist: tuple[str, ...]
    rate: float
    pause_seconds: float
    egress: str
    lease_seconds: float
    max_attempts: int
    retry_seconds: float
    outage_seconds: float
    guard_share: float
    clock: Clock
    notify_urls: tuple[str, ...] = field(repr=False)
    token: str = field(repr=False)
    archive: bool
    job_hosts: tuple[str, ...]
    classes_file: str

    @property
    def country(self) -> str:
        """The country that pages are read for."""
        return self.countries[0]

    @classmethod
    def load(cls, overrides: Mapping[str, object] | None = None) -> "Config":
        """The defaults, under the environment, under `overrides`. An empty value means the default."""
        values = _Values({**os.environ, **(overrides or {})})
        data_dir = values.data_dir()
        database_file = str(data_dir / "steamstore.db").replace("%", "%25").replace("?", "%3F")
        store_url = values.origin("STORE_URL")
        api_follows_store = store_url != settings.STEAMSTORE_STORE_URL and not values.given("API_URL")
        return cls(
            data_dir=data_dir,
            database_url=values.text("DATABASE_URL") or f"sqlite:///{database_file}",
            redis_url=values.url("REDIS_URL", "redis", "rediss", "unix"),
            ravendb_url=values.url("RAVENDB_URL", "http", "https").rstrip("/"),
            ravendb_database=values.text("RAVENDB_DATABASE"),
            ravendb_certificate=values.text("RAVENDB_CERTIFICATE"),
            ravendb_ca=values.text("RAVENDB_CA"),
            store_url=store_url,
            api_url=store_url if api_follows_store else values.origin("API_URL"),
            api_obeys_robots=values.switch("API_OBEY_ROBOTS"),
            countries=values.countries(),
            language=values.text("LANGUAGE").lower(),
            allowlist=tuple(section.strip("/") for section in values.words("ALLOWLIST")),
            rate=values.number("RATE", least=0, most=100_000),
            pause_seconds=values.number("PAUSE_SECONDS", least=0.01, most=86_400),
            egress=values.text("EGRESS"),
            lease_seconds=values.number("LEASE_SECONDS", least=0.5, most=86_400),
            max_attempts=int(values.number("MAX_ATTEMPTS", least=1, most=10)),
            retry_seconds=values.number("RETRY_SECONDS", least=0, most=3600),
            outage_seconds=values.number("OUTAGE_SECONDS", least=0),
            guard_share=values.number("GUARD_SHARE", least=0, most=1),
            clock=values.clock(),
            notify_urls=tuple(values.text("NOTIFY_URLS").split()),
            token=values.text("TOKEN"),
            archive=values.switch("ARCHIVE"),
            job_hosts=tuple(host.lower() for host in values.words("JOB_HOSTS")),
            classes_file=values.text("CLASSES_FILE"),
        )


def read_switch(name: str, value: object) -> bool:
    word = str(value).strip().lower()
    if word not in {"true", "yes", "on", "1", "false", "no", "off", "0"}:
        raise InputError(f"{name} must be true or false, not {value!r}")
    return word in {"true", "yes", "on", "1"}


def read_words(value: object) -> list[str]:
    """The distinct entries of a list typed with commas, semicolons or spaces."""
    text = " ".join(map(str, value)) if isinstance(value, list | tuple | set) else str(value)
    return list(dict.fromkeys(text.replace(",", " ").replace(";", " ").split()))


class _Values:
    def __init__(self, values: Mapping[str, object]) -> None:
        self._values = values

    def given(self, name: str) -> str:
        value = self._values.get(PREFIX + name)
        if isinstance(value, list | tuple):
            return " ".join(map(str, value))
        return "" if value is None else str(value).strip()

    def text(self, name: str) -> str:
        return self.given(name) or str(DEFAULTS[PREFIX + name])

    def words(self, name: str) -> list[str]:
        return read_words(self.text(name))

    def switch(self, name: str) -> bool:
        return read_switch(PREFIX + name, self.text(name))

    def refusal(self, name: str, wanted: str) -> InputError:
        return InputError(f"{PREFIX}{name} must be {wanted}, not {redact(self.text(name))!r}")

    def number(self, name: str, *, least: float, most: float = math.inf) -> float:
        try:
            number = float(self.text(name))
        except ValueError:
            number = math.nan
        if not (least <= number <= most and math.isfinite(number)):
            span = f"of at least {least:g}" if most == math.inf else f"from {least:g} to {most:g}"
            raise self.refusal(name, f"a number {span}")
        return number

    def data_dir(self) -> Path:
        try:
            return Path(self.text("DATA_DIR") or user_data_path("steamstore")).expanduser().absolute()
        except RuntimeError:
            raise self.refusal("DATA_DIR", "a folder in a home that exists") from None

    def url(self, name: str, *schemes: str) -> str:
        text = self.text(name)
        try:
            parts = urlsplit(text)
            usable = (
                parts.scheme in schemes and parts.port != 0 and (parts.hostname or parts.scheme == "unix")
            )
        except ValueError:
            usable = False
        if text and not usable:
            # The value is not echoed: a password in a malformed address cannot be picked out.
            starts = " or ".join(f"{scheme}://" for scheme in schemes)
            raise InputError(f"{PREFIX}{name} must be a valid address that starts with {starts}")
        return text

    def origin(self, name: str) -> str:
        parts = urlsplit(self.url(name, "http", "https"))
        if parts.path.strip("/") or parts.query or parts.username:
            raise self.refusal(name, "an origin with no path or login, such as https://example.com")
        return f"{parts.scheme}://{parts.netloc.lower()}"

    def countries(self) -> tuple[str, ...]:
        try:
            codes = tuple(dict.fromkeys(country_code(word) for word in self.words("COUNTRIES")))
        except InputError as error:
            raise InputError(f"{PREFIX}COUNTRIES: {error}") from None
        if not codes:
            raise self.refusal("COUNTRIES", "a list of country codes such as US,DE")
        return codes

    def clock(self) -> Clock:
        text = self.text("TODAY")
        if not text:
            return Clock()
        try:
            moment = datetime.fromisoformat(text)
        except ValueError:
            raise self.refusal("TODAY", "a date written YYYY-MM-DD") from None
        if not NEVER < moment.date() < date(9000, 1, 1):
            raise self.refusal("TODAY", f"a date after {NEVER}")
        if moment.tzinfo:
            moment = moment.astimezone(UTC).replace(tzinfo=None)
        return Clock.starting(moment if ":" in text else moment.date())
