"""Histories of availability, type, genres and features; revised prices; and tags that wait for a name."""

import json
from collections import defaultdict
from datetime import datetime, time, timedelta
from typing import Any

import sqlalchemy as sa
from alembic import context, op

from steamstore.storage.schema.columns import LONG_TEXT, MOMENT

revision = "0019"
down_revision = "0018"

APPS_PER_BATCH = 5000
SERIES = ("kind", "product_id", "country")
TYPES: dict[str, Any] = {
    **dict.fromkeys(("valid_from", "first_from", "seen_at", "checked_at", "read_at"), MOMENT),
    **dict.fromkeys(("is_available", "is_listed", "is_shown", "is_active"), sa.Boolean()),
    "swept_on": sa.Date(),
    "value": LONG_TEXT,
}


def table_of(name: str, *columns: str) -> sa.TableClause:
    return sa.table(name, *(sa.column(each, TYPES.get(each)) for each in columns))


def create_series(name: str, column: sa.Column[Any]) -> None:
    op.create_table(
        name,
        sa.Column("kind", sa.Unicode(10), nullable=False),
        sa.Column("product_id", sa.Integer, nullable=False, autoincrement=False),
        sa.Column("country", sa.Unicode(2), nullable=False),
        sa.Column("valid_from", MOMENT, nullable=False),
        column,
        sa.PrimaryKeyConstraint(*SERIES, "valid_from", name=f"pk_{name}"),
        sqlite_with_rowid=False,
    )


def upgrade() -> None:
    create_series("availability", sa.Column("is_available", sa.Boolean))
    create_series("price_revisions", sa.Column("revised_at", MOMENT, nullable=False))
    op.create_table(
        "unnamed_tags",
        sa.Column("language", sa.Unicode(20), nullable=False),
        sa.Column("tag_id", sa.Integer, nullable=False, autoincrement=False),
        sa.Column("app_id", sa.Integer, nullable=False, autoincrement=False),
        sa.Column("country", sa.Unicode(2), nullable=False),
        sa.Column("seen_at", MOMENT, nullable=False),
        sa.Column("row_tag_ids", LONG_TEXT, nullable=False),
        sa.PrimaryKeyConstraint("language", "tag_id", "app_id", name="pk_unnamed_tags"),
        sqlite_with_rowid=False,
    )
    op.create_index("ix_unnamed_tags_app_id", "unnamed_tags", ["app_id"])
    create_link_events()
    if not context.is_offline_mode():
        begin_availability()
        begin_field_histories()


def create_link_events() -> None:
    link_events = op.create_table(
        "link_events",
        sa.Column("kind", sa.Unicode(10), nullable=False),
        sa.Column("product_id", sa.Integer, nullable=False, autoincrement=False),
        sa.Column("happened_at", MOMENT, nullable=False),
        sa.Column("event", sa.Unicode(10), nullable=False),
        sa.PrimaryKeyConstraint("kind", "product_id", "happened_at", name="pk_link_events"),
        sqlite_with_rowid=False,
    )
    for kind in ("app", "bundle", "sub"):
        product = table_of(f"{kind}s", "id", "is_active", "scanned_at", "read_at", "listed_on").c
        dead: sa.Select[*tuple[Any, ...]] = sa.select(
            sa.literal_column(f"'{kind}'"), product.id, product.scanned_at, sa.literal_column("'removed'")
        )
        dead = dead.where(product.is_active == sa.false(), product.scanned_at.is_not(None))
        dead = dead.where(product.read_at.is_(None), product.listed_on.is_(None))
        op.execute(link_events.insert().from_select(link_events.c.keys(), dead))


def begin_availability() -> None:
    """A product that is not available now is taken to have gone within a day of when it was last seen."""
    moments = ("first_from", "seen_at", "checked_at", "swept_on")
    current = table_of("current_prices", *SERIES, *moments, "is_available", "is_listed")
    history, price = table_of("availability", *SERIES, "valid_from", "is_available"), current.c
    first = sa.func.coalesce(price.first_from, price.seen_at, price.checked_at)
    still = sa.select(*price[SERIES], first, price.is_available)
    still = still.where(price.is_available == sa.true(), first.is_not(None))
    op.execute(history.insert().from_select(history.c.keys(), still))
    others = sa.select(current).where((price.is_available == sa.false()) | price.is_available.is_(None))
    rows = []
    for row in op.get_bind().execute(others).all():
        states: dict[datetime, bool | None] = {}
        if row.seen_at and row.checked_at:
            states[row.first_from or row.seen_at] = True
            states[min(row.checked_at, row.seen_at + timedelta(days=1))] = False
        elif row.checked_at:
            states[row.checked_at] = False
        elif row.swept_on and not row.is_listed:
            states[datetime.combine(row.swept_on, time())] = None
        series = dict(zip(SERIES, row, strict=False))
        rows += [series | {"valid_from": at, "is_available": state} for at, state in states.items()]
    if rows:
        op.get_bind().execute(history.insert(), rows)


def begin_field_histories() -> None:
    """For the apps that have a history of their other fields. None of these rows is a change."""
    columns = ("kind", "product_id", "field", "valid_from", "source", "language", "value", "is_shown")
    history, apps = table_of("field_history", *columns), table_of("apps", "id", "type", "read_at")
    connection, past, last = op.get_bind(), history.c, -1
    batch = sa.select(apps).order_by(apps.c.id).limit(APPS_PER_BATCH)
    while found := connection.execute(batch.where(apps.c.id > last)).all():
        first, last = found[0].id, found[-1].id
        titles = defaultdict(list)
        query = sa.select(history).where(past.kind == "app", past.product_id.between(first, last))
        for title in connection.execute(query.where(past.field == "title").order_by(past.valid_from)):
            titles[title.product_id].append(title)
        lists = {field: read_lists(field, first, last) for field in ("genres", "features")}
        rows = []
        for app in (each for each in found if each.id in titles):
            earliest = titles[app.id][0]
            language = {title.source: title.language for title in titles[app.id]}.get("page")
            # A type hardly ever changes, so it is taken to have held from the first sighting.
            source = "page" if app.read_at else earliest.source
            stated = [("type", earliest.valid_from, source, None, app.type)]
            stated += [(field, app.read_at, "page", language, lists[field][app.id]) for field in lists]
            rows += [
                ("app", app.id, *said, json.dumps(value, ensure_ascii=False, separators=(",", ":")), True)
                for *said, value in stated
                if value and said[1]
            ]
        if rows:
            connection.execute(history.insert(), [dict(zip(columns, row, strict=True)) for row in rows])


def read_lists(field: str, first: int, last: int) -> dict[int, list[str]]:
    member = table_of(f"app_{field}", "app_id", "position", "name").c
    query = sa.select(member.app_id, member.name).where(member.app_id.between(first, last))
    lists = defaultdict(list)
    for app_id, name in op.get_bind().execute(query.order_by(member.app_id, member.position)):
        lists[app_id].append(name)
    return lists
