"""Watch lists, followed searches, and the outbox through which every notification passes."""

from sqlalchemy import BigInteger, Boolean, Column, ForeignKey, Index, Integer, Table, Unicode, false

from steamstore.storage.schema.columns import (
    DESCRIPTION_LENGTH,
    LONG_TEXT,
    MOMENT,
    NAME_LENGTH,
    REASON_LENGTH,
    folded_text,
    metadata,
)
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
    Column("imported_from", LONG_TEXT),
    sqlite_with_rowid=False,
)

follows = Table(
    "follows",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("name", Unicode(NAME_LENGTH), nullable=False),
    Column("search_name", folded_text(NAME_LENGTH), nullable=False, unique=True),
    Column("filters", LONG_TEXT, nullable=False),
    Column("created_at", MOMENT, nullable=False),
    Column("checked_at", MOMENT, nullable=False),
    Column("matched_at", MOMENT, nullable=False),
    Column("waiting", Integer, nullable=False),
    Column("notified_at", MOMENT),
)

follow_matches = Table(
    "follow_matches",
    metadata,
    Column("follow_id", Integer, ForeignKey("follows.id"), primary_key=True, autoincrement=False),
    *product_key(),
    Column("left_at", MOMENT),
    sqlite_with_rowid=False,
)

notifications = Table(
    "notifications",
    metadata,
    Column("key", Unicode(KEY_LENGTH), primary_key=True),
    Column("title", Unicode(SUBJECT_LENGTH), nullable=False),
    Column("body", Unicode(DESCRIPTION_LENGTH), nullable=False),
    Column("created_at", MOMENT, nullable=False),
    Column("is_held", Boolean, nullable=False, server_default=false()),
    Index(None, "created_at"),
    Index(None, "is_held", "created_at"),
)

notify_targets = Table(
    "notify_targets",
    metadata,
    Column("target", Unicode(32), primary_key=True),
    Column("first_seen_at", MOMENT, nullable=False),
    Column("number", Integer),
    Column("tried_at", MOMENT),
    Column("error", Unicode(REASON_LENGTH)),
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
