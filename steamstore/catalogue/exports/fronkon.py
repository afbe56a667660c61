"""Apps in the columns of `games.csv`, of the FronkonGames Steam data set. See docs/notebooks.md."""

from collections.abc import Callable, Iterator, Sequence
from datetime import date
from typing import Any, NamedTuple

from steamstore.catalogue.exports.streaming import Period, stream_products
from steamstore.catalogue.search import Filters
from steamstore.config import Config
from steamstore.items import UNKNOWN_TITLE
from steamstore.storage.bulk import Row
from steamstore.storage.database import Database


class _Column(NamedTuple):
    type: type
    sources: tuple[str, ...] = ()
    """The fields of `ProductRecord` that `convert` takes. With none, the column is always unknown."""
    convert: Callable[..., object] = lambda value: value
    unknown: object = None
    """The data set's own spelling, which scripts expect."""


def _number(*fields: str, convert: Callable[..., object] = lambda value: value) -> _Column:
    return _Column(int, fields, convert, 0)


def _one_line(text: str | None) -> str | None:
    return " ".join(text.splitlines()) if text else None


def _text(field: str) -> _Column:
    return _Column(str, (field,), _one_line)


def _joined(field: str) -> _Column:
    return _Column(str, (field,), lambda members: _one_line(",".join(members or ())))


def _runs_on(platform: str) -> _Column:
    return _Column(bool, ("platforms",), lambda platforms: platform in (platforms or ()))


def _name(title: str, app_type: str | None) -> str | None:
    # An app that is only known from a link has a placeholder for its title, and no type.
    return None if title == UNKNOWN_TITLE and not app_type else _one_line(title)


def _day(day: date | None) -> str | None:
    return f"{day:%b} {day.day}, {day.year}" if day else None


def _price(hundredths: int | None) -> float | None:
    return None if hundredths is None else hundredths / 100


def _languages(languages: Sequence[dict[str, Any]] | None) -> str:
    return str([each["name"] for each in languages or ()])


def _audio_languages(languages: Sequence[dict[str, Any]] | None) -> str:
    return _languages([each for each in languages or () if each["audio"]])


_COLUMNS = {
    "AppID": _Column(int, ("id",)),
    "Name": _Column(str, ("title", "type"), _name),
    "Release date": _Column(str, ("release_date",), _day),
    "Estimated owners": _Column(str, unknown="0 - 0"),
    "Peak CCU": _number(),
    "Required age": _number(),
    "Price": _Column(float, ("price_now",), _price),
    # The data set's own header lacks the comma between these two, which shifts the columns when it is read.
    "Discount": _number("discount_now"),
    "DLC count": _number("dlc_ids", convert=lambda ids: len(ids or ())),
    "About the game": _text("description"),
    "Supported languages": _Column(str, ("languages",), _languages),
    "Full audio languages": _Column(str, ("languages",), _audio_languages),
    "Reviews": _Column(str),
    "Header image": _text("banner_url"),
    "Website": _text("website"),
    "Support url": _Column(str),
    "Support email": _Column(str),
    "Windows": _runs_on("windows"),
    "Mac": _runs_on("mac"),
    "Linux": _runs_on("linux"),
    "Metacritic score": _number("metacritic"),
    "Metacritic url": _Column(str),
    "User score": _number(),
    "Positive": _number("review_positive"),
    "Negative": _number("review_negative"),
    "Score rank": _Column(int),
    "Achievements": _number("achievement_count"),
    "Recommendations": _number("review_count"),
    "Notes": _text("content_notes"),
    "Average playtime forever": _number(),
    "Average playtime two weeks": _number(),
    "Median playtime forever": _number(),
    "Median playtime two weeks": _number(),
    "Developers": _joined("developers"),
    "Publishers": _joined("publishers"),
    "Categories": _joined("features"),
    "Genres": _joined("genres"),
    "Tags": _joined("tags"),
    "Screenshots": _joined("screenshots"),
    "Movies": _joined("trailers"),
}

COLUMN_TYPES = {name: column.type for name, column in _COLUMNS.items()}


def stream(database: Database, config: Config, filters: Filters, period: Period) -> Iterator[list[Row]]:
    fields = sorted({field for column in _COLUMNS.values() for field in column.sources})
    for apps in stream_products(database, config, filters, fields, period):
        yield list(map(_converted, apps))


def _converted(app: Row) -> Row:
    row = {}
    for name, (_, sources, convert, unknown) in _COLUMNS.items():
        value = convert(*(app[field] for field in sources)) if sources else None
        row[name] = unknown if value is None else value
    return row
