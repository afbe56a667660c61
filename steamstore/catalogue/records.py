"""The records that queries return, and how they are written as JSON.

Their field names are public: they are those of `--json`, exports and the API. Money is in hundredths, and
times are UTC.
"""

import json
import re
from dataclasses import dataclass, field, fields
from datetime import date, datetime
from enum import StrEnum
from functools import cache
from typing import Any

from steamstore.items import Kind, Language, ProductKey
from steamstore.storage.field_history import FieldChange

# Exports and JSON put fields in order of rank, even across subclasses, so that no column moves.
# Give a new field a rank above that of the last column.
_APPENDED = {"rank": 1}
# JSON may leave these unescaped, although they can control a terminal or be taken for the end of a line.
_UNSAFE = re.compile("[\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


@cache
def field_names(shape: Any) -> tuple[str, ...]:
    """A dataclass's fields, in the order of an export's columns."""
    return tuple(each.name for each in sorted(fields(shape), key=lambda each: each.metadata.get("rank", 0)))


def as_dict(record: Any) -> dict[str, Any]:
    """One level only, unlike `dataclasses.asdict`, which copies every value."""
    return {name: getattr(record, name) for name in field_names(record.__class__)}


def _json_value(value: object) -> object:
    if isinstance(value, date):
        return value.isoformat() + ("Z" if isinstance(value, datetime) else "")
    return as_dict(value)


_encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), default=_json_value).encode


def to_json(value: object) -> str:
    return _UNSAFE.sub(lambda match: f"\\u{ord(match[0]):04x}", _encode(value))


@dataclass(slots=True, kw_only=True)
class ProductSummary:
    """A product and one country's price, without its lists. None means not known."""

    kind: Kind
    id: int
    title: str
    type: str | None = None
    banner_url: str | None = None

    country: str | None = None
    """Whose price this is. None if no price has been looked for."""
    currency: str | None = None
    price_final: int | None = None
    price_regular: int | None = None
    is_free: bool = False
    discount_percent: int | None = None
    sale_ends_at: datetime | None = None
    is_free_to_keep: bool = False
    is_available: bool | None = None
    """False under a region lock; the price is then the last that was seen."""
    price_lowest: int | None = None
    price_lowest_at: datetime | None = None
    price_of_parts: int | None = None
    price_since: datetime | None = None
    price_seen_at: datetime | None = None

    release_text: str | None = None
    release_date: date | None = None
    review_count: int | None = None
    review_percent: int | None = None
    review_summary: str | None = None
    is_active: bool
    status: str

    own_app_id: int | None = field(default=None, metadata=_APPENDED)
    """Of a sub that is only the way to buy one app: that app."""
    price_now: int | None = field(default=None, metadata=_APPENDED)
    """What it costs: the regular price once a sale has ended, and None if it cannot be bought."""
    discount_now: int | None = field(default=None, metadata=_APPENDED)
    """The percentage off `price_now`, or None if no sale is on."""
    sale_has_ended: bool = field(default=False, metadata=_APPENDED)
    """The stored price is that of a sale which has ended since."""
    is_lowest_now: bool = field(default=False, metadata=_APPENDED)
    """On sale at its lowest recorded price, and seen dearer before."""
    price_days_old: int | None = field(default=None, metadata=_APPENDED)
    """Whole days since `price_seen_at`, if that is more than two days ago."""
    is_review_count_partial: bool = field(default=False, metadata={"rank": 2})
    """The count and the percentage are of one language, so the count is a lower bound."""
    price_converted: int | None = field(default=None, metadata={"rank": 3})
    """`price_now` in `converted_currency`. None unless a currency was asked for and both have a rate."""
    converted_currency: str | None = field(default=None, metadata={"rank": 3})
    rates_date: date | None = field(default=None, metadata={"rank": 3})
    """Of the older rate behind `price_converted`. None if no rate was used."""
    is_new_lowest: bool | None = field(default=False, metadata={"rank": 4})
    """`is_lowest_now`, and for the first time. None if so, but the history is too short for that to count."""

    @property
    def review_count_text(self) -> str:
        """`1,234`, or `1,234+` for a lower bound. Empty if there is no count."""
        mark = "+" if self.is_review_count_partial else ""
        return "" if self.review_count is None else f"{self.review_count:,}{mark}"

    @property
    def key(self) -> ProductKey:
        return ProductKey(self.kind, self.id)


