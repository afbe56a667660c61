"""The watch list: one rule for each product and country."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass, replace
from datetime import datetime
from enum import StrEnum
from typing import Any

from sqlalchemy import Connection, select

from steamstore.catalogue.analysis.verdicts import Verdict, VerdictType, deal_rank, verdicts_on
from steamstore.catalogue.loading import load_summaries
from steamstore.catalogue.records import ProductSummary
from steamstore.catalogue.search.conditions import redirected_watches
from steamstore.config import Config
from steamstore.errors import InputError
from steamstore.items import MAX_ID, Kind, ProductKey
from steamstore.steam.countries import country_code
from steamstore.storage.bulk import replace_rows
from steamstore.storage.schema.watching import watches
from steamstore.storage.writes.registry import register
from steamstore.text import fold
from steamstore.watching.rules import Rule, RuleType


@dataclass(slots=True, kw_only=True)
class WatchRecord(ProductSummary):
    """A watched product, with its price in the watch's country, and the watch's rule."""

    rule: RuleType
    threshold: int | None
    threshold_currency: str | None
    is_met: bool
    created_at: datetime
    warning: str | None = None
    """Why it cannot notify, if its country is not crawled."""
    redirects_to: str | None = None
    """The product that its page leads to, as `app/20`. That one's prices notify too."""
    verdict: Verdict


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
    warning: str | None = None
    """Why it cannot notify, if its country is not crawled."""
    leads_to: ProductSummary | None = None
    """The product that its page redirects to, whose prices notify too."""
    verdict: Verdict

    @property
    def priced(self) -> ProductSummary:
        """The product whose price is shown and judged."""
        return self.leads_to or self.product

    def record(self) -> WatchRecord:
        """As `--json` and the API give it."""
        return WatchRecord(
            **asdict(replace(self.product, country=self.country)),
            rule=self.rule.type,
            threshold=self.rule.threshold,
            threshold_currency=self.rule.currency,
            is_met=self.is_met,
            created_at=self.created_at,
            warning=self.warning,
            redirects_to=str(self.leads_to.key) if self.leads_to else None,
            verdict=self.verdict,
        )


class WatchSort(StrEnum):
    BEST = "best"
    DISCOUNT = "discount"
    PRICE = "price"
    ENDS = "ends"
    ADDED = "added"
    TITLE = "title"


_SORT_KEYS: dict[WatchSort, Callable[[Watch], Any]] = {
    WatchSort.BEST: lambda each: (deal_rank(each.priced, each.verdict), not each.is_met),
    WatchSort.DISCOUNT: lambda each: -(each.priced.discount_now or 0),
    WatchSort.PRICE: lambda each: (
        each.priced.price_now is None,
        each.priced.currency if each.priced.price_now else "",
        each.priced.price_now or 0,
    ),
    WatchSort.ENDS: lambda each: (
        not each.priced.discount_now,
        (each.priced.discount_now and each.priced.sale_ends_at) or datetime.max,  # noqa: DTZ901
    ),
    WatchSort.ADDED: lambda each: datetime.max - each.created_at,  # noqa: DTZ901
    WatchSort.TITLE: lambda each: 0,
}


def choose_watches(
    found: list[Watch],
    sort: WatchSort,
    *,
    text: str = "",
    on_sale: bool = False,
    met: bool = False,
    verdict: VerdictType | None = None,
    country: str | None = None,
) -> list[Watch]:
    """Those of `list_watches` that pass every filter. Ties stay in order of title."""
    words = fold(text).split()
    chosen = (
        each
        for each in found
        if all(word in fold(f"{each.product.title} {each.priced.title}") for word in words)
        and (each.priced.discount_now or not on_sale)
        and (each.is_met or not met)
        and verdict in (None, each.verdict.type)
        and country in (None, each.country)
    )
    return sorted(chosen, key=_SORT_KEYS[sort])


def count_in_words(found: list[Watch]) -> str:
    on_sale = sum(bool(each.priced.discount_now) for each in found)
    lowest = sum(each.priced.is_lowest_now for each in found)
    at_lowest = f", {lowest:,} at the lowest recorded price" if lowest else ""
    return f"{len(found):,} watched, {on_sale:,} on sale now{at_lowest}."


def add_watch(connection: Connection, key: ProductKey, country: str, rule: Rule, now: datetime) -> None:
    """Watch a product, in place of any earlier rule for that country, and register it if it is unknown."""
    add_watches(connection, [(key, country, rule)], now)


def add_watches(
    connection: Connection, wanted: Iterable[tuple[ProductKey, str, Rule]], now: datetime
) -> None:
    """As `add_watch`. Of several rules for one product and country, the last stands.

    They count as added by hand, until `imported_from` is set.
    """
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
    found, destinations = [], redirected_watches(connection)
    for country, rows in by_country.items():
        keys = {shown for each, _ in rows for shown in (each, destinations.get(each, each))}
        products = load_summaries(connection, config, list(keys), country)
        verdicts = verdicts_on(connection, products.values(), country)
        for each, row in rows:
            leads_to = products.get(destinations[each]) if each in destinations else None
            rule = Rule(RuleType(row.rule), row.threshold, row.currency)
            found.append(
                Watch(
                    product=products[each],
                    country=country,
                    rule=rule,
                    is_met=_is_met(rule, leads_to or products[each]),
                    leads_to=leads_to,
                    verdict=verdicts[(leads_to or products[each]).key],
                    created_at=row.created_at,
                    warning=country_warning(config, [country]),
                )
            )
    return sorted(found, key=lambda watch: (fold(watch.product.title), watch.product.key, watch.country))


def country_warning(config: Config, countries: Iterable[str]) -> str | None:
    """What to tell someone who waits for prices in countries that are not crawled."""
    others = ", ".join(sorted(set(countries) - set(config.countries)))
    advice = f"add {others} on the Settings page, or to STEAMSTORE_COUNTRIES"
    return f"Prices in {others} are not crawled: {advice}." if others else None


def _is_met(rule: Rule, product: ProductSummary) -> bool:
    if rule.type is RuleType.LOWEST:
        return product.is_lowest_now
    return rule.accepts(product.currency, product.price_now, product.discount_now)
