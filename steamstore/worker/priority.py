"""Priority classes, and the working hours in which each may crawl."""

import re
import tomllib
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from datetime import UTC, datetime, timedelta, tzinfo
from functools import cache, lru_cache, partial
from importlib.resources import files
from pathlib import Path
from typing import Any, Self
from zoneinfo import ZoneInfo, available_timezones

from steamstore.config import Config
from steamstore.errors import InputError
from steamstore.frontier.connection import Server
from steamstore.frontier.throttle import Pace
from steamstore.storage.schema.jobs import CLASS_LENGTH
from steamstore.text import cause

MINUTES_A_DAY = 24 * 60
_TIME = r"([0-9]{1,2})(?:[:.]([0-5][0-9]))?"
_RANGE = re.compile(rf"{_TIME}\s*(?:-|–|—|to)\s*{_TIME}")


@dataclass(frozen=True, slots=True)
class Hours:
    ranges: tuple[tuple[int, int], ...] = ()
    """Minutes from midnight. A start is inside and an end is not. With no ranges, it is always open."""

    @classmethod
    def read(cls, text: str) -> Self:
        """Ranges such as `22:00-06:00, 12:00-13:30`."""
        return cls(tuple(_read_range(part.strip()) for part in re.split("[,;]", text) if part.strip()))

    def __str__(self) -> str:
        return ", ".join("-".join(f"{at // 60:02}:{at % 60:02}" for at in each) for each in self.ranges)

    def is_open(self, moment: datetime, zone: tzinfo) -> bool:
        if not self.ranges:
            return True
        wall = moment.replace(tzinfo=UTC).astimezone(zone)
        minute = wall.hour * 60 + wall.minute
        return any(
            start <= minute < end if start < end else not end <= minute < start for start, end in self.ranges
        )

    def next_opening(self, moment: datetime, zone: tzinfo) -> datetime:
        """The moment itself, if it is open."""
        if self.is_open(moment, zone):
            return moment
        return _first_open_minute(self, moment.replace(second=0, microsecond=0), zone)


@lru_cache(maxsize=1024)
def _first_open_minute(hours: Hours, moment: datetime, zone: tzinfo) -> datetime:
    # Walking in UTC needs no case for the wall times that daylight saving skips or repeats.
    while not hours.is_open(moment, zone):
        moment += timedelta(minutes=1)
    return moment


def _read_range(text: str) -> tuple[int, int]:
    if match := _RANGE.fullmatch(text):
        start, end = (int(match[group]) * 60 + int(match[group + 1] or 0) for group in (1, 3))
        if start == end:
            raise InputError(f"{text!r} ends when it starts; a whole day is 00:00-24:00")
        if start < MINUTES_A_DAY and end <= MINUTES_A_DAY:
            return start, end
    raise InputError(f"{text[:40]!r} is not a range on the 24-hour clock, such as 22:00-06:00")


def read_zone(name: str) -> ZoneInfo:
    spelt = "UTC" if name == "UTC" else _zone_names().get(name.strip().lower().replace(" ", "_"))
    if not spelt:
        raise InputError(f"timezone: {name[:64]!r} is not an IANA time zone, such as Europe/Berlin or UTC")
    return ZoneInfo(spelt)


@cache
def _zone_names() -> dict[str, str]:
    # `localtime` is another zone on each machine.
    return {name.lower(): name for name in available_timezones() - {"localtime"}}


DEFAULT_CLASS = "normal"
MAX_FILE_BYTES = 256 * 1024
MAX_ATTEMPTS = 10
MAX_IMPORTS = 3
_NAME = re.compile(rf"[a-z0-9][a-z0-9_-]{{0,{CLASS_LENGTH - 1}}}")
_DURATION = re.compile(r"([0-9]*\.?[0-9]+)\s*(ms|s|m|min|h|)")
_UNITS = {"ms": 0.001, "": 1, "s": 1, "m": 60, "min": 60, "h": 3600}


