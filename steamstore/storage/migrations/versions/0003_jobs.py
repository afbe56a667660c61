"""Jobs and their pages."""

from typing import Any

import sqlalchemy as sa
from alembic import op

from steamstore.storage.schema.columns import LONG_TEXT, MOMENT

revision = "0003"
down_revision = "0002"


def required(**types: Any) -> list[sa.Column[Any]]:
    return [sa.Column(name, type_, nullable=False, autoincrement=False) for name, type_ in types.items()]


def optional(**types: Any) -> list[sa.Column[Any]]:
    return [sa.Column(name, type_) for name, type_ in types.items()]


def upgrade() -> None:
    text, small = sa.Unicode, sa.SmallInteger
    op.create_table(
        "jobs",
        sa.Column("id", sa.Integer, nullable=False),
        *required(request_key=text(32), run=text(32), revision=sa.Integer, state=text(12), url=text(1000)),
        *required(depth=small, max_pages=sa.Integer, scope=text(10), priority_class=text(40)),
        *required(timezone=text(64), metadata=LONG_TEXT, page_count=sa.Integer, is_truncated=sa.Boolean),
        *required(created_at=MOMENT),
        *optional(after_id=sa.Integer, reason=text(400), started_at=MOMENT, finished_at=MOMENT),
        sa.PrimaryKeyConstraint("id", name="pk_jobs"),
    )
    op.create_index("ix_jobs_request_key", "jobs", ["request_key"], unique=True)
    op.create_index("ix_jobs_state", "jobs", ["state"])
    op.create_table(
        "job_pages",
        *required(job_id=sa.Integer, number=sa.Integer, digest=text(32), url=text(1000), depth=small),
        *required(state=text(10), fetches=small, imports=small),
        *optional(parent=sa.Integer, status=small, title=text(400), final_url=text(1000), error=text(400)),
        *optional(product_status=text(20), fetched_at=MOMENT),
        sa.PrimaryKeyConstraint("job_id", "number", name="pk_job_pages"),
        sa.ForeignKeyConstraint(["job_id"], ["jobs.id"], name="fk_job_pages_job_id"),
    )
    op.create_index("ix_job_pages_job_id_digest", "job_pages", ["job_id", "digest"], unique=True)
    op.create_index("ix_job_pages_state_job_id_depth", "job_pages", ["state", "job_id", "depth"])
