"""Imports of past prices, and the rows that each added."""

import sqlalchemy as sa
from alembic import op

from steamstore.storage.schema.columns import MOMENT

revision = "0023"
down_revision = "0022"


def upgrade() -> None:
    op.create_table(
        "history_imports",
        sa.Column("id", sa.Integer, nullable=False, autoincrement=False),
        sa.Column("file_name", sa.Unicode(200), nullable=False),
        sa.Column("is_complete", sa.Boolean, nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_history_imports"),
    )
    op.create_table(
        "imported_prices",
        sa.Column("kind", sa.Unicode(10), nullable=False),
        sa.Column("product_id", sa.Integer, nullable=False, autoincrement=False),
        sa.Column("country", sa.Unicode(2), nullable=False),
        sa.Column("valid_from", MOMENT, nullable=False),
        sa.Column("import_id", sa.Integer, nullable=False),
        sa.PrimaryKeyConstraint("kind", "product_id", "country", "valid_from", name="pk_imported_prices"),
        sqlite_with_rowid=False,
    )
    op.create_index("ix_imported_prices_valid_from", "imported_prices", ["valid_from"])
