"""The tables and indexes behind searches, titles without punctuation, and exact comparison of names."""

from typing import Any

import sqlalchemy as sa
from alembic import context, op

from steamstore.steam.periods import read_period
from steamstore.storage.schema.columns import fit, folded_text
from steamstore.text import title_key

revision = "0006"
down_revision = "0005"

KINDS = ("app", "bundle", "sub")
NAME_TABLES = ("app_tags", "app_genres", "app_developers", "app_publishers")
ROWS_AT_ONCE = 5000
PRICE_FACTS = "is_available currency sale_ends_at regular"
INDEXES = {
    "apps": {
        "search": "id review_count is_active review_percent release_date on_windows on_mac on_linux "
        "search_title type is_coming_soon is_early_access status deck_status",
        "is_active": "is_active status",
        "review_count": "review_count",
        "review_percent": "review_percent",
        "release_date": "release_date release_text",
        "search_title": "search_title",
    },
    "bundles": {"search": "id is_active search_title status"},
    "subs": {"search": "id own_app_id is_active search_title status"},
    "app_features": {"name": "name app_id"},
    "app_languages": {"name": "name app_id"},
    "current_prices": {
        "search": f"country kind product_id final {PRICE_FACTS} discount_percent",
        "final": "country kind final product_id",
    },
}
ON_SALE = "discount_percent > 0"
PARTIAL_INDEXES = (
    ("current_prices", "discount", "country kind discount_percent product_id", ON_SALE),
    ("current_prices", "sales", f"country kind product_id discount_percent final {PRICE_FACTS}", ON_SALE),
    ("apps", "drm_notice", "drm_notice", "drm_notice IS NOT NULL"),
)


def upgrade() -> None:
    for table in ("apps", "current_prices"):
        op.drop_index(f"ix_{table}_search", table)
    if op.get_context().dialect.name == "mssql":
        collate_folded_columns()
    known_words = create_words("known_words")
    title_words = create_words("title_words", sa.Column("product_id", sa.Integer, autoincrement=False))
    release_periods = op.create_table(
        "release_periods",
        sa.Column("release_text", sa.Unicode(200)),
        sa.Column("first_day", sa.Date, nullable=False),
        sa.Column("last_day", sa.Date, nullable=False),
        sa.PrimaryKeyConstraint("release_text", name="pk_release_periods"),
        sqlite_with_rowid=False,
    )
    if not context.is_offline_mode():
        add_periods(release_periods)
        for kind in KINDS:
            index_titles(kind, title_words)
    words = sa.select(title_words.c.kind, title_words.c.word).distinct()
    op.execute(known_words.insert().from_select(["kind", "word"], words))
    for table, indexes in INDEXES.items():
        for name, columns in indexes.items():
            op.create_index(f"ix_{table}_{name}", table, columns.split())
    for table, name, columns, condition in PARTIAL_INDEXES:
        only: dict[str, Any] = {f"{op.get_context().dialect.name}_where": sa.text(condition)}
        op.create_index(f"ix_{table}_{name}", table, columns.split(), **only)


def collate_folded_columns() -> None:
    for kind in KINDS:
        replace_column(f"{kind}s", "search_title", sa.Column("collated", folded_text(400)))
    replace_column("app_details", "search_description", sa.Column("collated", folded_text(None)))
    for table in NAME_TABLES:
        index = f"ix_{table}_search_name_app_id"
        op.drop_index(index, table)
        collated = sa.Column("collated", folded_text(200), nullable=False, server_default="")
        replace_column(table, "search_name", collated)
        op.create_index(index, table, ["search_name", "app_id"])


def replace_column(table: str, name: str, replacement: sa.Column[str]) -> None:
    # Babelfish refuses COLLATE in ALTER COLUMN, so the column is copied.
    op.add_column(table, replacement)
    op.execute(f"UPDATE {table} SET {replacement.name} = {name}")
    op.drop_column(table, name)
    op.execute(f"EXEC sp_rename '{table}.{replacement.name}', '{name}', 'COLUMN'")


def create_words(name: str, *more: sa.Column[int]) -> sa.Table:
    columns: list[sa.Column[Any]] = [
        sa.Column("kind", sa.Unicode(10)),
        sa.Column("word", folded_text(400)),
        *more,
    ]
    key = sa.PrimaryKeyConstraint(*(column.name for column in columns), name=f"pk_{name}")
    return op.create_table(name, *columns, key, sqlite_with_rowid=False)


def add_periods(release_periods: sa.Table) -> None:
    connection = op.get_bind()
    apps = sa.table("apps", sa.column("release_text"), sa.column("release_date")).c
    vague = sa.select(apps.release_text).where(apps.release_date.is_(None), apps.release_text.is_not(None))
    for text in connection.scalars(vague.distinct()).all():
        if period := read_period(text):
            connection.execute(release_periods.insert().values((text, *period)))


def index_titles(kind: str, title_words: sa.Table) -> None:
    connection = op.get_bind()
    texts = (sa.column(name, sa.Unicode(400)) for name in ("title", "search_title"))
    table = sa.table(f"{kind}s", sa.column("id", sa.Integer), *texts)
    titled = sa.select(table).where(table.c.search_title.is_not(None)).order_by(table.c.id)
    rewrite = table.update().where(table.c.id == sa.bindparam("of_id"))
    last = 0
    while rows := connection.execute(titled.where(table.c.id > last).limit(ROWS_AT_ONCE)).all():
        last = rows[-1].id
        keys = {row.id: fit(title_key(row.title), 400) for row in rows}
        changed = [row.id for row in rows if keys[row.id] != row.search_title]
        if changed:
            connection.execute(rewrite, [{"of_id": each, "search_title": keys[each]} for each in changed])
        entries = [
            {"kind": kind, "word": word, "product_id": each}
            for each, key in keys.items()
            for word in set(key.split())
        ]
        if entries:
            connection.execute(title_words.insert(), entries)
