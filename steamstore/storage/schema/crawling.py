"""What the crawl must remember even when Redis forgets."""

from sqlalchemy import Column, Date, SmallInteger, Table, Unicode

from steamstore.storage.schema.columns import MOMENT, REASON_LENGTH, metadata
from steamstore.storage.schema.history import product_key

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
