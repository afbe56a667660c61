"""Each day's exchange rates."""

import sqlalchemy as sa
from alembic import op

revision = "0020"
down_revision = "0019"


def upgrade() -> None:
    op.create_table(
        "exchange_rates",
        sa.Column("fetched_on", sa.Date, nullable=False),
        sa.Column("currency", sa.Unicode(3), nullable=False),
        sa.Column("rate_date", sa.Date, nullable=False),
        sa.Column("per_dollar", sa.Double, nullable=False),
        sa.PrimaryKeyConstraint("fetched_on", "currency", name="pk_exchange_rates"),
        sqlite_with_rowid=False,
    )
