"""Reviews by language. Also clears two misreadings: a notice of `None`, and a sale's end put a year late."""

import json
from typing import Any

import sqlalchemy as sa
from alembic import context, op

from steamstore.steam.details import names_nothing
from steamstore.storage.schema.columns import LONG_TEXT

revision = "0012"
down_revision = "0011"

NOTICES = (
    ("apps", "id", "drm_notice"),
    *(("app_details", "app_id", name) for name in ("account_notice", "anti_cheat_notice", "content_notes")),
)
# No sale lasts this many months. One that was seen after its stated end seemed to.
MONTHS_TOO_LONG = 10


def upgrade() -> None:
    op.add_column("app_details", sa.Column("review_languages", LONG_TEXT))
    clear_late_sale_ends()
    if not context.is_offline_mode():
        clear_placeholders()


def table_of(name: str, *columns: str) -> sa.TableClause:
    return sa.table(name, *map(sa.column, columns))


def mark_stale(kind: str, ids: Any) -> None:
    products = table_of(f"{kind}s", "id", "document_is_stale")
    op.execute(products.update().where(products.c.id.in_(ids)).values(document_is_stale=sa.true()))


def clear_late_sale_ends() -> None:
    for name in ("current_prices", "prices"):
        table = table_of(name, "kind", "product_id", "valid_from", "sale_ends_at")
        end, start = (
            sa.extract("year", column) * 12 + sa.extract("month", column)
            for column in table.c["sale_ends_at", "valid_from"]
        )
        is_late = table.c.sale_ends_at.is_not(None) & (end - start >= MONTHS_TOO_LONG)
        for kind in ("app", "bundle", "sub"):
            mark_stale(kind, sa.select(table.c.product_id).where(table.c.kind == kind, is_late))
        op.execute(table.update().where(is_late).values(sale_ends_at=sa.null()))


def is_placeholder(notice: str | None) -> bool:
    return notice is not None and names_nothing(notice.partition("; ")[0])


def clear_placeholders() -> None:
    for name, key, column in NOTICES:
        table = table_of(name, key, column)
        notices = op.get_bind().execute(sa.select(table).where(table.c[column].is_not(None))).all()
        for app_id in (app_id for app_id, notice in notices if is_placeholder(notice)):
            op.execute(table.update().where(table.c[key] == app_id).values({column: None}))
            mark_stale("app", [app_id])
    clear_placeholders_in_history()


def clear_placeholders_in_history() -> None:
    """Otherwise the next read of the page would report that the DRM has been removed."""
    history = table_of("field_history", "kind", "product_id", "field", "value", "earlier_value", "change")
    row, null = history.c, json.dumps(None)
    is_drm = (row.kind == "app") & (row.field == "drm_notice")
    named = sa.select(row.product_id, row.value).where(is_drm, row.value != null)
    for app_id, value in op.get_bind().execute(named).all():
        if is_placeholder(json.loads(value)):
            update = history.update().where(is_drm, row.product_id == app_id)
            for column in row["value", "earlier_value"]:
                op.execute(update.where(column == value).values({column: null}))
            is_no_change = (row.value == null) & (row.earlier_value == null)
            op.execute(update.where(is_no_change).values(change=None, earlier_value=None))
