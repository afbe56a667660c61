"""Watch lists, the notification outbox, and the indexes for searching."""

from typing import Any

import sqlalchemy as sa
from alembic import op

from steamstore.storage.schema.columns import MOMENT

revision = "0002"
down_revision = "0001"

INDEXES = {
    "notifications": {"created_at": "created_at"},
    "apps": {
        "search": "id review_count search_title type is_active review_percent release_date "
        "on_windows on_mac on_linux",
        "first_seen_at": "first_seen_at",
    },
    "current_prices": {
        "search": "country kind product_id final currency discount_percent is_available sale_ends_at"
    },
}


def columns(*, nullable: bool, **types: Any) -> list[sa.Column[Any]]:
    return [sa.Column(name, type_, nullable=nullable, autoincrement=False) for name, type_ in types.items()]


def upgrade() -> None:
    text = sa.Unicode
    op.create_table(
        "watches",
        *columns(nullable=False, kind=text(10), product_id=sa.Integer, country=text(2), rule=text(10)),
        *columns(nullable=True, threshold=sa.BigInteger, currency=text(3)),
        *columns(nullable=False, created_at=MOMENT),
        sa.PrimaryKeyConstraint("kind", "product_id", "country", name="pk_watches"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "notifications",
        *columns(nullable=False, key=text(200), title=text(500), body=text(2000), created_at=MOMENT),
        sa.PrimaryKeyConstraint("key", name="pk_notifications"),
    )
    op.create_table(
        "notify_targets",
        *columns(nullable=False, target=text(32), first_seen_at=MOMENT),
        sa.PrimaryKeyConstraint("target", name="pk_notify_targets"),
    )
    op.create_table(
        "deliveries",
        *columns(nullable=False, target=text(32), key=text(200), attempts=sa.Integer),
        *columns(nullable=True, claimed_until=MOMENT, retry_at=MOMENT, delivered_at=MOMENT, error=text(400)),
        sa.PrimaryKeyConstraint("target", "key", name="pk_deliveries"),
        sa.ForeignKeyConstraint(["target"], ["notify_targets.target"], name="fk_deliveries_target"),
        sa.ForeignKeyConstraint(["key"], ["notifications.key"], name="fk_deliveries_key"),
        sqlite_with_rowid=False,
    )
    for table, indexes in INDEXES.items():
        for name, members in indexes.items():
            op.create_index(f"ix_{table}_{name}", table, members.split())
