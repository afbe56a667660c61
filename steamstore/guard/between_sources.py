"""Compares what different sources say of the same products, and decides which is wrong if they differ.

1. A source that lacks a value which another states is wrong.
2. Otherwise the one that fewer sources agree with on that product is wrong.
3. On a tie, the one with the lower rate of agreement over the whole sample is wrong.
4. If no other source ever agrees with either, both are.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date
from itertools import permutations
from typing import Any, NamedTuple

from steamstore.clock import Clock
from steamstore.items import (
    PAGE,
    Check,
    Comparison,
    Evidence,
    Findings,
    Kind,
    Listing,
    Offer,
    PriceClaim,
    Product,
    ProductKey,
    Status,
)
from steamstore.money import format_money
from steamstore.steam.routes.sources import APP_DETAILS, ITEMS, SEARCH
from steamstore.text import title_key

# A row shows no reviews below ten, and may be counting one language.
REVIEWS_ALWAYS_SHOWN = 50
POPULAR_REVIEWS = 2000
_TYPES_WITHOUT_PLATFORMS = {"music", "video", "hardware"}
_FULL_DATE = re.compile(r"(?<![Q0-9])[0-9]+[^0-9]+[0-9]+")


class _Price(NamedTuple):
    regular: int
    final: int
    currency: str | None
    margin: int = 0

    def is_near(self, own: int, other: int) -> bool:
        return abs(own - other) <= self.margin

    def __str__(self) -> str:
        final, regular = (format_money(each, self.currency) or "0" for each in (self.final, self.regular))
        return final if self.final == self.regular else f"{final} (regular {regular})"


class _Reviews(NamedTuple):
    number: int
    percent: int | None
    is_lower_bound: bool

    def __str__(self) -> str:
        return f"{self.number:,} reviews" + ("" if self.percent is None else f", {self.percent}% positive")


@dataclass(frozen=True, slots=True)
class _Entry:
    """One reply's description of one product."""

    source: str
    listing: Listing
    price_day: date
    language: str
    contradicted: frozenset[str]
    """The fields that the reply's own checks have failed."""
    may_lag: bool = False
    is_offer: bool = False
    """From the purchase area of an app's page, which gives a package's price and nothing else."""


class _Case(NamedTuple):
    """One test of one product. A value of None means that the source lacks it."""

    field: str
    name: str
    values: dict[str, Any]
    agree: Callable[[Any, Any], bool]


def compare_sources(findings: Sequence[Findings], country: str, clock: Clock) -> list[Comparison]:
    entries = _entries(findings, country, clock)
    tag_ids = {name: tag_id for each in findings for tag_id, name in each.tag_names.items()}
    cases = [
        (key, case)
        for key, found in entries.items()
        for case in (*_price_cases(found), *_detail_cases(key, found, tag_ids))
        if len(case.values) > 1 and any(value is not None for value in case.values.values())
    ]
    rates = _AgreementRates([case for _, case in cases])
    return [
        *(comparison for key, case in cases for comparison in _blame(key, case, rates)),
        *_statuses(findings, entries),
    ]


class _AgreementRates:
    """How often each source agrees with each other one, over the whole sample."""

    def __init__(self, cases: list[_Case]) -> None:
        self._outcomes: dict[tuple[str, str, str], Counter[tuple[str, bool]]] = defaultdict(Counter)
        for case in cases:
            for one, other, agrees in _pairs(case):
                self._outcomes[case.field, case.name, one][other, agrees] += 1

    def of(self, source: str, case: _Case, *, against: str) -> float:
        """The share of agreements with all but `against`."""
        outcomes = self._outcomes[case.field, case.name, source]
        counted = [(agrees, count) for (other, agrees), count in outcomes.items() if other != against]
        return sum(count for agrees, count in counted if agrees) / (sum(count for _, count in counted) or 1)


def _entries(findings: Sequence[Findings], country: str, clock: Clock) -> dict[ProductKey, list[_Entry]]:
    entries: dict[ProductKey, list[_Entry]] = defaultdict(list)
    for each in findings:
        failed: dict[ProductKey | None, frozenset[str]] = defaultdict(frozenset)
        for check, key, mismatch in each.comparisons:
            if mismatch and check.evidence is Evidence.REPLY:
                failed[key] |= {check.field}
        for sweep in each.sweeps:
            may_lag = sweep.source == APP_DETAILS.name and clock.is_early(sweep.seen_at)
            for listing in (listing for listing in sweep.listings if not listing.is_region_locked):
                fields = failed[listing.key] | failed[None]
                entry = _Entry(sweep.source, listing, sweep.price_day, sweep.language, fields, may_lag)
                entries[listing.key].append(entry)
        for scan in each.scans:
            if scan.product and scan.country == country:
                listing = Listing(key=scan.key, product=scan.product)
                fields = (
                    failed[scan.key]
                    | failed[None]
                    | {"price" for name in scan.unread if name == "price_final"}
                )
                entry = _Entry(PAGE, listing, scan.price_day, scan.language, fields)
                entries[scan.key].append(entry)
                for offered in _offered_by(scan.product):
                    entries[offered.key].append(replace(entry, listing=offered, is_offer=True))
    return entries


