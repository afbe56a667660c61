"""On-demand crawl jobs, and the pages that each has met."""

from sqlalchemy import Boolean, Column, ForeignKey, Index, Integer, SmallInteger, Table, Unicode

from steamstore.storage.schema.columns import (
    LONG_TEXT,
    MOMENT,
    REASON_LENGTH,
    TITLE_LENGTH,
    URL_LENGTH,
    metadata,
)

CLASS_LENGTH = 40

jobs = Table(
    "jobs",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("request_key", Unicode(32), nullable=False),
    Column("run", Unicode(32), nullable=False),
    Column("revision", Integer, nullable=False),
    Column("state", Unicode(12), nullable=False),
    Column("url", Unicode(URL_LENGTH), nullable=False),
    Column("depth", SmallInteger, nullable=False),
    Column("max_pages", Integer, nullable=False),
    Column("scope", Unicode(10), nullable=False),
    Column("priority_class", Unicode(CLASS_LENGTH), nullable=False),
    Column("timezone", Unicode(64), nullable=False),
    Column("after_id", Integer),
    Column("metadata", LONG_TEXT, nullable=False),
    Column("page_count", Integer, nullable=False),
    Column("is_truncated", Boolean, nullable=False),
    Column("reason", Unicode(REASON_LENGTH)),
    Column("created_at", MOMENT, nullable=False),
    Column("started_at", MOMENT),
    Column("finished_at", MOMENT),
    Index(None, "request_key", unique=True),
    Index(None, "state"),
)

job_pages = Table(
    "job_pages",
    metadata,
    Column("job_id", Integer, ForeignKey("jobs.id"), primary_key=True, autoincrement=False),
    Column("number", Integer, primary_key=True, autoincrement=False),
    Column("digest", Unicode(32), nullable=False),
    Column("url", Unicode(URL_LENGTH), nullable=False),
    Column("depth", SmallInteger, nullable=False),
    Column("parent", Integer),
    Column("state", Unicode(10), nullable=False),
    Column("fetches", SmallInteger, nullable=False),
    Column("imports", SmallInteger, nullable=False),
    Column("status", SmallInteger),
    Column("product_status", Unicode(20)),
    Column("title", Unicode(TITLE_LENGTH)),
    Column("final_url", Unicode(URL_LENGTH)),
    Column("error", Unicode(REASON_LENGTH)),
    Column("fetched_at", MOMENT),
    Index(None, "job_id", "digest", unique=True),
    Index(None, "state", "job_id", "depth"),
)
