"""Each notification target's last result, and the true lowest price of a product that was once free."""

import sqlalchemy as sa
from alembic import op

from steamstore.storage.schema.columns import MOMENT

revision = "0018"
down_revision = "0017"

_KEY = ("kind", "product_id", "country")


def upgrade() -> None:
    op.add_column("notify_targets", sa.Column("number", sa.Integer))
    op.add_column("notify_targets", sa.Column("tried_at", MOMENT))
    op.add_column("notify_targets", sa.Column("error", sa.Unicode(400)))
    if not op.get_context().as_sql:
        _correct_lowest_prices(op.get_bind())


def _correct_lowest_prices(connection: sa.Connection) -> None:
    moments = (sa.column(name, MOMENT) for name in ("lowest_at", "lowest_since"))
    current = sa.table("current_prices", *map(sa.column, (*_KEY, "currency", "lowest")), *moments)
    prices = sa.table(
        "prices", *map(sa.column, (*_KEY, "currency", "final")), sa.column("valid_from", MOMENT)
    )
    was_paid = sa.exists().where(*(prices.c[name] == current.c[name] for name in _KEY), prices.c.final > 0)
    for row in connection.execute(sa.select(current).where(current.c.lowest == 0, was_paid)).mappings().all():
        key = {name: row[name] for name in _KEY}
        query = sa.select(prices).filter_by(**key).order_by(prices.c.valid_from.desc())
        paid = []
        # Back to the last change of currency, or to the price that held when the contents last changed.
        for price in connection.execute(query).all():
            if price.currency and price.currency != row["currency"]:
                break
            since = row["lowest_since"] or price.valid_from
            if price.final:
                paid.append((price.final, max(price.valid_from, since)))
            if row["lowest_since"] and price.valid_from <= since:
                break
        if paid:
            lowest, lowest_at = min(paid)
            connection.execute(current.update().filter_by(**key).values(lowest=lowest, lowest_at=lowest_at))
            products = sa.table(
                f"{row['kind']}s", sa.column("id"), sa.column("document_is_stale", sa.Boolean)
            )
            connection.execute(
                products.update().filter_by(id=row["product_id"]).values(document_is_stale=True)
            )