def _offered_by(app: Product) -> Iterator[Listing]:
    for offer in app.offers if app.kind is Kind.APP else ():
        if offer.kind and offer.id and offer.price_regular:
            package = Product(kind=offer.kind, id=offer.id, title="", currency=app.currency)
            package.price_regular, package.price_final = offer.price_regular, offer.price_final
            package.headline_offer = offer
            yield Listing(key=package.key, product=package)


# Prices


def _price_cases(entries: list[_Entry]) -> Iterator[_Case]:
    price_day = max(entry.price_day for entry in entries)
    has_page = any(entry.source == PAGE and not entry.is_offer for entry in entries)
    usable = [
        entry
        for entry in entries
        if entry.price_day == price_day
        and entry.listing.price_claim is not PriceClaim.DOUBTFUL
        and "price" not in entry.contradicted
        and not (entry.is_offer and has_page)
    ]
    prices: dict[str, _Price | None] = {}
    for entry in usable:
        price = _price_of(entry.listing.product)
        earlier = prices.setdefault(entry.source, price)
        if earlier != price and not (earlier and price and _same_sale(earlier, price)):
            # The price changed between two replies of one source, so there is nothing to compare.
            return
    if any(price and not price.regular for price in prices.values()):
        # Some sources state nothing of a free product, and others give the price of its upgrade.
        prices = {source: price for source, price in prices.items() if price}
    for product in (entry.listing.product for entry in usable):
        prices = _without_other_offers(prices, product) if product else prices
    if not any(price and price.regular for price in prices.values()):
        return
    yield _Case("price", "regular", prices, _same_regular)

    lagging = {entry.source for entry in usable if entry.may_lag}
    current = {source: price for source, price in prices.items() if price and source not in lagging}
    same_offer = {
        source: current[source]
        for one, other in permutations(current, 2)
        if _is_sale_of(current[one], current[other])
        for source in (one, other)
    }
    yield _Case("price", "sale", same_offer, _same_sale)


def _is_sale_of(sale: _Price, other: _Price) -> bool:
    """Whether `sale` is a sale of the offer that `other` prices, which may have taken it for regular."""
    is_same_offer = _same_regular(sale, other) or sale.is_near(sale.final, other.regular)
    return is_same_offer and not sale.is_near(sale.regular, sale.final)


