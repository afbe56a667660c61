"""How far each walk has come, and the index by which the most reviewed pages go first."""

import sqlalchemy as sa
from alembic import op

from steamstore.storage.schema.columns import MOMENT

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.create_table(
        "swept_ranges",
        sa.Column("walk", sa.Unicode(40), nullable=False),
        sa.Column("country", sa.Unicode(2), nullable=False),
        sa.Column("first_row", sa.Integer, nullable=False, autoincrement=False),
        sa.Column("row_count", sa.Integer, nullable=False),
        sa.Column("total", sa.Integer, nullable=False),
        sa.Column("swept_on", sa.Date, nullable=False),
        sa.Column("seen_at", MOMENT, nullable=False),
        sa.PrimaryKeyConstraint("walk", "country", "first_row", name="pk_swept_ranges"),
        sqlite_with_rowid=False,
    )
    op.create_index("ix_apps_most_reviewed", "apps", ["review_count", "id", "last_scanned_on", "needs_scan"])
