"""Runs, troubles, and the mark of a demo's database."""

import sqlalchemy as sa
from alembic import op

from steamstore.storage.schema.columns import MOMENT

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    counts = ("requests", "pages", "new_products", "new_prices")
    op.create_table(
        "runs",
        sa.Column("id", sa.Integer, nullable=False),
        sa.Column("command", sa.Unicode(40), nullable=False),
        sa.Column("host", sa.Unicode(200), nullable=False),
        sa.Column("countries", sa.Unicode(400), nullable=False),
        sa.Column("started_at", MOMENT, nullable=False),
        sa.Column("seen_at", MOMENT, nullable=False),
        sa.Column("outcome", sa.Unicode(12), nullable=False),
        sa.Column("reason", sa.Unicode(400)),
        *(sa.Column(name, sa.Integer, nullable=False) for name in counts),
        sa.PrimaryKeyConstraint("id", name="pk_runs"),
    )
    op.create_index("ix_runs_outcome", "runs", ["outcome"])
    op.create_table(
        "troubles",
        sa.Column("name", sa.Unicode(200), nullable=False),
        sa.Column("summary", sa.Unicode(400), nullable=False),
        sa.Column("command", sa.Unicode(40)),
        sa.Column("began_at", MOMENT, nullable=False),
        sa.Column("seen_at", MOMENT, nullable=False),
        sa.Column("notice", sa.Unicode(32)),
        sa.PrimaryKeyConstraint("name", name="pk_troubles"),
    )
    op.create_table(
        "data_origin",
        sa.Column("id", sa.Integer, nullable=False, autoincrement=False),
        sa.Column("is_demo", sa.Boolean, nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_data_origin"),
    )
