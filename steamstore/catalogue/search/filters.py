"""Every filter, declared once. The SQL, the command line, the API and the web form follow from `Filters`.

To add one, declare a field there. Unless `conditions` has a function that fits, write its SQL there too.
"""

# ruff: noqa: RUF009  (`declare` returns a dataclass field)

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields, replace
from datetime import date
from enum import Enum, auto
from typing import Any, Self

from steamstore.catalogue.search import conditions, titles
from steamstore.catalogue.search.filter_values import (
    KINDS,
    ChoiceValue,
    Country,
    Day,
    Flag,
    Name,
    Number,
    PriceValue,
    Switch,
    Value,
)
from steamstore.config import read_words
from steamstore.errors import InputError
from steamstore.items import MAX_ID, Kind
from steamstore.steam.countries import country_code, currency_of
from steamstore.storage.schema import products as tables
from steamstore.storage.schema.products import PLATFORMS, apps
from steamstore.text import did_you_mean

DECK_STATUSES = ("verified", "playable", "unsupported", "unknown")
TYPES = ("game", "dlc", "demo", "mod", "software", "video", "hardware", "music", "other")
MAX_IDS = 20_000
MAX_NAMES = 20

_PLATFORM_ALIASES = {"win": "windows", "macos": "mac", "osx": "mac", "steamos": "linux"}


class About(Enum):
    """What a filter's condition is on."""

    PRODUCT = auto()
    APP = auto()
    """Bundles and subs never match."""
    PRICE = auto()


class Repeats(Enum):
    """How several values of one filter combine."""

    ALL = auto()
    """Each value makes a condition of its own."""
    ANY = auto()
    """The values make one condition together."""


@dataclass(frozen=True, kw_only=True)
class Filter:
    name: str
    """The attribute of `Filters`."""
    parameter: str
    """Its name in a query string and, with dashes, on the command line."""
    label: str
    help: str
    value: Value
    where: conditions.Where | None
    """Makes the SQL condition from a value."""
    about: About
    reads: str | None
    """What the condition goes by: a field of `ProductRecord`, or else a phrase for messages."""
    repeats: Repeats | None
    most_values: int
    default: Any
    """The value that means no condition."""

    @property
    def full_help(self) -> str:
        choices = f" One of {', '.join(self.value.choices)}." if isinstance(self.value, ChoiceValue) else ""
        return self.help + choices + (" May be repeated." if self.repeats else "")

    def check(self, given: Any) -> Any:
        """The value, or the tuple of values, in its standard form. Blank text counts as not given."""
        values = [each for each in (given if self.repeats else [given]) if not _is_blank(each)]
        checked = tuple(dict.fromkeys(map(self.value.check, values)))
        if len(checked) > self.most_values:
            raise InputError(f"{self.parameter} takes at most {self.most_values:,} values")
        return checked if self.repeats else next(iter(checked), self.default)


def declare(
    label: str,
    help: str,
    value: Value,
    where: conditions.Where | None = None,
    *,
    about: About = About.APP,
    reads: str | None = None,
    parameter: str = "",
    repeats: Repeats | None = None,
    most_values: int = MAX_NAMES,
    default: Any = None,
) -> Any:
    """A field of `Filters`. The arguments are those of `Filter`; `parameter` defaults to the field's name."""
    declared = {"label": label, "help": help, "value": value, "where": where, "about": about}
    declared |= {"parameter": parameter, "repeats": repeats, "most_values": most_values, "reads": reads}
    return field(default=() if repeats else default, metadata=declared)


def _is_blank(value: object) -> bool:
    return value is None or (isinstance(value, str) and not value.strip())


