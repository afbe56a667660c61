"""The watch list: one rule for each product and country."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

from sqlalchemy import Connection, Select, select

from steamstore.config import Config
from steamstore.errors import InputError
from steamstore.items import MAX_ID, Kind, ProductKey
from steamstore.money import format_money, read_money
from steamstore.steam.countries import country_code, currency_of
from steamstore.storage.bulk import replace_rows
from steamstore.storage.queries.loading import load_summaries
from steamstore.storage.queries.records import ProductSummary
from steamstore.storage.schema.watching import watches
from steamstore.storage.writes.registry import register
from steamstore.text import fold

_PERCENTAGE = re.compile(r"-?\s*([0-9]{1,3})(?:[.,]0{1,2})?\s*%?")


class RuleType(StrEnum):
    BELOW = "below"
    DISCOUNT = "discount"
    LOWEST = "lowest"


@dataclass(frozen=True, slots=True)
class Rule:
    """When to notify. Thresholds are inclusive."""

    type: RuleType = RuleType.LOWEST
    threshold: int | None = None
    """Hundredths of `currency` for BELOW, a percentage for DISCOUNT."""
    currency: str | None = None

    def __str__(self) -> str:
        if self.type is RuleType.BELOW:
            return f"{format_money(self.threshold, self.currency)} or less"
        return f"{self.threshold}% off or more" if self.type is RuleType.DISCOUNT else "a new lowest price"

    def accepts(self, currency: str | None, final: int | None, discount: int | None) -> bool:
        """Whether a price is within the threshold. A rule without one accepts none."""
        if final is None or self.threshold is None:
            return False
        if self.type is RuleType.DISCOUNT:
            return (discount or 0) >= self.threshold
        return final == 0 or (currency == self.currency and final <= self.threshold)


@dataclass(slots=True, kw_only=True)
class Watch:
    product: ProductSummary
    """With its price in `country`."""
    country: str
    rule: Rule
    """`str(rule)` says it in words."""
    is_met: bool
    """The price is within the threshold now, or is a sale at the lowest recorded price."""
    created_at: datetime


def read_rule(country: str, *, below: str | None = None, discount: str | None = None) -> Rule:
    """The rule that someone typed: a price in the country's currency, a percentage, or neither."""
    below, discount = (below or "").strip(), (discount or "").strip()
    if below and discount:
        raise InputError("a watch has one rule: give a price or a discount, not both")
    if below:
        currency = currency_of(country)
        return Rule(RuleType.BELOW, read_money(below, currency), currency)
    if discount:
        match = _PERCENTAGE.fullmatch(discount[:20])
        if not match or not 1 <= int(match[1]) <= 100:
            raise InputError(f"{discount[:40]!r} is not a discount: give a whole percentage from 1 to 100")
        return Rule(RuleType.DISCOUNT, int(match[1]))
    return Rule()


def add_watch(connection: Connection, key: ProductKey, country: str, rule: Rule, now: datetime) -> None:
    """Watch a product, in place of any earlier rule for that country, and register it if it is unknown."""
    add_watches(connection, [(key, country, rule)], now)


def add_watches(
    connection: Connection, wanted: Iterable[tuple[ProductKey, str, Rule]], now: datetime
) -> None:
    """As `add_watch`. Of several rules for one product and country, the last stands."""
    rules = {(key, country_code(country)): rule for key, country, rule in wanted}
    if not all(0 < key.id <= MAX_ID for key, _ in rules):
        raise InputError(f"ids run from 1 to {MAX_ID}")
    register(connection, [key for key, _ in rules], now)
    rows = [
        {"kind": key.kind.value, "product_id": key.id, "country": country, "rule": rule.type.value}
        | {"threshold": rule.threshold, "currency": rule.currency, "created_at": now}
        for (key, country), rule in rules.items()
    ]
    replace_rows(connection, watches, rows)


def remove_watch(connection: Connection, key: ProductKey, country: str | None = None) -> int:
    """Stop watching a product, in every country unless one is named. Returns how many watches ended."""
    if not 0 < key.id <= MAX_ID:
        return 0
    statement = watches.delete().filter_by(kind=key.kind.value, product_id=key.id)
    if country:
        statement = statement.filter_by(country=country_code(country))
    return connection.execute(statement).rowcount


def list_watches(connection: Connection, config: Config, key: ProductKey | None = None) -> list[Watch]:
    """Every watch, or those of one product, in order of title."""
    query = select(watches).filter_by(kind=key.kind.value, product_id=key.id) if key else select(watches)
    by_country = defaultdict(list)
    for row in connection.execute(query).all():
        by_country[row.country].append((ProductKey(Kind(row.kind), row.product_id), row))
    found, now = [], config.clock.now()
    for country, rows in by_country.items():
        products = load_summaries(connection, config, [each for each, _ in rows], country)
        for each, row in rows:
            rule = Rule(RuleType(row.rule), row.threshold, row.currency)
            is_met = _is_met(rule, products[each], now)
            found.append(
                Watch(
                    product=products[each],
                    country=country,
                    rule=rule,
                    is_met=is_met,
                    created_at=row.created_at,
                )
            )
    return sorted(found, key=lambda watch: (fold(watch.product.title), watch.product.key, watch.country))


def watched_ids(kind: Kind) -> Select[int]:
    """Selects the ids of the watched products of one kind, each once."""
    return select(watches.c.product_id).where(watches.c.kind == kind.value).distinct()


def _is_met(rule: Rule, product: ProductSummary, now: datetime) -> bool:
    has_ended = product.sale_ends_at is not None and product.sale_ends_at <= now
    if product.price_final is None or has_ended or not (product.is_active and product.is_available):
        return False
    if rule.type is RuleType.LOWEST:
        return bool(product.discount_percent) and product.price_final <= (product.price_lowest or 0)
    return rule.accepts(product.currency, product.price_final, product.discount_percent)
