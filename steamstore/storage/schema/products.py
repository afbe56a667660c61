"""Apps, bundles and subs, and the ordered lists that belong to each.

This is where a product's fields are declared. A column made by `_field`, or a list table, stores the
attribute of `Product` that has its name. Writes, corrections, documents and records follow from that.
"""

from enum import Flag, auto
from typing import Any

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Date,
    ForeignKey,
    Index,
    Integer,
    SmallInteger,
    Table,
    Unicode,
    false,
    text,
    true,
)

from steamstore.items import NEVER, UNKNOWN_TITLE, Kind, Status
from steamstore.storage.schema.columns import (
    DESCRIPTION_LENGTH,
    LONG_TEXT,
    MOMENT,
    NAME_LENGTH,
    TITLE_LENGTH,
    URL_LENGTH,
    folded_text,
    metadata,
)

PLATFORMS = ("windows", "mac", "linux")
NOTICE_LENGTH = 400


class Trait(Flag):
    """How a field is written. Without a trait only pages state it, and it is kept when one does not."""

    SWEPT = auto()
    """A sweep can state it too, though it has no history."""
    HISTORY = auto()
    """Its changes are kept in `field_history`, which also decides between pages and sweeps."""
    TRANSLATED = auto()
    """Its history compares only values in the same language."""
    CAN_END = auto()
    """A page that does not state it empties it."""
    REVIEWS = auto()
    """It comes from whichever source is counting the reviews."""


NO_TRAITS = Trait(0)
_TEXT_HISTORY = Trait.HISTORY | Trait.TRANSLATED


def _field(name: str, type_: Any, traits: Trait = NO_TRAITS, **options: Any) -> Column[Any]:
    return Column(name, type_, info={"field": name, "traits": traits}, **options)


def _products(name: str, *details: Column[Any]) -> Table:
    return Table(
        name,
        metadata,
        Column("id", Integer, primary_key=True, autoincrement=False),
        _field("title", Unicode(TITLE_LENGTH), _TEXT_HISTORY, nullable=False, server_default=UNKNOWN_TITLE),
        Column("search_title", folded_text(TITLE_LENGTH)),
        _field("banner_url", Unicode(URL_LENGTH), Trait.SWEPT),
        Column("is_active", Boolean, nullable=False, server_default=true()),
        Column("status", Unicode(20), nullable=False, server_default=Status.NEW.value),
        Column("last_scanned_on", Date, nullable=False, server_default=NEVER.isoformat()),
        Column("redirects_to", Unicode(20)),
        *details,
        Column("first_seen_at", MOMENT),
        Column("scanned_at", MOMENT),
        Column("read_at", MOMENT),
        Column("listed_on", Date),
        Column("needs_scan", Boolean, nullable=False, server_default=false()),
        Column("lists_digest", BigInteger),
        Column("api_listed_at", MOMENT),
        Column("listing_digest", BigInteger),
        Column("search_listed_at", MOMENT),
        Column("search_digest", BigInteger),
        Column("resolve_listed_at", MOMENT),
        Column("resolve_digest", BigInteger),
        Column("revision", Integer, nullable=False, server_default=text("0")),
        Column("document_is_stale", Boolean, nullable=False, server_default=true()),
        Index(None, "needs_scan", "last_scanned_on", "id"),
        Index(None, "document_is_stale", "id"),
    )


apps = _products(
    "apps",
    _field("type", Unicode(20), Trait.HISTORY),
    _field("short_description", Unicode(DESCRIPTION_LENGTH), Trait.SWEPT),
    _field("release_text", Unicode(NAME_LENGTH), _TEXT_HISTORY),
    _field("release_date", Date, _TEXT_HISTORY),
    _field("is_coming_soon", Boolean, Trait.HISTORY),
    _field("is_early_access", Boolean, Trait.HISTORY),
    *(
        Column(f"on_{name}", Boolean, info={"field": "platforms", "traits": Trait.HISTORY})
        for name in PLATFORMS
    ),
    _field("review_count", Integer, Trait.REVIEWS),
    _field("review_percent", SmallInteger, Trait.REVIEWS),
    _field("review_summary", Unicode(NAME_LENGTH), Trait.REVIEWS),
    Column("review_source", Unicode(10)),
    Column("reviews_counted_on", Date),
    _field("metacritic", SmallInteger),
    _field("achievement_count", Integer),
    _field("base_game_id", Integer, Trait.SWEPT),
    _field("deck_status", Unicode(20), Trait.HISTORY),
    _field("drm_notice", Unicode(NOTICE_LENGTH), _TEXT_HISTORY | Trait.CAN_END),
    Column("details_digest", BigInteger),
)
bundles = _products(
    "bundles",
    _field("bundle_type", Unicode(20), Trait.SWEPT),
    _field("standing_discount", SmallInteger, Trait.SWEPT),
)
subs = _products("subs", Column("own_app_id", Integer))

PRODUCTS = {Kind.APP: apps, Kind.BUNDLE: bundles, Kind.SUB: subs}

