"""Indexes that only searches need. Each covers its queries, so that no search reads the wide rows."""

from sqlalchemy import Index

from steamstore.storage.schema.history import current_prices
from steamstore.storage.schema.products import apps

_APP_FACTS = (
    "id review_count search_title type is_active review_percent release_date on_windows on_mac on_linux"
)
_PRICE_FACTS = "country kind product_id final currency discount_percent is_available sale_ends_at"

Index("ix_apps_search", *(apps.c[name] for name in _APP_FACTS.split()))
Index("ix_apps_first_seen_at", apps.c.first_seen_at)
Index("ix_current_prices_search", *(current_prices.c[name] for name in _PRICE_FACTS.split()))
