"""Apps, bundles and subs, and the ordered lists that belong to each."""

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
    MOMENT,
    NAME_LENGTH,
    TITLE_LENGTH,
    URL_LENGTH,
    metadata,
)


def _products(name: str, *details: Column[Any]) -> Table:
    return Table(
        name,
        metadata,
        Column("id", Integer, primary_key=True, autoincrement=False),
        Column("title", Unicode(TITLE_LENGTH), nullable=False, server_default=UNKNOWN_TITLE),
        Column("search_title", Unicode(TITLE_LENGTH)),
        Column("banner_url", Unicode(URL_LENGTH)),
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
        Column("listing_digest", BigInteger),
        Column("revision", Integer, nullable=False, server_default=text("0")),
        Column("document_is_stale", Boolean, nullable=False, server_default=true()),
        Index(None, "needs_scan", "last_scanned_on", "id"),
        Index(None, "document_is_stale", "id"),
    )


apps = _products(
    "apps",
    Column("type", Unicode(20)),
    Column("short_description", Unicode(DESCRIPTION_LENGTH)),
    Column("release_text", Unicode(NAME_LENGTH)),
    Column("release_date", Date),
    Column("is_coming_soon", Boolean),
    Column("is_early_access", Boolean),
    Column("on_windows", Boolean),
    Column("on_mac", Boolean),
    Column("on_linux", Boolean),
    Column("review_count", Integer),
    Column("review_percent", SmallInteger),
    Column("review_summary", Unicode(NAME_LENGTH)),
    Column("review_source", Unicode(10)),
    Column("metacritic", SmallInteger),
    Column("achievement_count", Integer),
    Column("base_game_id", Integer),
)
bundles = _products(
    "bundles",
    Column("bundle_type", Unicode(20)),
    Column("standing_discount", SmallInteger),
)
subs = _products("subs")

PRODUCTS = {Kind.APP: apps, Kind.BUNDLE: bundles, Kind.SUB: subs}


def _list(name: str, owner: Kind, *members: Column[Any] | Index) -> Table:
    return Table(
        name,
        metadata,
        Column(f"{owner}_id", Integer, ForeignKey(f"{owner}s.id"), primary_key=True, autoincrement=False),
        Column("position", SmallInteger, primary_key=True, autoincrement=False),
        *members,
        sqlite_with_rowid=False,
    )


def _names(name: str) -> Table:
    return _list(
        name,
        Kind.APP,
        Column("name", Unicode(NAME_LENGTH), nullable=False),
        Column("search_name", Unicode(NAME_LENGTH), nullable=False),
        Index(None, "search_name", "app_id"),
    )


def _references(name: str, owner: Kind, column: str) -> Table:
    # No foreign key: a page may name a product that has no row yet.
    return _list(name, owner, Column(column, Integer, nullable=False), Index(None, column))


app_tags = _names("app_tags")
app_genres = _names("app_genres")
app_developers = _names("app_developers")
app_publishers = _names("app_publishers")
app_features = _list("app_features", Kind.APP, Column("name", Unicode(NAME_LENGTH), nullable=False))
app_screenshots = _list("app_screenshots", Kind.APP, Column("url", Unicode(URL_LENGTH), nullable=False))
app_languages = _list(
    "app_languages",
    Kind.APP,
    Column("name", Unicode(NAME_LENGTH), nullable=False),
    Column("has_interface", Boolean, nullable=False),
    Column("has_audio", Boolean, nullable=False),
    Column("has_subtitles", Boolean, nullable=False),
)
app_offers = _list(
    "app_offers",
    Kind.APP,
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
app_dlc = _references("app_dlc", Kind.APP, "dlc_id")
bundle_apps = _references("bundle_apps", Kind.BUNDLE, "app_id")
bundle_subs = _references("bundle_subs", Kind.BUNDLE, "sub_id")
sub_apps = _references("sub_apps", Kind.SUB, "app_id")
