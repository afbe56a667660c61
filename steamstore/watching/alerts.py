"""Fills the outbox. A notification is written in the transaction of its cause, so neither is lost alone."""

from collections.abc import Sequence
from datetime import datetime
from hashlib import blake2b
from typing import TYPE_CHECKING

from sqlalchemy import Connection, select

from steamstore.items import ProductKey
from steamstore.money import format_money
from steamstore.steam.addresses import STORE_HOST, product_path
from steamstore.storage.bulk import Row, select_in
from steamstore.storage.schema.columns import DESCRIPTION_LENGTH, fit
from steamstore.storage.schema.products import PRODUCTS
from steamstore.storage.schema.watching import KEY_LENGTH, SUBJECT_LENGTH, notifications, watches
from steamstore.text import printable
from steamstore.watching.rules import Rule, RuleType

if TYPE_CHECKING:
    from steamstore.storage.writes.price_rules import PriceChange

FOLLOW_KEYS = "follow/"
"""How the key of a followed search's notification begins."""

_ANY_WATCH = select(watches.c.product_id).limit(1)


def queue_notification(
    connection: Connection, key: str, title: str, body: str, now: datetime, *, hold: bool = False
) -> bool:
    """Have every target notified in plain text, unless `key` was queued before. Says whether it is new.

    With `hold` it waits for the end of the crawl or for the digest, and may be sent as a line of a summary.
    """
    row = notification_row(key, title, body, now)
    if is_queued(connection, row["key"]):
        return False
    connection.execute(notifications.insert(), row | {"is_held": hold})
    return True


def is_queued(connection: Connection, key: str) -> bool:
    return bool(connection.scalar(select(notifications.c.created_at).where(notifications.c.key == key)))


def notification_row(key: str, title: str, body: str, now: datetime) -> Row:
    return {
        "key": key if fit(key, KEY_LENGTH) == key else blake2b(key.encode(errors="replace")).hexdigest(),
        "title": fit(printable(title), SUBJECT_LENGTH),
        "body": fit("\n".join(map(printable, body.split("\n"))), DESCRIPTION_LENGTH),
        "created_at": now,
    }


def price_in_words(final: int | None, currency: str | None, discount: int | None = None) -> str:
    """What follows "Portal 2 is"."""
    if final is None:
        return "not for sale"
    return (format_money(final, currency) if final else "free") + (f" ({discount}% off)" if discount else "")


def store_address(key: ProductKey) -> str:
    return f"https://{STORE_HOST}{product_path(key)}"


def queue_alerts(connection: Connection, changes: Sequence["PriceChange"]) -> int:
    """Queue a notification for each change that a watch waits for, and return how many."""
    if not changes or connection.scalar(_ANY_WATCH) is None:
        return 0
    drops = [change for change in changes if _is_drop(change)]
    query = select(watches).where(watches.c.kind.in_({change.key.kind.value for change in drops}))
    rows = select_in(connection, query, watches.c.product_id, {change.key.id for change in drops})
    watched = {(row["kind"], row["product_id"], row["country"]): row for row in rows}
    return sum(
        _alert(connection, change, watch)
        for change in drops
        if (watch := watched.get((*change.key, change.country)))
    )


def _is_drop(change: "PriceChange") -> bool:
    """A first price counts too, as at a product's release."""
    return change.final is not None and (change.earlier_final is None or change.final < change.earlier_final)


def _alert(connection: Connection, change: "PriceChange", watch: Row) -> bool:
    # Imported here because the writes import this module.
    from steamstore.storage.lowest import discount_percent

    rule = Rule(RuleType(watch["rule"]), watch["threshold"], watch["currency"])
    discount = discount_percent(change.regular, change.final)
    is_lowest = (change.final or 0) < (change.earlier_lowest or 0)
    if not (
        is_lowest if rule.type is RuleType.LOWEST else rule.accepts(change.currency, change.final, discount)
    ):
        return False

    table = PRODUCTS[change.key.kind]
    title = printable(connection.execute(select(table.c.title).filter_by(id=change.key.id)).scalar_one())
    headline = f"{title} is {price_in_words(change.final, change.currency, discount)}"
    lines = [f"{headline} in {change.country}."]
    if change.earlier_final is not None:
        lines.append(f"It was {format_money(change.earlier_final, change.currency)}.")
    if change.earlier_lowest is not None:
        lines.append(f"The lowest price before was {format_money(change.earlier_lowest, change.currency)}.")
    lines += [f"You asked to hear of {rule}.", store_address(change.key)]
    key = f"price/{change.key}/{change.country}/{change.valid_from.isoformat()}/{change.final}"
    return queue_notification(connection, key, headline, "\n".join(lines), change.valid_from, hold=True)
