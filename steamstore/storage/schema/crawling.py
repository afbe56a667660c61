"""What the crawl must remember even when Redis forgets."""

from sqlalchemy import Column, Date, Index, Integer, SmallInteger, Table, Unicode

from steamstore.storage.schema.columns import MOMENT, REASON_LENGTH, metadata
from steamstore.storage.schema.history import product_key
from steamstore.storage.schema.products import apps

failures = Table(
    "failures",
    metadata,
    *product_key(),
    Column("failed_on", Date, nullable=False),
    Column("failed_at", MOMENT, nullable=False),
    Column("attempts", SmallInteger, nullable=False),
    Column("retry_at", MOMENT),
    Column("reason", Unicode(REASON_LENGTH), nullable=False),
    sqlite_with_rowid=False,
)

crawl_days = Table(
    "crawl_days",
    metadata,
    Column("queue", Unicode(40), primary_key=True),
    Column("day", Date, primary_key=True),
    Column("started_at", MOMENT, nullable=False),
    sqlite_with_rowid=False,
)

swept_ranges = Table(
    "swept_ranges",
    metadata,
    Column("walk", Unicode(40), primary_key=True),
    Column("country", Unicode(2), primary_key=True),
    Column("first_row", Integer, primary_key=True, autoincrement=False),
    Column("row_count", Integer, nullable=False),
    Column("total", Integer, nullable=False),
    Column("swept_on", Date, nullable=False),
    Column("seen_at", MOMENT, nullable=False),
    sqlite_with_rowid=False,
)

first_imports = Table(
    "first_imports",
    metadata,
    Column("name", Unicode(10), primary_key=True),
    Column("began_at", MOMENT, nullable=False),
    Column("ended_at", MOMENT),
)

# The most reviewed pages are read first.
Index("ix_apps_most_reviewed", *apps.c["review_count", "id", "last_scanned_on", "needs_scan"])
