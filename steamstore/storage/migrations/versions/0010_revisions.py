"""The indexes by which the search cache finds the products that have changed. It serves only SQLite."""

from alembic import op

revision = "0010"
down_revision = "0009"


def upgrade() -> None:
    if op.get_context().dialect.name == "sqlite":
        for table in ("apps", "bundles", "subs"):
            op.create_index(f"ix_{table}_revision", table, ["revision"])
