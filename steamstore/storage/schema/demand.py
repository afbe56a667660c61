"""How much each app is wanted, and how far the fetching of that has come."""

from typing import Any

from sqlalchemy import BigInteger, Boolean, Column, Date, Index, Integer, Table, Unicode

from steamstore.storage.schema.columns import LONG_TEXT, MOMENT, metadata

LANGUAGE_LENGTH = 20


def _app_id() -> Column[Any]:
    return Column("app_id", Integer, primary_key=True, autoincrement=False)


review_months = Table(
    "review_months",
    metadata,
    _app_id(),
    Column("month", Date, primary_key=True),
    Column("up", Integer, nullable=False),
    Column("down", Integer, nullable=False),
    Column("seen_at", MOMENT, nullable=False),
    sqlite_with_rowid=False,
)

review_days = Table(
    "review_days",
    metadata,
    _app_id(),
    Column("day", Date, primary_key=True),
    Column("up", Integer, nullable=False),
    Column("down", Integer, nullable=False),
    Column("seen_at", MOMENT, nullable=False),
    sqlite_with_rowid=False,
)

ranks = Table(
    "ranks",
    metadata,
    Column("chart", Unicode(20), primary_key=True),
    Column("country", Unicode(2), primary_key=True),
    Column("day", Date, primary_key=True),
    Column("rank", Integer, primary_key=True, autoincrement=False),
    Column("app_id", Integer, nullable=False),
    Index(None, "app_id"),
    sqlite_with_rowid=False,
)

player_counts = Table(
    "player_counts",
    metadata,
    _app_id(),
    Column("seen_at", MOMENT, primary_key=True),
    Column("players", Integer, nullable=False),
    sqlite_with_rowid=False,
)

review_texts = Table(
    "review_texts",
    metadata,
    _app_id(),
    Column("id", BigInteger, primary_key=True, autoincrement=False),
    Column("written_at", MOMENT, nullable=False),
    Column("edited_at", MOMENT, nullable=False),
    Column("language", Unicode(LANGUAGE_LENGTH), nullable=False),
    Column("is_positive", Boolean, nullable=False),
    Column("votes_up", BigInteger, nullable=False),
    Column("votes_funny", BigInteger, nullable=False),
    Column("minutes_played", Integer),
    Column("is_steam_purchase", Boolean, nullable=False),
    Column("is_free_copy", Boolean, nullable=False),
    Column("is_early_access", Boolean, nullable=False),
    Column("text", LONG_TEXT, nullable=False),
    Column("seen_at", MOMENT, nullable=False),
    Index(None, "app_id", "written_at"),
)

review_downloads = Table(
    "review_downloads",
    metadata,
    _app_id(),
    Column("next_cursor", LONG_TEXT),
    Column("newest_edit", MOMENT),
    Column("complete_until", MOMENT),
    Column("began_at", MOMENT),
    Column("total", Integer),
)

demand_checks = Table(
    "demand_checks",
    metadata,
    Column("source", Unicode(20), primary_key=True),
    _app_id(),
    Column("asked_on", Date, nullable=False),
    Column("answered_on", Date),
    sqlite_with_rowid=False,
)
