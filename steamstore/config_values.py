"""The types of the settings: how each is read from text, and what to say when it cannot be."""

import math
import re
from datetime import UTC, date, datetime
from pathlib import Path
from typing import Annotated
from urllib.parse import urlsplit

from pydantic import PlainValidator

from steamstore.clock import Clock
from steamstore.errors import InputError
from steamstore.items import NEVER
from steamstore.steam.countries import PRICE_REGIONS, country_code, price_region
from steamstore.text import redact

_SWITCH_WORDS = {"true": True, "yes": True, "on": True, "1": True}
_SWITCH_WORDS |= {"false": False, "no": False, "off": False, "0": False}


class Refusal(ValueError):
    """The rest of a sentence that begins with the setting's name."""


def read_switch(name: str, value: object) -> bool:
    try:
        return _SWITCH_WORDS[str(value).strip().lower()]
    except KeyError:
        raise InputError(f"{name} must be true or false, not {value!r}") from None


def read_words(value: object) -> list[str]:
    """The distinct entries of a list typed with commas, semicolons or spaces."""
    text = " ".join(map(str, value)) if isinstance(value, list | tuple | set) else str(value)
    return list(dict.fromkeys(text.replace(",", " ").replace(";", " ").split()))


def number(least: float, most: float = math.inf, kind: type[float] = float) -> PlainValidator:
    def read(text: str) -> float:
        try:
            value = float(text)
        except ValueError:
            value = math.nan
        if not (least <= value <= most and math.isfinite(value)):
            span = f"of at least {least:g}" if most == math.inf else f"from {least:g} to {most:g}"
            raise _must_be(f"a number {span}", text)
        return kind(value)

    return PlainValidator(read)


def address(*schemes: str) -> PlainValidator:
    return PlainValidator(lambda text: _address(text, schemes))


def _must_be(wanted: str, text: str) -> Refusal:
    return Refusal(f"must be {wanted}, not {redact(text)!r}")


def _switch(text: str) -> bool:
    if text.lower() not in _SWITCH_WORDS:
        raise _must_be("true or false", text)
    return _SWITCH_WORDS[text.lower()]


def _folder(text: str) -> Path:
    try:
        return Path(text).expanduser().absolute()
    except RuntimeError:
        raise _must_be("a folder in a home that exists", text) from None


def _address(text: str, schemes: tuple[str, ...]) -> str:
    try:
        parts = urlsplit(text)
        usable = parts.scheme in schemes and parts.port != 0 and (parts.hostname or parts.scheme == "unix")
    except ValueError:
        usable = False
    if not usable:
        # The value is not echoed: a password in a malformed address cannot be picked out.
        starts = " or ".join(f"{scheme}://" for scheme in schemes)
        raise Refusal(f"must be a valid address that starts with {starts}")
    return text


def _web_address(text: str) -> str:
    return _address(text, ("http", "https")).rstrip("/")


def _origin(text: str) -> str:
    parts = urlsplit(_web_address(text))
    if parts.path or parts.query or parts.username:
        raise _must_be("an origin with no path or login, such as https://example.com", text)
    return f"{parts.scheme}://{parts.netloc.lower()}"


def _header(text: str) -> str:
    if not (text.isascii() and text.isprintable()):
        raise _must_be("one line of ASCII text", text)
    return text


def _countries(text: str) -> tuple[str, ...]:
    """`all` adds one country for each price region that the named countries leave out."""
    words = read_words(text)
    codes = list(dict.fromkeys(country_code(word) for word in words if word.lower() != "all"))
    if "all" in map(str.lower, words):
        covered = set(map(price_region, codes))
        codes += [code for code in PRICE_REGIONS if code not in covered]
    if not codes:
        raise _must_be("a list of country codes such as US,DE", text)
    return tuple(codes)


def _range(text: str) -> tuple[float, float]:
    try:
        low, high = map(float, re.split(r"\s*(?:to|[-–,;\s])\s*", text))
    except ValueError:
        low = high = math.nan
    if not 0 < low <= high < math.inf:
        raise _must_be("two numbers, the lower first, such as 20-60", text)
    return low, high


def _clock(text: str) -> Clock:
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        raise _must_be("a date written YYYY-MM-DD", text) from None
    if not NEVER < moment.date() < date(9000, 1, 1):
        raise _must_be(f"a date after {NEVER}", text)
    if moment.tzinfo:
        moment = moment.astimezone(UTC).replace(tzinfo=None)
    return Clock.starting(moment if ":" in text else moment.date())


Switch = Annotated[bool, PlainValidator(_switch)]
Count = Annotated[int, number(0, 100_000, int)]
Range = Annotated[tuple[float, float], PlainValidator(_range)]
Folder = Annotated[Path, PlainValidator(_folder)]
WebAddress = Annotated[str, PlainValidator(_web_address)]
Origin = Annotated[str, PlainValidator(_origin)]
Header = Annotated[str, PlainValidator(_header)]
LowerCase = Annotated[str, PlainValidator(lambda text: text.lower())]
Countries = Annotated[tuple[str, ...], PlainValidator(_countries)]
Hosts = Annotated[tuple[str, ...], PlainValidator(lambda text: tuple(read_words(text.lower())))]
Sections = Annotated[
    tuple[str, ...], PlainValidator(lambda text: tuple(word.strip("/") for word in read_words(text)))
]
Addresses = Annotated[tuple[str, ...], PlainValidator(lambda text: tuple(text.split()))]
StartTime = Annotated[Clock, PlainValidator(_clock)]