# Apart from `apps`, whose rows every search and sweep reads. A list or a mapping is stored as JSON.
# The longest columns come last, as SQLite reads a row from its start. Later ones follow them, so that
# no column of an export moves.
app_details = Table(
    "app_details",
    metadata,
    Column("app_id", Integer, ForeignKey("apps.id"), primary_key=True, autoincrement=False),
    _field("review_positive", Integer),
    _field("review_negative", Integer),
    _field("recent_review_count", Integer, Trait.CAN_END),
    _field("recent_review_percent", SmallInteger, Trait.CAN_END),
    _field("tag_votes", LONG_TEXT),
    _field("similar_app_ids", LONG_TEXT),
    _field("controller_support", Unicode(20), Trait.CAN_END),
    _field("website", Unicode(URL_LENGTH), Trait.CAN_END),
    _field("franchise", Unicode(NAME_LENGTH), Trait.CAN_END),
    _field("age_rating", Unicode(NAME_LENGTH), Trait.CAN_END),
    _field("account_notice", Unicode(NOTICE_LENGTH), Trait.CAN_END),
    _field("anti_cheat_notice", Unicode(NOTICE_LENGTH), Trait.CAN_END),
    Column("search_description", folded_text(None)),
    _field("content_notes", LONG_TEXT, Trait.CAN_END),
    _field("trailers", LONG_TEXT),
    _field("requirements", LONG_TEXT),
    _field("description", LONG_TEXT),
    _field("review_languages", LONG_TEXT),
)

tags = Table(
    "tags",
    metadata,
    Column("language", Unicode(20), primary_key=True),
    Column("id", Integer, primary_key=True, autoincrement=False),
    Column("name", Unicode(NAME_LENGTH), nullable=False),
    Column("named_at", MOMENT),
    sqlite_with_rowid=False,
)

# The tags of search rows that had no name when the row was read.
unnamed_tags = Table(
    "unnamed_tags",
    metadata,
    Column("language", Unicode(20), primary_key=True),
    Column("tag_id", Integer, primary_key=True, autoincrement=False),
    Column("app_id", Integer, primary_key=True, autoincrement=False),
    Column("country", Unicode(2), nullable=False),
    Column("seen_at", MOMENT, nullable=False),
    Column("row_tag_ids", LONG_TEXT, nullable=False),
    Index(None, "app_id"),
    sqlite_with_rowid=False,
)


def _list(name: str, field: str, traits: Trait, *members: Column[Any] | Index) -> Table:
    owner = name.partition("_")[0]
    return Table(
        name,
        metadata,
        Column(f"{owner}_id", Integer, ForeignKey(f"{owner}s.id"), primary_key=True, autoincrement=False),
        Column("position", SmallInteger, primary_key=True, autoincrement=False),
        *members,
        sqlite_with_rowid=False,
        info={"field": field, "traits": traits},
    )


def _names(field: str, traits: Trait) -> Table:
    return _list(
        f"app_{field}",
        field,
        traits,
        Column("name", Unicode(NAME_LENGTH), nullable=False),
        Column("search_name", folded_text(NAME_LENGTH), nullable=False),
        Index(None, "search_name", "app_id"),
    )


def _references(name: str, column: str, traits: Trait) -> Table:
    # No foreign key: a page may name a product that has no row yet.
    return _list(name, f"{column}s", traits, Column(column, Integer, nullable=False), Index(None, column))


app_developers = _names("developers", _TEXT_HISTORY)
app_publishers = _names("publishers", _TEXT_HISTORY)
app_genres = _names("genres", _TEXT_HISTORY)
app_tags = _names("tags", _TEXT_HISTORY)
app_features = _list(
    "app_features", "features", _TEXT_HISTORY, Column("name", Unicode(NAME_LENGTH), nullable=False)
)
app_languages = _list(
    "app_languages",
    "languages",
    _TEXT_HISTORY,
    Column("name", Unicode(NAME_LENGTH), nullable=False),
    Column("has_interface", Boolean, nullable=False),
    Column("has_audio", Boolean, nullable=False),
    Column("has_subtitles", Boolean, nullable=False),
)
app_screenshots = _list(
    "app_screenshots", "screenshots", NO_TRAITS, Column("url", Unicode(URL_LENGTH), nullable=False)
)
app_offers = _list(
    "app_offers",
    "offers",
    Trait.CAN_END,
    Column("offer_kind", Unicode(10)),
    Column("offer_id", Integer),
    Column("name", Unicode(TITLE_LENGTH)),
    Column("country", Unicode(2), nullable=False),
    Column("currency", Unicode(3)),
    Column("regular", BigInteger),
    Column("final", BigInteger),
    Column("standing_discount", SmallInteger),
    Index(None, "offer_id"),
)
app_dlc = _references("app_dlc", "dlc_id", Trait.CAN_END)
bundle_apps = _references("bundle_apps", "app_id", Trait.HISTORY | Trait.CAN_END)
bundle_subs = _references("bundle_subs", "sub_id", Trait.HISTORY | Trait.CAN_END)
sub_apps = _references("sub_apps", "app_id", Trait.HISTORY)