@dataclass(frozen=True, kw_only=True)
class Filters:
    """Every condition must hold, and bounds are inclusive. With none, every row matches.

    Names ignore case and accents. Prices are in hundredths. Bad values raise InputError.
    """

    # fmt: off
    text: str = declare(
        "Title", "Words of the title in any order, an id, or a store address.",
        Value(), titles.has_words, about=About.PRODUCT, reads="title", parameter="q", default="")
    kind: Kind | None = declare(
        "Kind", "Only this kind of product.", KINDS, about=About.PRODUCT)
    country: str | None = declare(
        "Country", "Whose prices to show and compare, such as DE. It leaves no product out.",
        Country(), about=About.PRODUCT)
    type: str | None = declare(
        "Type", "Only this type of app.",
        ChoiceValue("a type", TYPES, {"soundtrack": "music"}), conditions.equals(apps.c.type), reads="type")
    min_price: int | None = declare(
        "From", "Costs at least this, as on a price tag: 4.99.",
        PriceValue(), conditions.costs_at_least, about=About.PRICE, reads="price_now")
    max_price: int | None = declare(
        "Up to", "Costs at most this, as on a price tag: 19.99. 0 finds what is free.",
        PriceValue(), conditions.costs_at_most, about=About.PRICE, reads="price_now")
    min_discount: int | None = declare(
        "Min. % off", "Is at least this many percent off, in a sale that has not ended.",
        Number("a discount", 100), conditions.is_discounted, about=About.PRICE, reads="price_now")
    at_lowest: bool = declare(
        "At its lowest", "Is on sale at its lowest recorded price, and has been seen dearer.",
        Flag(), conditions.is_at_lowest, about=About.PRICE, reads="price_now", default=False)
    giveaway: bool = declare(
        "Giveaway", "Usually costs money, and is free now.",
        Flag(), conditions.is_giveaway, about=About.PRICE, reads="price_now", default=False)
    watched: bool = declare(
        "Watched", "Is on your watch list, for any country.",
        Flag(), conditions.is_watched, about=About.PRODUCT, reads="the watch list", default=False)
    platforms: tuple[str, ...] = declare(
        "Platform", "Runs on this system.",
        ChoiceValue("a platform", PLATFORMS, _PLATFORM_ALIASES), conditions.runs_on,
        reads="platforms", parameter="platform", repeats=Repeats.ALL)
    min_rating: int | None = declare(
        "Min. % positive", "At least this percentage of its reviews is positive.",
        Number("a rating", 100), conditions.at_least(apps.c.review_percent), reads="review_percent")
    min_reviews: int | None = declare(
        "Min. reviews", "Has at least this many reviews.",
        Number("a number of reviews", MAX_ID), conditions.has_reviews, reads="review_count")
    tags: tuple[str, ...] = declare(
        "Tag", "Has this tag.",
        Name(), conditions.has_name(tables.app_tags), reads="tags", parameter="tag", repeats=Repeats.ALL)
    main_tags: tuple[str, ...] = declare(
        "Main tag", "Has this tag among its first seven, which are those that a search row shows.",
        Name(), conditions.has_main_tag, reads="tags", parameter="main_tag", repeats=Repeats.ALL)
    any_tags: tuple[str, ...] = declare(
        "Any of the tags", "Has at least one of these tags.",
        Name(), conditions.has_any_name(tables.app_tags),
        reads="tags", parameter="any_tag", repeats=Repeats.ANY)
    not_tags: tuple[str, ...] = declare(
        "Without the tag", "Has none of these tags.",
        Name(), conditions.has_no_name(tables.app_tags),
        reads="tags", parameter="not_tag", repeats=Repeats.ANY)
    genres: tuple[str, ...] = declare(
        "Genre", "Has this genre.",
        Name(), conditions.has_name(tables.app_genres),
        reads="genres", parameter="genre", repeats=Repeats.ALL)
    features: tuple[str, ...] = declare(
        "Feature", "Has this feature, such as Steam Cloud.",
        Name(), conditions.has_unfolded_name(tables.app_features),
        reads="features", parameter="feature", repeats=Repeats.ALL)
    languages: tuple[str, ...] = declare(
        "Language", "Supports this language, such as French.",
        Name(), conditions.has_unfolded_name(tables.app_languages),
        reads="languages", parameter="language", repeats=Repeats.ALL)
    developer: str | None = declare(
        "Developer", "A developer's whole name or, if none has that name, a part of one.",
        Name(), conditions.has_company(tables.app_developers), reads="developers")
    publisher: str | None = declare(
        "Publisher", "A publisher's whole name or, if none has that name, a part of one.",
        Name(), conditions.has_company(tables.app_publishers), reads="publishers")
    released_from: date | None = declare(
        "Released from", "Released in or after 2024, 2024-Q2, 2024-05 or 2024-05-17.",
        Day(), conditions.is_released_from, reads="release_date")
    released_to: date | None = declare(
        "Released until", "Released in or before this year, quarter, month or day.",
        Day(is_last=True), conditions.is_released_by, reads="release_date")
    coming_soon: bool | None = declare(
        "Coming soon", "Is not released yet.",
        Switch(), conditions.is_set(apps.c.is_coming_soon), reads="is_coming_soon")
    early_access: bool | None = declare(
        "Early access", "Is in early access.",
        Switch(), conditions.is_set(apps.c.is_early_access), reads="is_early_access")
    deck: tuple[str, ...] = declare(
        "Steam Deck", "Has one of these ratings for the Steam Deck.",
        ChoiceValue("a Deck status", DECK_STATUSES), conditions.has_deck_status,
        reads="deck_status", repeats=Repeats.ANY)
    drm: str | None = declare(
        "DRM", "Its page names this third-party DRM, such as Denuvo; or `any`, or `none`.",
        Name(), conditions.has_drm, reads="drm_notice")
    description: str | None = declare(
        "Description", "Words of the description, in any order.",
        Value(), conditions.is_described_by, reads="description")
    active: bool | None = declare(
        "On the store", "Is still on the store, or has been removed.",
        Switch("inactive"), conditions.is_active, about=About.PRODUCT, reads="is_active")
    ids: tuple[int, ...] = declare(
        "Ids", "Has one of these ids, which may be separated by commas.",
        Number("an id", MAX_ID), conditions.has_id,
        about=About.PRODUCT, repeats=Repeats.ANY, most_values=MAX_IDS)
    hide_own_subs: bool | None = declare(
        "Hide apps' own subs", "Leave out each sub that is only the way to buy one app.",
        Switch("show_own_subs"), conditions.hides_own_subs, about=About.PRODUCT, reads="own_app_id")
    hide_dead_links: bool | None = declare(
        "Hide dead links", "Leave out ids that were linked to but never showed a product.",
        Switch("show_dead_links"), conditions.hides_dead_links, about=About.PRODUCT, reads="status")
    # fmt: on

    def __post_init__(self) -> None:
        for each in FILTERS:
            object.__setattr__(self, each.name, each.check(getattr(self, each.name)))
        if self.max_price is not None and (self.min_price or 0) > self.max_price:
            raise InputError("the least price is above the greatest")
        if self.released_from and self.released_to and self.released_from > self.released_to:
            raise InputError("the first release date is after the last")

    def given(self) -> list[tuple[Filter, Any]]:
        """The filters in use, each with its value or its tuple of values."""
        return [(each, value) for each in FILTERS if (value := getattr(self, each.name)) != each.default]

    @property
    def compares_prices(self) -> bool:
        return any(each.about is About.PRICE for each, _ in self.given())

    @property
    def kinds(self) -> list[Kind]:
        """The kinds of product that can match."""
        is_about_apps = any(each.about is About.APP for each, _ in self.given())
        return [
            kind for kind in ([self.kind] if self.kind else Kind) if kind is Kind.APP or not is_about_apps
        ]

    def for_display(self) -> Self:
        """As pages and terminal tables list: without own subs and dead links, unless those are asked for."""
        if self.ids or self.watched or conditions.named_product(self.text, Kind.APP):
            return self
        hidden = {"hide_own_subs": self.kind is not Kind.SUB, "hide_dead_links": True}
        changes: dict[str, Any] = {name: on for name, on in hidden.items() if getattr(self, name) is None}
        return replace(self, **changes)


