"""Buy or wait: how today's price stands against the product's own history. Nothing here predicts."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, replace
from datetime import datetime
from enum import StrEnum
from itertools import takewhile

from sqlalchemy import Connection, select

from steamstore.catalogue.analysis.compare import Discounts, discounts
from steamstore.catalogue.prices import FEWEST_DAYS, price_histories
from steamstore.catalogue.records import PricePoint, ProductSummary
from steamstore.items import ProductKey
from steamstore.money import format_money
from steamstore.storage.bulk import ids_by_kind, select_in
from steamstore.storage.schema.history import current_prices

FEWEST_SALES_FOR_A_HABIT = 2


class VerdictType(StrEnum):
    FREE = "free"
    NEW_LOW = "new_low"
    MATCHES_LOW = "matches_low"
    USUAL_SALE = "usual_sale"
    HAS_BEEN_CHEAPER = "has_been_cheaper"
    NEVER_CHEAPER = "never_cheaper"
    TOO_LITTLE_HISTORY = "too_little_history"
    NO_PRICE = "no_price"

    @property
    def label(self) -> str:
        return _LABELS.get(self) or self.replace("_", " ").capitalize()


_LABELS = {
    VerdictType.NEW_LOW: "A new low",
    VerdictType.MATCHES_LOW: "Matches its lowest",
    VerdictType.USUAL_SALE: "Its usual sale",
}
_BEST_FIRST = (VerdictType.FREE, VerdictType.NEW_LOW, VerdictType.MATCHES_LOW, VerdictType.USUAL_SALE)


@dataclass(frozen=True, slots=True, kw_only=True)
class Verdict:
    type: VerdictType
    label: str
    evidence: str
    days_observed: int
    """For which it is known to have had a price, in today's currency and with today's contents."""
    past_sales: Discounts | None
    """Of the time before any sale that is on now. None if it had no price then."""

    @property
    def history_in_words(self) -> str:
        """Empty if there is none."""
        past = self.past_sales
        watched = f"{self.days_observed:,} day{'' if self.days_observed == 1 else 's'} of history"
        if not (past and past.last_sale_at):
            return f"No past sale in {watched}." if self.days_observed else ""
        last = f"Last on sale {_day(past.last_sale_at)}"
        if past.sales == 1:
            return f"{last}, at {past.deepest_percent}% off: its only past sale in {watched}."
        rate = f" ({past.sales_a_year:g} a year)" if past.sales_a_year else ""
        depth = f"usually {past.usual_percent}% off and at most {past.deepest_percent}%"
        return f"{last}. {past.sales:,} past sales{rate} in {watched}, {depth}."


def verdicts_on(
    connection: Connection, products: Collection[ProductSummary], country: str
) -> dict[ProductKey, Verdict]:
    """The products must carry their prices in `country`."""
    histories, new_contents = defaultdict(list), {}
    for kind, ids in ids_by_kind(each.key for each in products).items():
        for row in price_histories(connection, kind, ids, country):
            histories[kind, row["product_id"]].append(PricePoint(**row))
        price = current_prices.c
        query = select(price.product_id, price.lowest_since).filter_by(kind=kind.value, country=country)
        for row in select_in(connection, query, price.product_id, ids):
            new_contents[kind, row["product_id"]] = row["lowest_since"]
    return {
        each.key: _verdict(each, _comparable(histories[each.key], each.currency, new_contents.get(each.key)))
        for each in products
    }


def verdict_on(connection: Connection, product: ProductSummary, country: str) -> Verdict:
    return verdicts_on(connection, [product], country)[product.key]


def deal_rank(product: ProductSummary, verdict: Verdict) -> tuple[int, int]:
    """Sorts the best deal first: by verdict, then by discount. All that are not on sale come last."""
    is_good = product.discount_now and verdict.type in _BEST_FIRST
    return _BEST_FIRST.index(verdict.type) if is_good else len(_BEST_FIRST), -(product.discount_now or 0)


def _comparable(history: list[PricePoint], currency: str | None, since: datetime | None) -> list[PricePoint]:
    """The part that the lowest price is taken from."""
    kept = list(takewhile(lambda each: not each.final or each.currency == currency, history[::-1]))[::-1]
    if since:
        earlier = [each for each in kept if each.valid_from <= since]
        kept = [*(replace(each, valid_from=since) for each in earlier[-1:]), *kept[len(earlier) :]]
    # An imported price may come without a regular one.
    return [replace(each, regular=each.final) if each.regular is None else each for each in kept]


def _verdict(product: ProductSummary, history: list[PricePoint]) -> Verdict:
    past = whole = discounts(history, product.price_seen_at)
    if product.discount_now and whole and (began := whole.last_sale_at):
        history = [each for each in history if each.valid_from < began]
        past = discounts(history, began)
    days = whole.days_observed if whole else 0
    found, evidence = _judge(product, history, past, days)
    return Verdict(type=found, label=found.label, evidence=evidence, days_observed=days, past_sales=past)


def _judge(
    product: ProductSummary, earlier: list[PricePoint], past: Discounts | None, days: int
) -> tuple[VerdictType, str]:
    price, discount, lowest = product.price_now, product.discount_now, product.price_lowest
    if price is None:
        is_known = product.country or not product.is_active
        return VerdictType.NO_PRICE, "It cannot be bought now." if is_known else "No price has been seen yet."
    if price == 0:
        return VerdictType.FREE, "It is being given away." if discount else "It costs nothing."

    first_seen = f", first seen {_day(product.price_lowest_at)}" if product.price_lowest_at else ""
    if lowest and lowest < price:
        evidence = f"Its lowest is {format_money(lowest, product.currency)}{first_seen}."
        usual = past.usual_percent if past and past.sales >= FEWEST_SALES_FOR_A_HABIT else None
        if discount and usual:
            evidence = f"{discount}% off, against its usual {usual}%. {evidence}"
        is_usual = discount and usual and discount >= usual and days >= FEWEST_DAYS
        return VerdictType.USUAL_SALE if is_usual else VerdictType.HAS_BEEN_CHEAPER, evidence
    if days < FEWEST_DAYS:
        evidence = f"No lower price is known, but a verdict needs {FEWEST_DAYS} days of prices."
        return VerdictType.TOO_LITTLE_HISTORY, evidence
    if not product.is_lowest_now:
        return VerdictType.NEVER_CHEAPER, "No lower price is known" + (
            "." if discount else ", and no sale is on."
        )
    before = min((each.final for each in earlier if each.final), default=None)
    if product.is_new_lowest is False:
        return VerdictType.MATCHES_LOW, f"Its lowest is {format_money(price, product.currency)}{first_seen}."
    if before and before > price:
        return (
            VerdictType.NEW_LOW,
            f"Its lowest before this sale was {format_money(before, product.currency)}.",
        )
    return VerdictType.NEW_LOW, "It has never been seen at this price before."


def _day(moment: datetime) -> str:
    return f"{moment.day} {moment:%b %Y}"
