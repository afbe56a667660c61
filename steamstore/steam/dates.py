"""Dates in the store's languages, and its timestamps."""

import re
from datetime import UTC, date, datetime
from functools import lru_cache
from zoneinfo import ZoneInfo

from steamstore.text import fold

LAST_TIMESTAMP = 2**32
STORE_ZONE = ZoneInfo("America/Los_Angeles")

# How each month's name begins, in the languages that the store is offered in.
_MONTHS = (
    "jan ene gen ian sty led oca tammi янв яну січ ιαν มค มกร ينا",
    "feb fev lut uno şub helmi фев лют φεβ กพ กุม فبر",
    "mar mrt maa mac bre мар бер μαρ มีค มีน مار",
    "apr abr avr kwi dub nis huhti апр кві απρ เมย เมษ أبر إبر",
    "may mai mag maj mei kve touko мая май тра μαι พค พฤษ ماي",
    "jun juin giu iun cze cvn června červen haz kesä июн юни чер ιουν มิย มิถ يون",
    "jul juil lug iul lip cvc července červenec tem heinä июл юли лип ιουλ กค กรก يول",
    "aug ago aou agu ags agt ogo sie srp elok авг сер αυγ สค สิง أغس",
    "sep set sze wrz zar eyl syys сен сеп вер σεπ กย กัน سبت",
    "oct okt out ott paz rij eki loka окт жов οκτ ตค ตุล أكت",
    "nov noi lis kas marras ноя ное лис νοε พย พฤศ نوف",
    "dec dez dic des dis gru pro ara joulu дек гру δεκ ธค ธัน ديس",
)
_MONTH_OF_STEM = {fold(stem): month for month, stems in enumerate(_MONTHS, 1) for stem in stems.split()}

_YEAR_FIRST = re.compile(r"(?<!\d)(\d{4}) ?[年년./-] ?(\d\d?) ?[月월./-] ?(\d\d?)(?!\d)", re.A)
_DAY_FIRST = re.compile(r"(?<!\d)(\d\d?)(?:\. ?| thg ?| thang )(\d\d?)[.,]? ?(\d{4})(?!\d)", re.A)
_NUMBER = re.compile(r"(?<![a-z0-9])[0-9]+")
_WORD = re.compile(r"[^\s0-9,/-]+")
_MONTH_THEN_DAY = re.compile(r"(?<!\d)(\d\d?) ?[月월] ?(\d\d?)(?!\d)", re.A)
_DAY_THEN_MONTH = re.compile(r"(?<![\d.])(\d\d?)(?:\. ?| thg ?| thang )(\d\d?)(?!\d)", re.A)
_DAY_AMONG_WORDS = re.compile(
    r"(?:(?P<before>[^\s0-9]+) )?(?<![0-9:])(?P<day>[0-9]{1,2})(?![0-9:%])"
    r"(?=(?:(?:st|nd|rd|th|er|o|°)?[./ ]+(?:(?:de|of) )?(?P<after>[^\s0-9,/]+))?)"
)
_LONGEST_STEM = max(map(len, _MONTH_OF_STEM))
_MAX_TEXT_LENGTH = 80
_MAX_SENTENCE_LENGTH = 300


def read_date(text: str) -> date | None:
    """The date, if the text names a day. `Nov 2018` and `Q4 2021` do not."""
    return _read_short_date(text[:_MAX_TEXT_LENGTH])


def read_day_of_year(sentence: str) -> tuple[int, int] | None:
    """The month and the day in a sentence such as `Offer ends 5 July`. They may not make a real date."""
    plain = fold(sentence[:_MAX_SENTENCE_LENGTH])
    if match := _MONTH_THEN_DAY.search(plain):
        return int(match[1]), int(match[2])
    if match := _DAY_THEN_MONTH.search(plain):
        return int(match[2]), int(match[1])
    # Many other words begin like a month, so only those next to the day count. A sale's name comes first.
    for match in reversed(list(_DAY_AMONG_WORDS.finditer(plain))):
        for word in match.group("after", "before"):
            if word and (month := _month(word.replace(".", ""))):
                return month, int(match["day"])
    return None


def read_timestamp(seconds: object) -> datetime | None:
    """A Unix time as naive UTC. Steam writes zero for none."""
    if isinstance(seconds, int) and 0 < seconds < LAST_TIMESTAMP:
        return datetime.fromtimestamp(seconds, UTC).replace(tzinfo=None)
    return None


@lru_cache(maxsize=16384)
def _read_short_date(text: str) -> date | None:
    plain = fold(text)
    if match := _YEAR_FIRST.search(plain):
        return _date(*map(int, match.groups()))
    if match := _DAY_FIRST.search(plain):
        return _date(*map(int, reversed(match.groups())))
    numbers = sorted(map(int, _NUMBER.findall(plain)))
    words = (word.replace(".", "") for word in _WORD.findall(plain))
    months = [month for word in words if (month := _month(word))]
    if len(numbers) == 2 and len(months) == 1:
        return _date(numbers[1], months[0], numbers[0])
    return None


def _month(word: str) -> int | None:
    stems = (word[:length] for length in range(_LONGEST_STEM, 2, -1))
    return next(filter(None, map(_MONTH_OF_STEM.get, stems)), None)


def _date(year: int, month: int, day: int) -> date | None:
    try:
        return date(year, month, day) if 1900 <= year <= 9999 and day <= 31 else None
    except ValueError:
        return None
