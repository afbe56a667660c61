"""What changes over time: prices by country, review counts, fields, and removals and returns."""

from typing import Any

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Date,
    Double,
    Index,
    Integer,
    SmallInteger,
    Table,
    Unicode,
    false,
)

from steamstore.storage.schema.columns import LONG_TEXT, MOMENT, metadata, partial_index


def product_key() -> list[Column[Any]]:
    return [
        Column("kind", Unicode(10), primary_key=True),
        Column("product_id", Integer, primary_key=True, autoincrement=False),
    ]


def _price() -> list[Column[Any]]:
    return [
        Column("currency", Unicode(3)),
        Column("regular", BigInteger),
        Column("final", BigInteger),
        Column("offer_kind", Unicode(10)),
        Column("offer_id", Integer),
        Column("sale_ends_at", MOMENT),
        Column("is_free_to_keep", Boolean, nullable=False, server_default=false()),
        Column("source", Unicode(10)),
    ]


prices = Table(
    "prices",
    metadata,
    *product_key(),
    Column("country", Unicode(2), primary_key=True),
    Column("valid_from", MOMENT, primary_key=True),
    *_price(),
    Index(None, "valid_from"),
    sqlite_with_rowid=False,
)

current_prices = Table(
    "current_prices",
    metadata,
    *product_key(),
    Column("country", Unicode(2), primary_key=True),
    Column("valid_from", MOMENT),
    *_price(),
    Column("first_from", MOMENT),
    Column("discount_percent", SmallInteger),
    Column("regular_margin", BigInteger),
    Column("price_of_parts", BigInteger),
    Column("lowest", BigInteger),
    Column("lowest_at", MOMENT),
    Column("lowest_since", MOMENT),
    Column("is_available", Boolean),
    Column("seen_at", MOMENT),
    Column("checked_at", MOMENT),
    Column("swept_on", Date),
    Column("is_listed", Boolean, nullable=False, server_default=false()),
    Column("page_offer", Unicode(20)),
    Column("swept_as", Unicode(12)),
    Column("needs_check", Boolean, nullable=False, server_default=false()),
    Column("standing_discount", SmallInteger),
    Index(None, "first_from"),
    sqlite_with_rowid=False,
)

# Kept by the day of the request, so that a rate published late never changes an earlier day's export.
exchange_rates = Table(
    "exchange_rates",
    metadata,
    Column("fetched_on", Date, primary_key=True),
    Column("currency", Unicode(3), primary_key=True),
    Column("rate_date", Date, nullable=False),
    Column("per_dollar", Double, nullable=False),
    sqlite_with_rowid=False,
)

# The rows of `prices` that were written, changed or deleted after their own moment.
price_revisions = Table(
    "price_revisions",
    metadata,
    *product_key(),
    Column("country", Unicode(2), primary_key=True),
    Column("valid_from", MOMENT, primary_key=True),
    Column("revised_at", MOMENT, nullable=False),
    sqlite_with_rowid=False,
)

availability = Table(
    "availability",
    metadata,
    *product_key(),
    Column("country", Unicode(2), primary_key=True),
    Column("valid_from", MOMENT, primary_key=True),
    Column("is_available", Boolean),
    sqlite_with_rowid=False,
)

reviews = Table(
    "reviews",
    metadata,
    Column("app_id", Integer, primary_key=True, autoincrement=False),
    Column("valid_from", MOMENT, primary_key=True),
    Column("review_count", Integer, nullable=False),
    Column("review_percent", SmallInteger),
    Column("source", Unicode(10), nullable=False),
    sqlite_with_rowid=False,
)

events = Table(
    "events",
    metadata,
    *product_key(),
    Column("happened_at", MOMENT, primary_key=True),
    Column("event", Unicode(10), nullable=False),
    Index(None, "happened_at"),
    sqlite_with_rowid=False,
)

# As `events`, for ids that had never shown a product. Those are no news, but decide a past `is_active`.
link_events = Table(
    "link_events",
    metadata,
    *product_key(),
    Column("happened_at", MOMENT, primary_key=True),
    Column("event", Unicode(10), nullable=False),
    sqlite_with_rowid=False,
)

field_history = Table(
    "field_history",
    metadata,
    *product_key(),
    Column("field", Unicode(20), primary_key=True),
    Column("valid_from", MOMENT, primary_key=True),
    Column("source", Unicode(10), primary_key=True),
    Column("is_shown", Boolean, nullable=False),
    Column("value", LONG_TEXT, nullable=False),
    Column("language", Unicode(20)),
    Column("country", Unicode(2)),
    Column("change", Unicode(10)),
    Column("earlier_value", LONG_TEXT),
    partial_index("ix_field_history_changes", "valid_from", where="change IS NOT NULL"),
    sqlite_with_rowid=False,
)
