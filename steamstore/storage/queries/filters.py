"""What to look for: the same for searches, deals, exports and the web."""

import re
from calendar import monthrange
from dataclasses import dataclass
from datetime import date

from steamstore.errors import InputError
from steamstore.items import MAX_ID, Kind
from steamstore.money import MAX_AMOUNT
from steamstore.steam.countries import country_code

PLATFORMS = ("windows", "mac", "linux")
TYPES = ("game", "dlc", "demo", "mod", "software", "video", "hardware", "music", "other")
MAX_TEXT_LENGTH = 500
MAX_NAMES = 20

_OTHER_NAMES = {"win": "windows", "macos": "mac", "osx": "mac", "steamos": "linux", "soundtrack": "music"}
_DAY = re.compile(r"([0-9]{4})(?:[-/.]([0-9]{1,2})(?:[-/.]([0-9]{1,2}))?)?")


@dataclass(frozen=True, kw_only=True)
class Filters:
    """Every condition must hold, and bounds are inclusive. With none, every row matches.

    Names ignore case and accents. Blank values mean no condition. Bad values raise InputError.
    """

    text: str = ""
    """Words of the title in any order, an id, or a store address."""
    kind: Kind | None = None
    """None for all three. Only apps have a type, names, platforms, reviews and a release."""
    type: str | None = None
    tags: tuple[str, ...] = ()
    genres: tuple[str, ...] = ()
    developer: str | None = None
    """A whole name or, if no one has that name, a part of one."""
    publisher: str | None = None
    platforms: tuple[str, ...] = ()
    min_price: int | None = None
    """In hundredths: see `money.read_money`."""
    max_price: int | None = None
    min_discount: int | None = None
    """A percentage. Sales that have ended do not count."""
    min_reviews: int | None = None
    min_rating: int | None = None
    """The percentage of positive reviews."""
    released_from: date | None = None
    released_to: date | None = None
    country: str | None = None
    """Whose prices to show and compare. It leaves no product out."""
    active: bool | None = None

    def __post_init__(self) -> None:
        texts = (self.text, self.developer, self.publisher, *self.tags, *self.genres)
        if any(len(text or "") > MAX_TEXT_LENGTH for text in texts):
            raise InputError(f"a search or a name can be at most {MAX_TEXT_LENGTH} characters long")
        if len(self.tags) + len(self.genres) > MAX_NAMES:
            raise InputError(f"at most {MAX_NAMES} tags and genres can be combined")
        tidy = {
            "text": self.text.strip(),
            "type": _choice("type", self.type, TYPES) if self.type else None,
            "tags": _names(self.tags),
            "genres": _names(self.genres),
            "developer": (self.developer or "").strip() or None,
            "publisher": (self.publisher or "").strip() or None,
            "platforms": tuple(_choice("platform", name, PLATFORMS) for name in _names(self.platforms)),
            "country": country_code(self.country) if self.country else None,
        }
        for name, value in tidy.items():
            object.__setattr__(self, name, value)
        self._check_bounds()

    @property
    def compares_prices(self) -> bool:
        return (self.min_price, self.max_price, self.min_discount) != (None, None, None)

    @property
    def is_about_apps(self) -> bool:
        bounds = (self.min_reviews, self.min_rating, self.released_from, self.released_to)
        names = (self.type, self.tags, self.genres, self.developer, self.publisher, self.platforms)
        return any(names) or any(bound is not None for bound in bounds)

    def _check_bounds(self) -> None:
        for what, value, most in (
            ("a price in hundredths", self.min_price, MAX_AMOUNT),
            ("a price in hundredths", self.max_price, MAX_AMOUNT),
            ("a discount", self.min_discount, 100),
            ("a rating", self.min_rating, 100),
            ("a number of reviews", self.min_reviews, MAX_ID),
        ):
            if value is not None and not 0 <= value <= most:
                raise InputError(f"{what} must be from 0 to {most}, not {value}")
        if self.max_price is not None and (self.min_price or 0) > self.max_price:
            raise InputError("the least price is above the greatest")
        if self.released_from and self.released_to and self.released_from > self.released_to:
            raise InputError("the first release date is after the last")


def read_day(text: str, *, last: bool = False) -> date:
    """A typed `2024-05-17`, or the first (or last) day of a typed `2024-05` or `2024`."""
    try:
        if match := _DAY.fullmatch(text.strip()):
            year, month = int(match[1]), int(match[2] or (12 if last else 1))
            return date(year, month, int(match[3] or (monthrange(year, month)[1] if last else 1)))
    except ValueError:
        pass
    raise InputError(f"{text[:40]!r} is not a date: write 2024, 2024-05 or 2024-05-17")


def _names(names: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(name.strip() for name in names if name.strip()))


def _choice(what: str, text: str, choices: tuple[str, ...]) -> str:
    word = text.strip().lower()
    if (word := _OTHER_NAMES.get(word, word)) not in choices:
        raise InputError(f"{text[:40]!r} is not a {what}: choose from {', '.join(choices)}")
    return word
