"""Review history, ranks, player counts and review texts."""

import sqlalchemy as sa
from alembic import op

from steamstore.storage.schema.columns import LONG_TEXT, MOMENT

revision = "0009"
down_revision = "0008"


def _app_id() -> sa.Column[int]:
    return sa.Column("app_id", sa.Integer, nullable=False, autoincrement=False)


def upgrade() -> None:
    op.create_table(
        "review_months",
        _app_id(),
        sa.Column("month", sa.Date, nullable=False),
        sa.Column("up", sa.Integer, nullable=False),
        sa.Column("down", sa.Integer, nullable=False),
        sa.Column("seen_at", MOMENT, nullable=False),
        sa.PrimaryKeyConstraint("app_id", "month", name="pk_review_months"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "ranks",
        sa.Column("chart", sa.Unicode(20), nullable=False),
        sa.Column("country", sa.Unicode(2), nullable=False),
        sa.Column("day", sa.Date, nullable=False),
        sa.Column("rank", sa.Integer, nullable=False, autoincrement=False),
        _app_id(),
        sa.PrimaryKeyConstraint("chart", "country", "day", "rank", name="pk_ranks"),
        sqlite_with_rowid=False,
    )
    op.create_index("ix_ranks_app_id", "ranks", ["app_id"])
    op.create_table(
        "player_counts",
        _app_id(),
        sa.Column("seen_at", MOMENT, nullable=False),
        sa.Column("players", sa.Integer, nullable=False),
        sa.PrimaryKeyConstraint("app_id", "seen_at", name="pk_player_counts"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "review_texts",
        _app_id(),
        sa.Column("id", sa.BigInteger, nullable=False, autoincrement=False),
        sa.Column("written_at", MOMENT, nullable=False),
        sa.Column("edited_at", MOMENT, nullable=False),
        sa.Column("language", sa.Unicode(20), nullable=False),
        sa.Column("is_positive", sa.Boolean, nullable=False),
        sa.Column("votes_up", sa.BigInteger, nullable=False),
        sa.Column("votes_funny", sa.BigInteger, nullable=False),
        sa.Column("minutes_played", sa.Integer),
        sa.Column("is_steam_purchase", sa.Boolean, nullable=False),
        sa.Column("is_free_copy", sa.Boolean, nullable=False),
        sa.Column("is_early_access", sa.Boolean, nullable=False),
        sa.Column("text", LONG_TEXT, nullable=False),
        sa.Column("seen_at", MOMENT, nullable=False),
        sa.PrimaryKeyConstraint("app_id", "id", name="pk_review_texts"),
    )
    op.create_index("ix_review_texts_app_id_written_at", "review_texts", ["app_id", "written_at"])
    op.create_table(
        "review_downloads",
        _app_id(),
        sa.Column("next_cursor", LONG_TEXT),
        sa.Column("newest_edit", MOMENT),
        sa.Column("complete_until", MOMENT),
        sa.PrimaryKeyConstraint("app_id", name="pk_review_downloads"),
    )
    op.create_table(
        "demand_checks",
        sa.Column("source", sa.Unicode(20), nullable=False),
        _app_id(),
        sa.Column("asked_on", sa.Date, nullable=False),
        sa.Column("answered_on", sa.Date),
        sa.PrimaryKeyConstraint("source", "app_id", name="pk_demand_checks"),
        sqlite_with_rowid=False,
    )
