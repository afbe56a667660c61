"""Followed searches, and notifications that wait to be sent together."""

import sqlalchemy as sa
from alembic import op

from steamstore.storage.schema.columns import LONG_TEXT, MOMENT, folded_text

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    op.add_column(
        "notifications", sa.Column("is_held", sa.Boolean, nullable=False, server_default=sa.false())
    )
    op.create_index("ix_notifications_is_held_created_at", "notifications", ["is_held", "created_at"])
    op.create_table(
        "follows",
        sa.Column("id", sa.Integer, nullable=False),
        sa.Column("name", sa.Unicode(200), nullable=False),
        sa.Column("search_name", folded_text(200), nullable=False),
        sa.Column("filters", LONG_TEXT, nullable=False),
        sa.Column("created_at", MOMENT, nullable=False),
        sa.Column("checked_at", MOMENT, nullable=False),
        sa.Column("matched_at", MOMENT, nullable=False),
        sa.Column("waiting", sa.Integer, nullable=False),
        sa.Column("notified_at", MOMENT),
        sa.PrimaryKeyConstraint("id", name="pk_follows"),
        sa.UniqueConstraint("search_name", name="uq_follows_search_name"),
    )
    op.create_table(
        "follow_matches",
        sa.Column("follow_id", sa.Integer, nullable=False, autoincrement=False),
        sa.Column("kind", sa.Unicode(10), nullable=False),
        sa.Column("product_id", sa.Integer, nullable=False, autoincrement=False),
        sa.Column("left_at", MOMENT),
        sa.PrimaryKeyConstraint("follow_id", "kind", "product_id", name="pk_follow_matches"),
        sa.ForeignKeyConstraint(["follow_id"], ["follows.id"], name="fk_follow_matches_follow_id"),
        sqlite_with_rowid=False,
    )