def _price_of(product: Product | None) -> _Price | None:
    if not product or product.price_regular is None or product.price_final is None:
        return None
    offer = product.headline_offer or Offer()
    # Steam rounds a bundle part by part, and not in the same way everywhere.
    rounding = max(10, product.price_regular // 100) if Kind.BUNDLE in (product.kind, offer.kind) else 0
    margin = max(rounding, offer.regular_margin)
    return _Price(product.price_regular, product.price_final, product.currency, margin)


def _without_other_offers(prices: dict[str, _Price | None], product: Product) -> dict[str, _Price | None]:
    """Leaves out the sources that give another of the product's offers than its headline."""
    others = {(offer.price_regular, offer.price_final) for offer in product.offers}
    others.discard((product.price_regular, product.price_final))
    if product.price_regular is None:
        return prices
    return {source: price for source, price in prices.items() if not price or price[:2] not in others}


def _same_regular(one: _Price, other: _Price) -> bool:
    is_near = abs(one.regular - other.regular) <= max(one.margin, other.margin)
    return is_near and (one.currency == other.currency or not one.regular)


def _same_sale(one: _Price, other: _Price) -> bool:
    return _same_regular(one, other) and abs(one.final - other.final) <= max(one.margin, other.margin)


# Other fields


def _detail_cases(key: ProductKey, entries: list[_Entry], tag_ids: dict[str, int]) -> Iterator[_Case]:
    # A source that gives prices alone leaves the title empty.
    described = {
        entry.source: (entry, entry.listing.product)
        for entry in entries
        if entry.listing.product and entry.listing.product.title
    }

    def stating(field: str, but: str = "") -> dict[str, Product]:
        return {
            source: product
            for source, (entry, product) in described.items()
            if field not in entry.contradicted and source != but
        }

    titles = {source: product.title for source, product in stating("title").items()}
    yield _Case("title", "text", titles, lambda one, other: title_key(one) == title_key(other))
    if key.kind is not Kind.APP:
        products = stating("app_ids", but=SEARCH.name if key.kind is Kind.BUNDLE else "")
        contents = {source: sorted(product.app_ids) or None for source, product in products.items()}
        # A source may leave out the apps that are not sold alone.
        yield _Case("app_ids", key.kind.value, contents, lambda one, other: _overlap(one, other) == 1)
        return

    yield _release_case(stating("release"), entries[0])
    partial = {source for source, (entry, _) in described.items() if entry.listing.has_partial_reviews}
    yield _reviews_case(stating("reviews"), partial)
    if not any(product.type in _TYPES_WITHOUT_PLATFORMS for _, product in described.values()):
        systems = {source: each.platforms or None for source, each in stating("platforms").items()}
        if not systems.get(PAGE):
            # A page names them only in its requirements and its offers, and need have neither.
            systems.pop(PAGE, None)
        yield _Case("platforms", "list", systems, lambda one, other: one == other)
    tags = {
        source: ids or None
        for source, product in stating("tags", but=ITEMS.name).items()
        if (ids := product.tag_ids or [tag_ids[name] for name in product.tags if name in tag_ids])
        or not product.tags
    }
    yield _Case("tags", "list", tags, lambda one, other: _overlap(one, other) >= 0.5)


def _overlap(one: list[int], other: list[int]) -> float:
    """The share of the shorter list that is in the longer."""
    return len(set(one) & set(other)) / min(len(set(one)), len(set(other)))


def _release_case(products: dict[str, Product], entry: _Entry) -> _Case:
    """Text such as `Nov 2018` is only other wording. A whole date that we cannot read is lacking."""
    is_out = any(each.release_date and each.release_date < entry.price_day for each in products.values())

    def is_lacking(text: str | None) -> bool:
        return is_out and (not text or (entry.language == "english" and bool(_FULL_DATE.search(text))))

    dates = {
        source: product.release_date
        for source, product in products.items()
        if product.release_date or is_lacking(product.release_text)
    }
    # The sources keep different time zones.
    return _Case("release", "date", dates, lambda one, other: abs((one - other).days) <= 1)


def _reviews_case(products: dict[str, Product], partial: set[str]) -> _Case:
    most = max((product.review_count or 0 for product in products.values()), default=0)
    figures = {
        source: _Reviews(count, product.review_percent, source in partial) if count else None
        for source, product in products.items()
        if (count := product.review_count) or most >= REVIEWS_ALWAYS_SHOWN
    }
    # Steam shows a popular game's reviews in another way, which can change alone.
    name = "popular" if partial or most >= POPULAR_REVIEWS else "count"
    return _Case("reviews", name, figures, _same_reviews)


def _same_reviews(one: _Reviews, other: _Reviews) -> bool:
    fewer, more = sorted((one, other), key=lambda each: each.number)
    if fewer.is_lower_bound:
        return True
    if more.number - fewer.number > max(10, more.number // 10):
        return False
    if more.is_lower_bound or fewer.percent is None or more.percent is None:
        return True
    # Each new review can move the percentage, and so can one that was changed.
    return abs(fewer.percent - more.percent) <= 3 + 100 * (more.number - fewer.number + 1) / more.number


def _statuses(findings: Sequence[Findings], entries: dict[ProductKey, list[_Entry]]) -> Iterator[Comparison]:
    """An app that search lists should have a page. Search can lag, so a second source must list it too."""

    def witnesses(key: ProductKey) -> set[str]:
        found = entries.get(key, []) if key.kind is Kind.APP else []
        return {entry.source for entry in found if entry.listing.product}

    removed, readable = (Check(PAGE, "status", Evidence.SOURCES, name) for name in ("removed", "readable"))
    for each in findings:
        for failure in each.failures:
            if SEARCH.name in witnesses(failure.key):
                yield Comparison(readable, failure.key, f"search lists it, but its page is {failure.reason}")
        for scan in each.scans:
            if SEARCH.name not in (sources := witnesses(scan.key)):
                continue
            if scan.status is Status.OK:
                yield from (Comparison(removed, scan.key), Comparison(readable, scan.key))
            elif scan.status is Status.REMOVED and len(sources) > 1:
                yield Comparison(removed, scan.key, "search lists it, but its page is removed")


# Blame


def _pairs(case: _Case) -> Iterator[tuple[str, str, bool]]:
    """Each two sources that state the value, both ways round, and whether they agree."""
    stated = [source for source, value in case.values.items() if value is not None]
    for one, other in permutations(stated, 2):
        yield one, other, case.agree(case.values[one], case.values[other])


def _blame(key: ProductKey, case: _Case, rates: _AgreementRates) -> Iterator[Comparison]:
    pairs = list(_pairs(case))
    support = Counter(one for one, _, agrees in pairs if agrees)
    stating = next(source for source, value in case.values.items() if value is not None)
    overruled_by = {source: stating for source, value in case.values.items() if value is None}
    for one, other in ((one, other) for one, other, agrees in pairs if not agrees):
        own = support[one], rates.of(one, case, against=other)
        theirs = support[other], rates.of(other, case, against=one)
        if own < theirs or own == theirs == (0, 0):
            overruled_by[one] = other
    for source, value in case.values.items():
        check = Check(source, case.field, Evidence.SOURCES, case.name)
        if witness := overruled_by.get(source):
            shown = "nothing" if value is None else value
            yield Comparison(check, key, f"{shown}, but {witness} has {case.values[witness]}")
        elif support[source]:
            yield Comparison(check, key)
