"""Reviews by day, and what tells whether a download of reviews is complete."""

import sqlalchemy as sa
from alembic import op

from steamstore.storage.schema.columns import MOMENT

revision = "0013"
down_revision = "0012"


def upgrade() -> None:
    op.create_table(
        "review_days",
        sa.Column("app_id", sa.Integer, nullable=False, autoincrement=False),
        sa.Column("day", sa.Date, nullable=False),
        sa.Column("up", sa.Integer, nullable=False),
        sa.Column("down", sa.Integer, nullable=False),
        sa.Column("seen_at", MOMENT, nullable=False),
        sa.PrimaryKeyConstraint("app_id", "day", name="pk_review_days"),
        sqlite_with_rowid=False,
    )
    op.add_column("review_downloads", sa.Column("began_at", MOMENT))
    op.add_column("review_downloads", sa.Column("total", sa.Integer))
    # These cursors are the API host's, so an unfinished pass begins again on the store's route.
    op.execute(sa.table("review_downloads", sa.column("next_cursor")).update().values(next_cursor=sa.null()))
