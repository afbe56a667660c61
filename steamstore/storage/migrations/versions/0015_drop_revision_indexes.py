"""Drops the indexes of products' revisions, which only the search cache read, and only SQLite had."""

from alembic import op

revision = "0015"
down_revision = "0014"


def upgrade() -> None:
    if op.get_context().dialect.name == "sqlite":
        for table in ("apps", "bundles", "subs"):
            op.drop_index(f"ix_{table}_revision", table)
