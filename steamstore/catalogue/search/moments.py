"""Moments as people type them."""

import re
from datetime import UTC, datetime, time, timedelta

from steamstore.catalogue.search.filter_values import read_day
from steamstore.errors import InputError

_AGO = re.compile(r"([0-9]{1,4}) ?(h|hours?|d|days?|w|weeks?)(?: ago)?")
_DATE = re.compile(r"[0-9]{4}(?:[-/][0-9]{1,2}){0,2}")
_UNITS = {"h": timedelta(hours=1), "d": timedelta(days=1), "w": timedelta(weeks=1)}
_DAYS_BACK = {"today": 0, "yesterday": 1}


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
