"""The standing discount that a bundle's price was read with, and the way from an app to its own sub."""

import sqlalchemy as sa
from alembic import op

revision = "0011"
down_revision = "0010"


def upgrade() -> None:
    op.add_column("current_prices", sa.Column("standing_discount", sa.SmallInteger))
    op.create_index("ix_subs_own_app_id", "subs", ["own_app_id"])
