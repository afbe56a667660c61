"""Fills the outbox. A notification is written in the transaction of its cause, so neither is lost alone."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from hashlib import blake2b

from sqlalchemy import Connection, select

from steamstore.catalogue.analysis.verdicts import deal_rank, verdicts_on
from steamstore.catalogue.loading import load_summaries
from steamstore.catalogue.search.conditions import redirected_watches
from steamstore.config import Config
from steamstore.items import UNKNOWN_TITLE, Kind, ProductKey
from steamstore.money import format_money
from steamstore.steam.addresses import STORE_HOST, product_path
from steamstore.storage.bulk import Row, select_in
from steamstore.storage.imported import IMPORT
from steamstore.storage.lowest import discount_percent
from steamstore.storage.schema.columns import DESCRIPTION_LENGTH, fit
from steamstore.storage.schema.history import current_prices, prices
from steamstore.storage.schema.products import PRODUCTS
from steamstore.storage.schema.watching import KEY_LENGTH, SUBJECT_LENGTH, notifications, watches
from steamstore.storage.writes.price_rules import SALE_END_GRACE, PriceChange
from steamstore.text import printable
from steamstore.watching.rules import Rule, RuleType

FOLLOW_KEYS = "follow/"
"""How the key of a followed search's notification begins."""

# A price that is back after a longer time without one is news again.
LONGEST_GAP = timedelta(days=14)

_PRICE_KEY = re.compile(r"price/(?P<kind>\w+)/(?P<id>\d+)/(?P<country>\w+)/.+/(?P<final>\d+)")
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


def queue_alerts(connection: Connection, changes: Sequence[PriceChange]) -> int:
    """Queue a notification for each change that a watch waits for, and return how many."""
    if not changes or connection.scalar(_ANY_WATCH) is None:
        return 0
    candidates = [change for change in changes if _is_drop(change) or _is_first_paid_price(change)]
    if not candidates:
        return 0
    destinations = redirected_watches(connection)
    ids = {key.id for key in (*destinations, *(change.key for change in candidates))}
    rules = defaultdict(list)
    for row in select_in(connection, select(watches), watches.c.product_id, ids):
        key = ProductKey(Kind(row["kind"]), row["product_id"])
        for watched in {key, destinations.get(key, key)}:
            rules[watched, row["country"]].append(
                Rule(RuleType(row["rule"]), row["threshold"], row["currency"])
            )
    return sum(
        _alert(connection, change, rule)
        for change in candidates
        for rule in rules.get((change.key, change.country), ())
    )


def price_before_gap(history: Sequence[Row]) -> Row | None:
    """If the last of these rows of `prices` ends a short time with no price in its currency: the one before.

    None too if that one was a sale which has ended since.
    """
    *earlier, last = history
    gap_began = None
    for row in reversed(earlier):
        if row["final"] is not None and row["currency"] == last["currency"]:
            if gap_began is None:
                return None
            end = row["sale_ends_at"]
            return (
                row
                if last["valid_from"] <= (end + SALE_END_GRACE if end else gap_began + LONGEST_GAP)
                else None
            )
        gap_began = row["valid_from"]
    return None


def worded_now(connection: Connection, key: str, title: str, body: str) -> tuple[str, str]:
    """A price alert with what has been learnt since it was queued: the product's name, or a higher price."""
    if not (alert := _PRICE_KEY.fullmatch(key)):
        return title, body
    product = ProductKey(Kind(alert["kind"]), int(alert["id"]))
    headline, *lines = body.split("\n")
    for unnamed in (str(product), UNKNOWN_TITLE):
        if title.startswith(f"{unnamed} is "):
            name = _name_of(connection, product)
            title, headline = (name + text.removeprefix(unnamed) for text in (title, headline))
    query = select(current_prices.c.final, current_prices.c.currency).filter_by(
        kind=product.kind.value, product_id=product.id, country=alert["country"]
    )
    price = connection.execute(query).first()
    if price and (price.final or 0) > int(alert["final"]):
        title += " (ended)"
        headline += f" That has ended: it is now {format_money(price.final, price.currency)}."
    return title, "\n".join([headline, *lines])


