"""Numbers, dates and labels as the pages spell them."""

from datetime import date, datetime

from steamstore.money import format_money

_UNITS = (("d", 86_400), ("h", 3600), ("min", 60), ("s", 1))
_LABELS = {"dlc": "DLC", "mac": "macOS"}


def day(value: date, *, year: bool = True) -> str:
    return f"{value.day} {value:%b %Y}" if year else f"{value.day} {value:%b}"


def release(text: str) -> str:
    """A release as it is stored: the store's own words, or an ISO date."""
    try:
        return day(date.fromisoformat(text))
    except ValueError:
        return text


def clock_time(value: datetime) -> str:
    return f"{value:%H:%M} UTC"


def moment(value: datetime, *, year: bool = True) -> str:
    return f"{day(value, year=year)}, {clock_time(value)}"


def number(value: int | None) -> str:
    return "–" if value is None else f"{value:,}"


def price(hundredths: int | None, currency: str | None) -> str:
    return {None: "Not for sale", 0: "Free"}.get(hundredths) or format_money(hundredths, currency)


def counted(value: int, noun: str) -> str:
    return f"{value:,} {noun}{'' if value == 1 else 's'}"


def duration(seconds: float) -> str:
    """The two largest units: `3 h 20 min`."""
    left = round(seconds)
    parts: list[str] = []
    for unit, size in _UNITS:
        amount, left = divmod(left, size)
        if amount or parts:
            parts.append(f"{amount} {unit}" if amount else "")
    return " ".join(filter(None, parts[:2])) or "0 s"


def label(code: str) -> str:
    """A stored word such as `complete_the_set`, for reading."""
    return _LABELS.get(code) or code.replace("_", " ").capitalize()
