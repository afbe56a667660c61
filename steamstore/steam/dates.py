"""Release dates in the store's languages, and its timestamps."""

import re
from datetime import UTC, date, datetime
from functools import lru_cache

from steamstore.text import fold

LAST_TIMESTAMP = 2**32

# How each month's name begins, in the languages that the store is offered in.
_MONTHS = (
    "jan ene gen ian sty led oca янв яну січ ιαν มค",
    "feb fev lut uno şub фев лют φεβ กพ",
    "mar mrt maa bre мар бер μαρ มีค",
    "apr abr avr kwi dub nis апр кві απρ เมย",
    "may mai mag maj mei kve мая май тра μαι พค",
    "jun juin giu iun cze cvn haz июн юни чер ιουν มิย",
    "jul juil lug iul lip cvc tem июл юли лип ιουλ กค",
    "aug ago aou agu ags agt sie srp авг сер αυγ สค",
    "sep set sze wrz zar eyl сен сеп вер σεπ กย",
    "oct okt out ott paz rij eki окт жов οκτ ตค",
    "nov noi lis kas ноя ное лис νοε พย",
    "dec dez dic des gru pro ara дек гру δεκ ธค",
)
_MONTH_OF_STEM = {fold(stem): month for month, stems in enumerate(_MONTHS, 1) for stem in stems.split()}

_YEAR_FIRST = re.compile(r"(?<!\d)(\d{4}) ?[年년./-] ?(\d\d?) ?[月월./-] ?(\d\d?)(?!\d)", re.A)
_DAY_FIRST = re.compile(r"(?<!\d)(\d\d?)(?:\. ?| thg ?| thang )(\d\d?)[.,]? ?(\d{4})(?!\d)", re.A)
_NUMBER = re.compile(r"(?<![a-z0-9])[0-9]+")
_WORD = re.compile(r"[^\s0-9,/-]+")
_MAX_TEXT_LENGTH = 80


@lru_cache(maxsize=16384)
def read_date(text: str) -> date | None:
    """The date, if the text names a day. `Nov 2018` and `Q4 2021` do not."""
    plain = fold(text[:_MAX_TEXT_LENGTH])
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


def read_timestamp(seconds: object) -> datetime | None:
    """A Unix time as naive UTC. Steam writes zero for none."""
    if isinstance(seconds, int) and 0 < seconds < LAST_TIMESTAMP:
        return datetime.fromtimestamp(seconds, UTC).replace(tzinfo=None)
    return None


def _month(word: str) -> int | None:
    return _MONTH_OF_STEM.get(word[:4]) or _MONTH_OF_STEM.get(word[:3])


def _date(year: int, month: int, day: int) -> date | None:
    try:
        return date(year, month, day) if 1900 <= year <= 9999 and day <= 31 else None
    except ValueError:
        return None