@dataclass(slots=True, kw_only=True)
class ProductRecord(ProductSummary):
    """All that is stored about a product, with one country's price."""

    short_description: str | None = None
    is_coming_soon: bool | None = None
    is_early_access: bool | None = None
    metacritic: int | None = None
    achievement_count: int | None = None
    base_game_id: int | None = None
    bundle_type: str | None = None
    standing_discount: int | None = None

    developers: list[str] = field(default_factory=list)
    publishers: list[str] = field(default_factory=list)
    genres: list[str] = field(default_factory=list)
    tags: list[str] = field(default_factory=list)
    features: list[str] = field(default_factory=list)
    platforms: list[str] = field(default_factory=list)
    languages: list[Language] = field(default_factory=list)
    screenshots: list[str] = field(default_factory=list)
    dlc_ids: list[int] = field(default_factory=list)
    bundle_ids: list[int] = field(default_factory=list)
    sub_ids: list[int] = field(default_factory=list)
    app_ids: list[int] = field(default_factory=list)

    redirects_to: str | None = None
    first_seen_at: datetime | None = None
    last_scanned_on: date
    """2000-01-01 until its page is scanned."""
    scanned_at: datetime | None = None
    """When its page was last looked at, whatever that showed: the age of `status`."""
    read_at: datetime | None = None
    """When its page last showed the product: the age of tags, offers and the other details."""
    listed_on: date | None = None
    """The price day on which a sweep last described it."""

    deck_status: str | None = field(default=None, metadata=_APPENDED)
    drm_notice: str | None = field(default=None, metadata=_APPENDED)
    review_positive: int | None = field(default=None, metadata=_APPENDED)
    review_negative: int | None = field(default=None, metadata=_APPENDED)
    recent_review_count: int | None = field(default=None, metadata=_APPENDED)
    recent_review_percent: int | None = field(default=None, metadata=_APPENDED)
    tag_votes: dict[str, int] = field(default_factory=dict, metadata=_APPENDED)
    similar_app_ids: list[int] = field(default_factory=list, metadata=_APPENDED)
    controller_support: str | None = field(default=None, metadata=_APPENDED)
    website: str | None = field(default=None, metadata=_APPENDED)
    franchise: str | None = field(default=None, metadata=_APPENDED)
    age_rating: str | None = field(default=None, metadata=_APPENDED)
    account_notice: str | None = field(default=None, metadata=_APPENDED)
    anti_cheat_notice: str | None = field(default=None, metadata=_APPENDED)
    content_notes: str | None = field(default=None, metadata=_APPENDED)
    trailers: list[str] = field(default_factory=list, metadata=_APPENDED)
    requirements: dict[str, dict[str, str]] = field(default_factory=dict, metadata=_APPENDED)
    description: str | None = field(default=None, metadata=_APPENDED)
    review_languages: dict[str, int] = field(default_factory=dict, metadata=_APPENDED)


@dataclass(slots=True, kw_only=True)
class PricePoint:
    """A row of `prices`: it holds until the next in the same country. Null amounts mean not for sale."""

    kind: Kind
    product_id: int
    country: str
    valid_from: datetime
    currency: str | None
    regular: int | None
    final: int | None
    discount_percent: int | None
    sale_ends_at: datetime | None
    is_free_to_keep: bool
    offer_kind: str | None
    offer_id: int | None
    source: str | None