def deal_ranks(connection: Connection, config: Config, keys: Sequence[str]) -> dict[str, tuple[int, int]]:
    """For the keys of price alerts, what sorts the best deal first."""
    by_country: dict[str, dict[str, ProductKey]] = defaultdict(dict)
    for alert in filter(None, map(_PRICE_KEY.fullmatch, keys)):
        by_country[alert["country"]][alert[0]] = ProductKey(Kind(alert["kind"]), int(alert["id"]))
    ranks: dict[str, tuple[int, int]] = {}
    for country, alerts in by_country.items():
        products = load_summaries(connection, config, set(alerts.values()), country)
        verdicts = verdicts_on(connection, products.values(), country)
        ranks |= {key: deal_rank(products[each], verdicts[each]) for key, each in alerts.items()}
    return ranks


def _is_drop(change: PriceChange) -> bool:
    """A first price counts too, as at a product's release."""
    return change.final is not None and (change.earlier_final is None or change.final < change.earlier_final)


def _is_first_paid_price(change: PriceChange) -> bool:
    """The store shows some games as free until they get their price."""
    return bool(change.final) and change.earlier_lowest == 0


def _across_gap(connection: Connection, change: PriceChange) -> PriceChange:
    """The change, measured from the last price that the store gave."""
    if change.earlier_final is not None:
        return change
    history = _observed_until(connection, change)
    before = price_before_gap(history) if history else None
    return replace(change, earlier_final=before["final"]) if before else change


def _observed_until(connection: Connection, change: PriceChange) -> list[Row]:
    """The rows of `prices` up to the change's own. Imported ones are left out, as they never notified."""
    query = select(prices).filter_by(
        kind=change.key.kind.value, product_id=change.key.id, country=change.country
    )
    query = query.where(prices.c.valid_from <= change.valid_from).order_by(prices.c.valid_from)
    return [dict(row) for row in connection.execute(query).mappings() if row["source"] != IMPORT]


def _returns_within_a_sale(history: list[Row]) -> bool:
    """Whether the last price was seen earlier in the same sale."""
    places = [place for place, row in enumerate(history) if row["final"] == history[-1]["final"]]
    if len(places) < 2:
        return False
    before, *between, last = history[places[-2] :]
    end = before["sale_ends_at"]
    if not between or before["final"] == before["regular"] or (end and last["valid_from"] > end):
        return False
    if end and end == last["sale_ends_at"]:
        return True
    full_price = (row for row in between if row["final"] and row["final"] == row["regular"])
    if stopped := next(full_price, None):
        return bool(last["valid_from"] - stopped["valid_from"] <= SALE_END_GRACE)
    return bool(last["valid_from"] - between[0]["valid_from"] <= LONGEST_GAP)


def _name_of(connection: Connection, key: ProductKey) -> str:
    title = connection.scalar(select(PRODUCTS[key.kind].c.title).filter_by(id=key.id))
    return printable(title) if title and title != UNKNOWN_TITLE else str(key)


def _alert(connection: Connection, change: PriceChange, rule: Rule) -> bool:
    change = _across_gap(connection, change)
    if not (_is_drop(change) or (rule.type is RuleType.DISCOUNT and _is_first_paid_price(change))):
        return False
    discount = discount_percent(change.regular, change.final)
    matches_lowest = bool(discount and change.final) and change.final == change.earlier_lowest
    if rule.type is not RuleType.LOWEST:
        is_wanted = rule.accepts(change.currency, change.final, discount)
    elif matches_lowest:
        is_wanted = not _returns_within_a_sale(_observed_until(connection, change))
    else:
        is_wanted = (change.final or 0) < (change.earlier_lowest or 0)
    if not is_wanted:
        return False

    headline = (
        f"{_name_of(connection, change.key)} is {price_in_words(change.final, change.currency, discount)}"
    )
    lines = [f"{headline} in {change.country}."]
    if change.earlier_final:
        lines.append(f"It was {format_money(change.earlier_final, change.currency)}.")
    if matches_lowest:
        lines.append("That matches its lowest price.")
    elif change.earlier_lowest:
        lines.append(f"The lowest price before was {format_money(change.earlier_lowest, change.currency)}.")
    lines += [f"You asked to hear of {rule}.", store_address(change.key)]
    key = f"price/{change.key}/{change.country}/{change.valid_from.isoformat()}/{change.final}"
    return queue_notification(connection, key, headline, "\n".join(lines), change.valid_from, hold=True)
