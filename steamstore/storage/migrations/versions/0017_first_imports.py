"""When each country's catalogue, and the pages, were first read."""

import sqlalchemy as sa
from alembic import op

from steamstore.storage.schema.columns import MOMENT

revision = "0017"
down_revision = "0016"


def upgrade() -> None:
    op.create_table(
        "first_imports",
        sa.Column("name", sa.Unicode(10), nullable=False),
        sa.Column("began_at", MOMENT, nullable=False),
        sa.Column("ended_at", MOMENT),
        sa.PrimaryKeyConstraint("name", name="pk_first_imports"),
    )
