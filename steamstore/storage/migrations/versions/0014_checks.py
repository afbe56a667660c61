"""The guard's checks, and the values that it holds."""

import sqlalchemy as sa
from alembic import op

from steamstore.storage.schema.columns import LONG_TEXT, MOMENT

revision = "0014"
down_revision = "0013"


def upgrade() -> None:
    op.create_table(
        "checks",
        sa.Column("source", sa.Unicode(20), nullable=False),
        sa.Column("field", sa.Unicode(40), nullable=False),
        sa.Column("evidence", sa.Unicode(20), nullable=False),
        sa.Column("name", sa.Unicode(40), nullable=False),
        sa.Column("country", sa.Unicode(2), nullable=False),
        sa.Column("latest", LONG_TEXT, nullable=False),
        sa.Column("judged_on", sa.Date),
        sa.Column("is_failing", sa.Boolean, nullable=False),
        sa.Column("example", sa.Unicode(400)),
        sa.Column("accepted_at", MOMENT),
        sa.PrimaryKeyConstraint("source", "field", "evidence", "name", "country", name="pk_checks"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "held_values",
        sa.Column("source", sa.Unicode(20), nullable=False),
        sa.Column("field", sa.Unicode(40), nullable=False),
        sa.Column("kind", sa.Unicode(10), nullable=False),
        sa.Column("product_id", sa.Integer, nullable=False, autoincrement=False),
        sa.Column("country", sa.Unicode(2), nullable=False),
        sa.Column("name", sa.Unicode(40), nullable=False),
        sa.Column("command", sa.Unicode(40), nullable=False),
        sa.Column("observation", LONG_TEXT, nullable=False),
        sa.PrimaryKeyConstraint("source", "field", "kind", "product_id", "country", name="pk_held_values"),
    )