@dataclass(slots=True, kw_only=True)
class ConvertedPricePoint(PricePoint):
    """With `final` converted at the rates of the day of `valid_from`."""

    price_converted: int | None
    converted_currency: str
    rates_date: date | None


@dataclass(slots=True, kw_only=True)
class CountryPrice:
    """The latest word on a product in one country."""

    country: str
    currency: str | None
    regular: int | None
    final: int | None
    discount_percent: int | None
    sale_ends_at: datetime | None
    is_free_to_keep: bool
    is_available: bool | None
    lowest: int | None
    """The lowest recorded in this currency, giveaways aside."""
    lowest_at: datetime | None
    valid_from: datetime | None
    seen_at: datetime | None
    checked_at: datetime | None
    price_now: int | None = None
    """This and the next six are as in `ProductSummary`."""
    discount_now: int | None = None
    sale_has_ended: bool = False
    price_days_old: int | None = None
    price_converted: int | None = None
    converted_currency: str | None = None
    rates_date: date | None = None
    difference_percent: int | None = None
    """How much dearer `price_converted` is than the first country's. Negative if it is cheaper."""


@dataclass(slots=True, kw_only=True)
class ReviewPoint:
    valid_from: datetime
    review_count: int
    review_percent: int | None
    source: str | None = None
    """`partial` for one language's count."""


@dataclass(slots=True, kw_only=True)
class StoredOffer:
    """One way to buy an app, as its page last showed it."""

    kind: str | None
    id: int | None
    name: str | None
    country: str
    currency: str | None
    price_regular: int | None
    price_final: int | None
    standing_discount: int | None


@dataclass(slots=True, kw_only=True)
class Package:
    """A bundle or sub, against the price of buying its apps one by one."""

    product: ProductSummary
    app_count: int
    parts_price: int | None
    """What its apps cost one by one, on the terms that `compared` states."""
    saving: int | None
    """Negative where the parts are cheaper."""
    saving_percent: int | None
    compared: str | None = None
    """What the saving compares, as a phrase to show beside it."""


@dataclass(slots=True, kw_only=True)
class ProductDetails:
    """One product in full. Related products carry their prices in `country`."""

    product: ProductRecord
    country: str
    prices: list[CountryPrice]
    """Configured countries first."""
    history: list[PricePoint]
    """In `country`, oldest first."""
    reviews: list[ReviewPoint]
    offers: list[StoredOffer]
    base_game: ProductSummary | None
    dlc: list[ProductSummary]
    contents: list[ProductSummary]
    package: Package | None
    """The saving of the product itself, if it is a bundle or sub."""
    contained_in: list[Package]
    timeline: list[FieldChange] = field(default_factory=list)
    """The changes of its title, release and other fields with a history, oldest first."""


class ChangeType(StrEnum):
    NEW = "new"
    REMOVED = "removed"
    RETURNED = "returned"
    REPRICED = "repriced"
    RELEASED = "released"
    DELAYED = "delayed"
    RENAMED = "renamed"


@dataclass(slots=True, kw_only=True)
class Change:
    """Only a repricing has a country and prices."""

    change: ChangeType
    happened_at: datetime
    kind: Kind
    id: int
    title: str
    banner_url: str | None
    country: str | None = None
    currency: str | None = None
    price_final: int | None = None
    price_regular: int | None = None
    discount_percent: int | None = None
    earlier_currency: str | None = None
    earlier_final: int | None = None
    earlier_regular: int | None = None
    before: str | None = None
    """With `after`: the title of a renaming, or the release date of a delay."""
    after: str | None = None


@dataclass(slots=True, kw_only=True)
class NameCount:
    name: str
    count: int


@dataclass(slots=True, kw_only=True)
class FailureRecord:
    kind: Kind
    id: int
    title: str
    failed_at: datetime
    attempts: int
    retry_at: datetime | None
    """None once the day's attempts are used up."""
    reason: str