@dataclass(frozen=True, slots=True, kw_only=True)
class PriorityClass:
    name: str
    label: str
    delay: float = 0
    """Seconds from the end of one request to a host to the start of the next, over all workers."""
    max_fetches: int
    max_imports: int = MAX_IMPORTS
    unlock_after: float
    """Seconds after which the work of a worker that has died goes to another."""
    hours: Hours = Hours()

    def describe(self) -> dict[str, object]:
        return asdict(self) | {"hours": str(self.hours) or "00:00-24:00"}

    def pace(self, server: Server, host: str, worker: str) -> Pace:
        return Pace(server, host, self.name, worker=worker, delay=self.delay, lease=self.unlock_after)


class Classes(dict[str, PriorityClass]):
    @classmethod
    def load(cls, config: Config) -> "Classes":
        classes = cls()
        classes._add(files(__package__).joinpath("classes.toml").read_text("utf-8"), config)
        if config.classes_file:
            try:
                classes._add(_read(Path(config.classes_file).expanduser()), config)
            except (OSError, ValueError, RecursionError) as error:
                reason = getattr(error, "strerror", None) or cause(error)
                raise InputError(f"STEAMSTORE_CLASSES_FILE {config.classes_file}: {reason}") from None
        return classes

    def named(self, name: str) -> PriorityClass:
        if found := self.get(name.strip().lower()):
            return found
        raise InputError(f"class: there is no priority class {name[:60]!r}, only {', '.join(self)}")

    def _add(self, text: str, config: Config) -> None:
        for title, table in tomllib.loads(text).items():
            name = title.lower()
            if not isinstance(table, dict):
                raise InputError(f"{title!r} must stand under the name of a class, such as [night]")
            if not _NAME.fullmatch(name):
                raise InputError(f"[{title}]: a name is up to {CLASS_LENGTH} letters, digits, - and _")
            base = self.get(name) or PriorityClass(
                name=name, label=title, max_fetches=config.max_attempts, unlock_after=config.lease_seconds
            )
            self[name] = replace(base, **dict(_setting(title, *entry) for entry in table.items()))


def _read(path: Path) -> str:
    with path.open("rb") as file:
        content = file.read(MAX_FILE_BYTES + 1)
    if len(content) > MAX_FILE_BYTES:
        raise InputError(f"it is larger than {MAX_FILE_BYTES // 1024} KB")
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise InputError("TOML must be saved as UTF-8") from None


def _setting(title: str, key: str, value: object) -> tuple[str, Any]:
    name = key.lower().replace("-", "_")
    if name not in _READERS:
        raise InputError(f"[{title}] has no setting {key!r}, only {', '.join(_READERS)}")
    try:
        return name, _READERS[name](value)
    except InputError as error:
        raise InputError(f"[{title}] {key}: {error}") from None


def _label(value: object) -> str:
    if not isinstance(value, str):
        raise InputError(f"must be text in quotes, not {value!r}")
    return value.strip()


def _seconds(value: object, *, least: float) -> float:
    match = _DURATION.fullmatch(str(value).strip().lower())
    if not (match and least <= (seconds := float(match[1]) * _UNITS[match[2]]) <= 86_400):
        raise InputError(f'must be from {least:g} to 86400 seconds, as in 2.5 or "10m", not {value!r}')
    return seconds


def _attempts(value: object) -> int:
    if str(value).strip() not in map(str, range(1, MAX_ATTEMPTS + 1)):
        raise InputError(f"must be a whole number from 1 to {MAX_ATTEMPTS}, not {value!r}")
    return int(str(value))


def _hours(value: object) -> Hours:
    return Hours.read(",".join(map(str, value)) if isinstance(value, list) else str(value))


_READERS: dict[str, Callable[[object], object]] = {
    "label": _label,
    "delay": partial(_seconds, least=0),
    "max_fetches": _attempts,
    "max_imports": _attempts,
    "unlock_after": partial(_seconds, least=0.5),
    "hours": _hours,
}
