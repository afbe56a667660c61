"""Working hours: ranges of the wall clock in some time zone. Moments are UTC, without a zone."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, tzinfo
from functools import cache, lru_cache
from typing import Self
from zoneinfo import ZoneInfo, available_timezones

from steamstore.errors import InputError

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
