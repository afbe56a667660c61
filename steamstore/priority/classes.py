"""Priority classes: the built-in ones, under those of STEAMSTORE_CLASSES_FILE."""

import re
import tomllib
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from functools import partial
from importlib.resources import files
from pathlib import Path
from typing import Any

from steamstore.config import Config
from steamstore.errors import InputError
from steamstore.frontier.connection import Server
from steamstore.frontier.pace import Pace
from steamstore.priority.hours import Hours
from steamstore.storage.schema.jobs import CLASS_LENGTH
from steamstore.text import cause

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
    hours: Hours = Hours()  # noqa: RUF009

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
