"""The types of value that a filter takes. Each reads typed text, checks a value, and writes it back."""

import re
from calendar import monthrange
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, time, timedelta
from typing import Any, ClassVar

from steamstore.config import read_switch
from steamstore.errors import InputError
from steamstore.items import Kind
from steamstore.money import MAX_AMOUNT, read_money
from steamstore.steam.countries import country_code

MAX_TEXT_LENGTH = 500

_DAY = re.compile(r"([0-9]{4})(?:[-/.]([0-9]{1,2})(?:[-/.]([0-9]{1,2}))?)?")
_QUARTER = re.compile(r"q(?P<before>[1-4])[ -]?([0-9]{4})|([0-9]{4})[ -]?q(?P<after>[1-4])", re.I)
_WHOLE_NUMBER = re.compile(r"-?[0-9]{1,20}")
_AGO = re.compile(r"([0-9]{1,4}) ?(h|hours?|d|days?|w|weeks?)(?: ago)?")
_DATE = re.compile(r"[0-9]{4}(?:[-/][0-9]{1,2}){0,2}")
_UNITS = {"h": timedelta(hours=1), "d": timedelta(days=1), "w": timedelta(weeks=1)}
_DAYS_BACK = {"today": 0, "yesterday": 1}


class Value:
    """Free text, and the base of the other types."""

    metavar: ClassVar[str] = "TEXT"
    widget: ClassVar[str] = "text"
    """What a form shows: text, choice, number, price, day, switch or flag."""

    def read(self, text: str, currency: str) -> Any:
        return text

    def check(self, value: Any) -> Any:
        """The value in its one standard form, or InputError."""
        if len(value) > MAX_TEXT_LENGTH:
            raise InputError(f"a search or a name can be at most {MAX_TEXT_LENGTH} characters long")
        return value.strip()

    def write(self, value: Any) -> str:
        return str(value)


class Name(Value):
    metavar = "NAME"


class Country(Value):
    metavar = "CC"

    def check(self, value: str) -> str:
        return country_code(value)


@dataclass(frozen=True)
class ChoiceValue(Value):
    metavar = "NAME"
    widget = "choice"

    what: str
    choices: tuple[str, ...]
    aliases: Mapping[str, str] = field(default_factory=dict)

    def check(self, value: str) -> str:
        word = value.strip().lower()
        if (word := self.aliases.get(word, word)) not in self.choices:
            raise InputError(f"{value[:40]!r} is not {self.what}: choose from {', '.join(self.choices)}")
        # The declared object, which for a kind is a member of its enum.
        return self.choices[self.choices.index(word)]


KINDS = ChoiceValue("a kind", tuple(Kind))


@dataclass(frozen=True)
class Number(Value):
    metavar = "NUMBER"
    widget = "number"

    what: str
    most: int

    def read(self, text: str, currency: str) -> int:
        digits = text.removesuffix("%").strip() if self.most == 100 else text
        if not _WHOLE_NUMBER.fullmatch(digits):
            raise InputError(f"{self.what} must be a whole number, not {text[:40]!r}")
        return int(digits)

    def check(self, value: int) -> int:
        if not 0 <= value <= self.most:
            raise InputError(f"{self.what} must be from 0 to {self.most}, not {value}")
        return value


@dataclass(frozen=True)
class PriceValue(Number):
    """Typed as on a price tag, and held in hundredths."""

    metavar = "PRICE"
    widget = "price"

    what: str = "a price in hundredths"
    most: int = MAX_AMOUNT

    def read(self, text: str, currency: str) -> int:
        return read_money(text, currency)

    def write(self, value: int) -> str:
        return f"{value // 100}.{value % 100:02}".removesuffix(".00")


@dataclass(frozen=True)
class Day(Value):
    metavar = "DATE"
    widget = "day"

    is_last: bool = False
    """Whether a year, quarter or month stands for its last day."""

    def read(self, text: str, currency: str) -> date:
        return read_day(text, last=self.is_last)

    def check(self, value: date) -> date:
        return value


@dataclass(frozen=True)
class Switch(Value):
    """Yes, no, or left open."""

    widget = "switch"

    opposite: str = ""
    """The command line's option for no, if it is not `--no-` and the name."""

    def read(self, text: str, currency: str) -> bool:
        return read_switch("a yes-or-no filter", text)

    def check(self, value: bool) -> bool:
        return value

    def write(self, value: bool) -> str:
        return str(value).lower()


class Flag(Switch):
    """On or off. Off is no condition."""

    widget = "flag"


def read_day(text: str, *, last: bool = False) -> date:
    """A typed `2024-05-17`, or the first (or last) day of a typed `2024-05`, `2024-Q2` or `2024`."""
    typed = text.strip()
    if quarter := _QUARTER.fullmatch(typed):
        last_month = 3 * int(quarter["before"] or quarter["after"])
        typed = f"{quarter[2] or quarter[3]}-{last_month if last else last_month - 2}"
    try:
        if match := _DAY.fullmatch(typed):
            year, month = int(match[1]), int(match[2] or (12 if last else 1))
            return date(year, month, int(match[3] or (monthrange(year, month)[1] if last else 1)))
    except ValueError:
        pass
    raise InputError(f"{text[:40]!r} is not a date: write 2024, 2024-Q2, 2024-05 or 2024-05-17")


def read_moment(text: str, now: datetime, *, last: bool = False) -> datetime:
    """A typed `12h`, `7d`, `2w`, `today`, `yesterday`, or an ISO year, month, date or time (UTC).

    A day, month or year stands for its first second, or its `last`.
    """
    word, hour = text.strip().lower(), time(23, 59, 59) if last else time()
    if match := _AGO.fullmatch(word):
        return now - int(match[1]) * _UNITS[match[2][0]]
    if word in _DAYS_BACK:
        return datetime.combine(now.date() - timedelta(days=_DAYS_BACK[word]), hour)
    try:
        if _DATE.fullmatch(word):
            return datetime.combine(read_day(word, last=last), hour)
        moment = datetime.fromisoformat(word.upper().replace("/", "-"))
        if word.isdigit():
            return datetime.combine(moment, hour)
        return (moment.astimezone(UTC) if moment.tzinfo else moment).replace(tzinfo=None, microsecond=0)
    except (ValueError, OverflowError):
        raise InputError(
            f"{text[:40]!r} is not a moment: write 12h, 7d, 2w, yesterday, 2026-03-01 or 2026-03-01T18:00"
        ) from None
