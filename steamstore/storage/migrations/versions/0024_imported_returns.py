"""Marks the row by which an import returns to our own price."""

import sqlalchemy as sa
from alembic import op

revision = "0024"
down_revision = "0023"


def upgrade() -> None:
    op.add_column(
        "imported_prices", sa.Column("is_return", sa.Boolean, nullable=False, server_default=sa.false())
    )
