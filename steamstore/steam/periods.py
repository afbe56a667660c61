"""Release dates that name a month, a quarter or a year, and whether a release is still to come."""

import re
from calendar import monthrange
from datetime import date

from steamstore.steam.dates import read_date
from steamstore.text import fold

_YEAR = re.compile(r"(?<![0-9])(?:19|2[0-9])[0-9]{2}(?![0-9])")
_DIGITS = re.compile(r"\d+")
_QUARTER_WORDS = "quart|trim|kvart|kwart|ceyrek|кварт|тримес|분기|季|四半期"
_QUARTER = re.compile(rf"\b[qt]([1-4])\b|\b([1-4])\D{{0,6}}(?:{_QUARTER_WORDS})|第 ?([1-4])")
_CHINESE_DIGITS = str.maketrans({"一": "1", "二": "2", "三": "3", "四": "4"})


def read_period(text: str) -> tuple[date, date] | None:
    """The first and last day of `Nov 2018`, `Q4 2021` or `Coming 2020`. None for a day, or no year."""
    plain = fold(text)
    if len(years := _YEAR.findall(plain)) != 1 or read_date(text):
        return None
    year = int(years[0])
    if quarter := _QUARTER.search(plain.replace(years[0], " ").translate(_CHINESE_DIGITS)):
        last = 3 * int(quarter[quarter.lastindex or 0])
        first = last - 2
    elif day := read_date(f"{plain} 1"):
        first = last = day.month
    else:
        first, last = 1, 12
    return date(year, first, 1), date(year, last, monthrange(year, last)[1])


def read_coming_soon(text: str, today: date, *, has_price: bool, has_reviews: bool) -> bool | None:
    """Whether the app of a search row with this release text is yet to come out. None if it cannot be told.

    A date that has passed does not show that it is out, as developers miss their dates. A price does not
    either, as it may be a pre-order's.
    """
    day = read_date(text)
    if not (period := (day, day) if day else read_period(text)):
        # "Coming soon", "To be announced" and developers' own words, in any language.
        return True if text and not has_reviews and not _DIGITS.search(text) else None
    first, last = period
    if first > today:
        return True
    if has_reviews:
        return False
    if day or last < today:
        return False if has_price else None
    # A year with a second number may be a day in a format that we cannot read.
    is_unread = (first.month, last.month) == (1, 12) and len(_DIGITS.findall(text)) > 1
    return None if has_price and is_unread else True
