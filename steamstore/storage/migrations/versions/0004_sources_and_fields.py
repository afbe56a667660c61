"""What sweeps of the store's host need, further fields of an app's page, and the history of fields."""

from typing import Any

import sqlalchemy as sa
from alembic import op

from steamstore.storage.schema.columns import LONG_TEXT, MOMENT

revision = "0004"
down_revision = "0003"

text = sa.Unicode
SOURCES = {
    "api_listed_at": MOMENT,
    "search_listed_at": MOMENT,
    "search_digest": sa.BigInteger,
    "resolve_listed_at": MOMENT,
    "resolve_digest": sa.BigInteger,
}
ADDED: dict[str, dict[str, Any]] = {
    "apps": {
        **SOURCES,
        "deck_status": text(20),
        "drm_notice": text(400),
        "reviews_counted_on": sa.Date,
        "details_digest": sa.BigInteger,
    },
    "bundles": SOURCES,
    "subs": {**SOURCES, "own_app_id": sa.Integer},
    "current_prices": {
        "first_from": MOMENT,
        "regular_margin": sa.BigInteger,
        "lowest_since": MOMENT,
        "swept_as": text(12),
    },
}
MARK_OWN_SUBS = """
UPDATE subs SET own_app_id = (
    SELECT MIN(p.product_id) FROM current_prices p
    WHERE p.offer_id = subs.id AND p.offer_kind = 'sub' AND p.kind = 'app' AND NOT EXISTS (
        SELECT 1 FROM sub_apps s WHERE s.sub_id = subs.id AND s.app_id <> p.product_id))
"""
DATE_FIRST_PRICES = """
UPDATE current_prices SET first_from = (
    SELECT MIN(p.valid_from) FROM prices p WHERE p.kind = current_prices.kind
    AND p.product_id = current_prices.product_id AND p.country = current_prices.country)
"""


def columns(*, nullable: bool, **types: Any) -> list[sa.Column[Any]]:
    return [sa.Column(name, type_, nullable=nullable, autoincrement=False) for name, type_ in types.items()]


def upgrade() -> None:
    for table, types in ADDED.items():
        for column in columns(nullable=True, **types):
            op.add_column(table, column)
    op.add_column(
        "current_prices", sa.Column("needs_check", sa.Boolean, nullable=False, server_default=sa.false())
    )
    op.execute("UPDATE apps SET reviews_counted_on = listed_on WHERE review_source = 'batch'")
    op.execute(DATE_FIRST_PRICES)
    op.create_index("ix_current_prices_first_from", "current_prices", ["first_from"])
    op.create_index("ix_current_prices_offer_id", "current_prices", ["offer_id"])
    op.execute(MARK_OWN_SUBS)
    op.drop_index("ix_current_prices_offer_id", "current_prices")

    op.create_table(
        "tags",
        *columns(nullable=False, language=text(20), id=sa.Integer, name=text(200)),
        *columns(nullable=True, named_at=MOMENT),
        sa.PrimaryKeyConstraint("language", "id", name="pk_tags"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "app_details",
        *columns(nullable=False, app_id=sa.Integer),
        *columns(nullable=True, review_positive=sa.Integer, review_negative=sa.Integer),
        *columns(nullable=True, recent_review_count=sa.Integer, recent_review_percent=sa.SmallInteger),
        *columns(nullable=True, tag_votes=LONG_TEXT, similar_app_ids=LONG_TEXT, controller_support=text(20)),
        *columns(nullable=True, website=text(1000), franchise=text(200), age_rating=text(200)),
        *columns(nullable=True, account_notice=text(400), anti_cheat_notice=text(400)),
        *columns(nullable=True, search_description=LONG_TEXT, content_notes=LONG_TEXT, trailers=LONG_TEXT),
        *columns(nullable=True, requirements=LONG_TEXT, description=LONG_TEXT),
        sa.PrimaryKeyConstraint("app_id", name="pk_app_details"),
        sa.ForeignKeyConstraint(["app_id"], ["apps.id"], name="fk_app_details_app_id"),
    )
    op.create_table(
        "field_history",
        *columns(nullable=False, kind=text(10), product_id=sa.Integer, field=text(20), valid_from=MOMENT),
        *columns(nullable=False, source=text(10), is_shown=sa.Boolean, value=LONG_TEXT),
        *columns(nullable=True, language=text(20), country=text(2), change=text(10), earlier_value=LONG_TEXT),
        sa.PrimaryKeyConstraint(
            "kind", "product_id", "field", "valid_from", "source", name="pk_field_history"
        ),
        sqlite_with_rowid=False,
    )
    is_change = sa.text("change IS NOT NULL")
    op.create_index(
        "ix_field_history_changes",
        "field_history",
        ["valid_from"],
        sqlite_where=is_change,
        postgresql_where=is_change,
        mssql_where=is_change,
    )