FILTERS = tuple(
    Filter(
        **{**each.metadata, "parameter": each.metadata["parameter"] or each.name},
        name=each.name,
        default=each.default,
    )
    for each in fields(Filters)
)
_BY_PARAMETER = {each.parameter: each for each in FILTERS}


def read_filters(parameters: Mapping[str, object] | Iterable[tuple[str, object]], country: str) -> Filters:
    """Reads `{"tag": ["Co-op", "RPG"], "max_price": "9.99"}`, or the pairs of a query string.

    A price is in the currency of the parameter `country`, or else of the `country` given here. None and
    blank text mean no condition, and an unknown name is refused.
    """
    typed: dict[str, list[str]] = {}
    for name, given in parameters.items() if isinstance(parameters, Mapping) else parameters:
        if name not in _BY_PARAMETER:
            raise InputError(f"{name[:40]!r} is not a filter{did_you_mean(name, _BY_PARAMETER)}")
        values = given if isinstance(given, Iterable) and not isinstance(given, str) else [given]
        for value in values:
            if value is not None and (text := str(value).strip()):
                typed.setdefault(name, []).append(text)
    currency = currency_of(country_code(typed.get("country", [country])[-1]))
    declared = {name: _BY_PARAMETER[name] for name in typed}
    return Filters(**{each.name: _read(each, typed[name], currency) for name, each in declared.items()})


def write_filters(filters: Filters) -> list[tuple[str, str]]:
    """The pairs that `read_filters` reads back. Equal filters give equal pairs."""
    return [
        (declared.parameter, declared.value.write(value))
        for declared, given in filters.given()
        for value in (given if declared.repeats else [given])
    ]


def _read(declared: Filter, texts: list[str], currency: str) -> Any:
    if not declared.repeats:
        return declared.value.read(texts[-1], currency)
    if isinstance(declared.value, Number):
        # A list of nothing but separators is refused as typed, or it would match everything.
        texts = read_words(texts) or texts
    return tuple(declared.value.read(text, currency) for text in texts)
