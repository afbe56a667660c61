"""The lists that a watch was imported from. Existing watches count as added by hand."""

import sqlalchemy as sa
from alembic import op

from steamstore.storage.schema.columns import LONG_TEXT

revision = "0022"
down_revision = "0021"


def upgrade() -> None:
    op.add_column("watches", sa.Column("imported_from", LONG_TEXT))
