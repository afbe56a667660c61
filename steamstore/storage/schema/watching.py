"""Watch lists, and the outbox through which every notification passes."""

from sqlalchemy import BigInteger, Column, ForeignKey, Index, Integer, Table, Unicode

from steamstore.storage.schema.columns import DESCRIPTION_LENGTH, MOMENT, REASON_LENGTH, metadata
from steamstore.storage.schema.history import product_key

KEY_LENGTH = 200
SUBJECT_LENGTH = 500

watches = Table(
    "watches",
    metadata,
    *product_key(),
    Column("country", Unicode(2), primary_key=True),
    Column("rule", Unicode(10), nullable=False),
    Column("threshold", BigInteger),
    Column("currency", Unicode(3)),
    Column("created_at", MOMENT, nullable=False),
    sqlite_with_rowid=False,
)

notifications = Table(
    "notifications",
    metadata,
    Column("key", Unicode(KEY_LENGTH), primary_key=True),
    Column("title", Unicode(SUBJECT_LENGTH), nullable=False),
    Column("body", Unicode(DESCRIPTION_LENGTH), nullable=False),
    Column("created_at", MOMENT, nullable=False),
    Index(None, "created_at"),
)

notify_targets = Table(
    "notify_targets",
    metadata,
    Column("target", Unicode(32), primary_key=True),
    Column("first_seen_at", MOMENT, nullable=False),
)

deliveries = Table(
    "deliveries",
    metadata,
    Column("target", Unicode(32), ForeignKey("notify_targets.target"), primary_key=True),
    Column("key", Unicode(KEY_LENGTH), ForeignKey("notifications.key"), primary_key=True),
    Column("attempts", Integer, nullable=False),
    Column("claimed_until", MOMENT),
    Column("retry_at", MOMENT),
    Column("delivered_at", MOMENT),
    Column("error", Unicode(REASON_LENGTH)),
    sqlite_with_rowid=False,
)
