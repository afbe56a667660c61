"""What only searches need: the words of titles, vague release dates, and narrow indexes."""

from sqlalchemy import Column, Date, Index, Integer, Table, Unicode

from steamstore.storage.schema.columns import NAME_LENGTH, TITLE_LENGTH, folded_text, metadata, partial_index
from steamstore.storage.schema.history import current_prices, field_history
from steamstore.storage.schema.products import app_features, app_languages, apps, bundles, subs


def _words(name: str, *more: Column[int]) -> Table:
    return Table(
        name,
        metadata,
        Column("kind", Unicode(10), primary_key=True),
        Column("word", folded_text(TITLE_LENGTH), primary_key=True),
        *more,
        sqlite_with_rowid=False,
    )


# A search looks for parts of words. It reads the distinct words, which are few, and then their products.
known_words = _words("known_words")
title_words = _words("title_words", Column("product_id", Integer, primary_key=True, autoincrement=False))

release_periods = Table(
    "release_periods",
    metadata,
    Column("release_text", Unicode(NAME_LENGTH), primary_key=True),
    Column("first_day", Date, nullable=False),
    Column("last_day", Date, nullable=False),
    sqlite_with_rowid=False,
)


def _index(table: Table, name: str, columns: str, where: str = "") -> Index:
    name, indexed = f"ix_{table.name}_{name}", [table.c[each] for each in columns.split()]
    return partial_index(name, *indexed, where=where) if where else Index(name, *indexed)


_APP_FACTS = (
    "review_count is_active review_percent release_date on_windows on_mac on_linux search_title type "
    "is_coming_soon is_early_access status deck_status"
)
_PRICE_FACTS = "is_available currency sale_ends_at regular"
_ON_SALE = "discount_percent > 0"

_index(apps, "search", f"id {_APP_FACTS}")
_index(bundles, "search", "id is_active search_title status")
_index(subs, "search", "id own_app_id is_active search_title status")
_index(subs, "own_app_id", "own_app_id")
_index(apps, "is_active", "is_active status")
_index(apps, "first_seen_at", "first_seen_at")
_index(apps, "review_count", "review_count")
_index(apps, "review_percent", "review_percent")
_index(apps, "release_date", "release_date release_text")
_index(apps, "search_title", "search_title")
_index(apps, "drm_notice", "drm_notice", where="drm_notice IS NOT NULL")
_index(field_history, "renamings", "change valid_from", where="change = 'renamed'")
_index(app_features, "name", "name app_id")
_index(app_languages, "name", "name app_id")
_index(current_prices, "search", f"country kind product_id final {_PRICE_FACTS} discount_percent")
_index(current_prices, "final", "country kind final product_id")
_index(current_prices, "discount", "country kind discount_percent product_id", where=_ON_SALE)
_index(
    current_prices, "sales", f"country kind product_id discount_percent final {_PRICE_FACTS}", where=_ON_SALE
)
