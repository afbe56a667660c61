"""The identity by which a database knows its own backups. The next crawl or `up` gives it one."""

import sqlalchemy as sa
from alembic import op

revision = "0016"
down_revision = "0015"


def upgrade() -> None:
    op.add_column("data_origin", sa.Column("identity_key", sa.Unicode(32)))
