"""Products, their lists, price and review history, and the crawl's own records."""

from typing import Any

import sqlalchemy as sa
from alembic import op

from steamstore.storage.schema.columns import MOMENT

revision = "0001"
down_revision = None

Column = sa.Column[Any]


def required(name: str, type_: Any, default: Any = None) -> Column:
    return sa.Column(name, type_, nullable=False, server_default=default, autoincrement=False)


def optional(**types: Any) -> list[Column]:
    return [sa.Column(name, type_) for name, type_ in types.items()]


def create(name: str, key: list[Column], *members: Any, indexes: tuple[str, ...] = ()) -> None:
    primary_key = sa.PrimaryKeyConstraint(*(column.name for column in key), name=f"pk_{name}")
    op.create_table(name, *key, *members, primary_key, sqlite_with_rowid=len(key) == 1)
    for index in indexes:
        op.create_index(f"ix_{name}_{index.replace(' ', '_')}", name, index.split())


def create_products(name: str, **details: Any) -> None:
    create(
        name,
        [required("id", sa.Integer)],
        required("title", sa.Unicode(400), "Unknown"),
        *optional(search_title=sa.Unicode(400), banner_url=sa.Unicode(1000)),
        required("is_active", sa.Boolean, sa.true()),
        required("status", sa.Unicode(20), "new"),
        required("last_scanned_on", sa.Date, "2000-01-01"),
        *optional(redirects_to=sa.Unicode(20), **details),
        *optional(first_seen_at=MOMENT, scanned_at=MOMENT, read_at=MOMENT, listed_on=sa.Date),
        required("needs_scan", sa.Boolean, sa.false()),
        *optional(lists_digest=sa.BigInteger, listing_digest=sa.BigInteger),
        required("revision", sa.Integer, sa.text("0")),
        required("document_is_stale", sa.Boolean, sa.true()),
        indexes=("needs_scan last_scanned_on id", "document_is_stale id"),
    )


def create_list(name: str, *members: Column, index: str = "") -> None:
    owner = name.split("_")[0]
    create(
        name,
        [required(f"{owner}_id", sa.Integer), required("position", sa.SmallInteger)],
        *members,
        sa.ForeignKeyConstraint([f"{owner}_id"], [f"{owner}s.id"], name=f"fk_{name}_{owner}_id"),
        indexes=(index,) if index else (),
    )


def product_key(*more: Column) -> list[Column]:
    return [required("kind", sa.Unicode(10)), required("product_id", sa.Integer), *more]


def price() -> list[Column]:
    return [
        *optional(currency=sa.Unicode(3), regular=sa.BigInteger, final=sa.BigInteger),
        *optional(offer_kind=sa.Unicode(10), offer_id=sa.Integer, sale_ends_at=MOMENT),
        required("is_free_to_keep", sa.Boolean, sa.false()),
        *optional(source=sa.Unicode(10)),
    ]


def upgrade() -> None:
    create_products(
        "apps",
        type=sa.Unicode(20),
        short_description=sa.Unicode(2000),
        release_text=sa.Unicode(200),
        release_date=sa.Date,
        **dict.fromkeys(
            ("is_coming_soon", "is_early_access", "on_windows", "on_mac", "on_linux"), sa.Boolean
        ),
        review_count=sa.Integer,
        review_percent=sa.SmallInteger,
        review_summary=sa.Unicode(200),
        review_source=sa.Unicode(10),
        metacritic=sa.SmallInteger,
        achievement_count=sa.Integer,
        base_game_id=sa.Integer,
    )
    create_products("bundles", bundle_type=sa.Unicode(20), standing_discount=sa.SmallInteger)
    create_products("subs")

    for name in ("app_tags", "app_genres", "app_developers", "app_publishers"):
        names = (required("name", sa.Unicode(200)), required("search_name", sa.Unicode(200)))
        create_list(name, *names, index="search_name app_id")
    create_list("app_features", required("name", sa.Unicode(200)))
    create_list("app_screenshots", required("url", sa.Unicode(1000)))
    create_list(
        "app_languages",
        required("name", sa.Unicode(200)),
        *(required(f"has_{part}", sa.Boolean) for part in ("interface", "audio", "subtitles")),
    )
    create_list(
        "app_offers",
        *optional(offer_kind=sa.Unicode(10), offer_id=sa.Integer, name=sa.Unicode(400)),
        required("country", sa.Unicode(2)),
        *optional(currency=sa.Unicode(3), regular=sa.BigInteger, final=sa.BigInteger),
        *optional(standing_discount=sa.SmallInteger),
        index="offer_id",
    )
    references = {"app_dlc": "dlc_id", "bundle_apps": "app_id", "bundle_subs": "sub_id", "sub_apps": "app_id"}
    for name, column in references.items():
        create_list(name, required(column, sa.Integer), index=column)

    price_key = product_key(required("country", sa.Unicode(2)), required("valid_from", MOMENT))
    create("prices", price_key, *price(), indexes=("valid_from",))
    create(
        "current_prices",
        product_key(required("country", sa.Unicode(2))),
        *optional(valid_from=MOMENT),
        *price(),
        *optional(discount_percent=sa.SmallInteger, price_of_parts=sa.BigInteger),
        *optional(lowest=sa.BigInteger, lowest_at=MOMENT, is_available=sa.Boolean),
        *optional(seen_at=MOMENT, checked_at=MOMENT, swept_on=sa.Date),
        required("is_listed", sa.Boolean, sa.false()),
        *optional(page_offer=sa.Unicode(20)),
    )
    create(
        "reviews",
        [required("app_id", sa.Integer), required("valid_from", MOMENT)],
        required("review_count", sa.Integer),
        *optional(review_percent=sa.SmallInteger),
        required("source", sa.Unicode(10)),
    )
    event_key = product_key(required("happened_at", MOMENT))
    create("events", event_key, required("event", sa.Unicode(10)), indexes=("happened_at",))

    create(
        "failures",
        product_key(),
        required("failed_on", sa.Date),
        required("failed_at", MOMENT),
        required("attempts", sa.SmallInteger),
        *optional(retry_at=MOMENT),
        required("reason", sa.Unicode(400)),
    )
    crawl_day = [required("queue", sa.Unicode(40)), required("day", sa.Date)]
    create("crawl_days", crawl_day, required("started_at", MOMENT))
