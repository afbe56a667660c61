"""An index of renamings, through which a search finds former titles."""

import sqlalchemy as sa
from alembic import op

revision = "0021"
down_revision = "0020"


def upgrade() -> None:
    is_renaming = sa.text("change = 'renamed'")
    op.create_index(
        "ix_field_history_renamings",
        "field_history",
        ["change", "valid_from"],
        sqlite_where=is_renaming,
        postgresql_where=is_renaming,
        mssql_where=is_renaming,
    )
