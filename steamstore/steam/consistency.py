"""Checks a reply against itself. Steam states most prices twice, so a misreading shows as a mismatch.

Each `_mismatch` function says in a few words what differs, or returns None if the figures agree.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from urllib.parse import parse_qs, urlsplit

from steamstore.errors import ShapeError
from steamstore.items import PAGE, Check, Comparison, Evidence, Findings, Kind, PriceClaim, Product, Sweep
from steamstore.steam.document import Document, text_of, tidy, whole_attribute
from steamstore.steam.fields import Fields, flag, typed
from steamstore.steam.money import read_amount
from steamstore.steam.pages.embedded import read_own_store_item
from steamstore.steam.purchase_options import read_option
from steamstore.steam.response import Page
from steamstore.text import fold

STATUS = Check(PAGE, "status", Evidence.TIME, "status")
"""Whether pages that read well before still do."""
PAGE_PRICE = Check(PAGE, "price", Evidence.TIME, "price")
# With fewer reviews a page may give no breakdown.
SCORED_REVIEWS = 10
_DISCOUNT = re.compile(r"[-−]\s?([0-9]{1,3})\s?%|[-−]%([0-9]{1,3})")


def shown_discount(text: str) -> int | None:
    """The percentage in `-50%`, or in Turkish `-%50`."""
    match = "%" in text and _DISCOUNT.search(text)
    return int(match[1] or match[2]) if match else None


def amount_mismatch(amount: int, written: int) -> str | None:
    # The text of some currencies leaves out the hundredths.
    is_rounded = written % 100 == 0 and abs(amount - written) < min(100, written // 10)
    return (
        None if amount == written or is_rounded else f"{amount} hundredths are written as {_units(written)}"
    )


def percent_mismatch(percent: int, regular: int, final: int) -> str | None:
    """Steam rounds a sale's price to the currency's step."""
    if 0 <= final < regular and percent and abs(100 - 100 * final / regular - percent) <= 5:
        return None
    return f"{percent}% off takes {_units(regular)} to {_units(final)}"


def sweep_comparisons(sweep: Sweep, page: Page) -> Iterator[Comparison]:
    """The comparisons of each listing's price with itself. A listing that fails one loses its price."""
    lists_sales = parse_qs(urlsplit(page.url).query).get("specials") == ["1"]
    checks: dict[str, Check] = {}
    for listing in sweep.listings:
        product = listing.product
        if lists_sales and product and product.kind is not Kind.BUNDLE and product.price_regular:
            has_discount = product.price_final != product.price_regular
            listing.price_checks["specials"] = None if has_discount else "a special offer shows no discount"
        for name, mismatch in listing.price_checks.items():
            if name not in checks:
                checks[name] = Check(sweep.source, "price", Evidence.REPLY, name, sweep.country)
            yield Comparison(checks[name], listing.key, mismatch)
            if mismatch and product:
                listing.price_claim = PriceClaim.DOUBTFUL
                product.price_final = product.price_regular = product.headline_offer = None


def check_scan(findings: Findings, page: Page, document: Document | None) -> None:
    """Add a page's comparisons to its findings. A price that contradicts itself becomes unread."""
    key, own = page.asked[0], findings.scans[0] if findings.scans else None
    # A 5xx is an outage, not a sign that the format has changed.
    if page.was_read and page.status < 500:
        mismatch: str | None = own.status.value if own else findings.failures[0].reason
        if own and own.product:
            mismatch = None
        findings.comparisons.append(Comparison(STATUS, key, mismatch))
    if page.was_priced and own and own.product:
        mismatch = "its price is gone" if own.product.price_final is None else None
        findings.comparisons.append(Comparison(PAGE_PRICE, key, mismatch))
    for scan in findings.scans:
        if scan.product and document:
            found = _page_comparisons(scan.product, document)
            findings.comparisons += found
            if any(each.mismatch and each.check.field == "price" for each in found):
                scan.unread |= {"price_final", "offers"}
                scan.product.price_final = scan.product.price_regular = None


def _page_comparisons(product: Product, document: Document) -> list[Comparison]:
    found = list(_price_block_checks(product, document))
    if product.kind is Kind.APP and (item := read_own_store_item(document, product.id)):
        with suppress(ShapeError):
            found += _store_item_checks(product, item)
    # Today's pages take every figure but the headline from their review section's JSON.
    is_recent = document.store_item_cache or b"appreviews" in document.source
    if (product.review_count or 0) >= SCORED_REVIEWS and is_recent:
        is_missing = product.review_positive is None
        found.append(
            ("reviews", "breakdown", "reviews are counted but not broken down" if is_missing else None)
        )
    return [
        Comparison(Check(PAGE, field, Evidence.REPLY, name), product.key, mismatch)
        for field, name, mismatch in found
    ]


def _price_block_checks(product: Product, document: Document) -> Iterator[tuple[str, str, str | None]]:
    if not product.price_final:
        return
    tag = document.root.css_first(".game_area_purchase_game .game_purchase_action [data-price-final]")
    amount = whole_attribute(tag, "data-price-final")
    if tag and amount and (written := read_amount(text_of(tag, ".discount_final_price") or tidy(tag.text()))):
        yield "price", "amount", amount_mismatch(amount, written)
    is_headline = amount == product.price_final and product.kind is Kind.APP
    is_plain = is_headline and not (product.headline_offer and product.headline_offer.standing_discount)
    if tag and is_plain and (percent := shown_discount(tag.text(separator=" "))):
        yield (
            "price",
            "percentage",
            percent_mismatch(percent, product.price_regular or 0, product.price_final),
        )


def _store_item_checks(product: Product, item: Fields) -> Iterator[tuple[str, str, str | None]]:
    if name := tidy(typed(item, "name", str)):
        is_same = name == product.title or fold(name) == fold(product.title)
        yield "title", "store item", None if is_same else f"{product.title!r} is {name!r} in the store item"
    if flag(item, "is_coming_soon"):
        yield (
            "release",
            "store item",
            None if product.is_coming_soon else "its store item is coming soon",
        )
    best = read_option(typed(item, "best_purchase_option", dict), product.title, product.country or "US")
    if not (best.price_regular and best.kind is Kind.SUB) or product.is_free:
        return
    # Most products are not on sale, and would hide a fault in the reading of sales.
    name = "store item" if best.price_final == best.price_regular else "store item's sale"
    offer = next((each for each in product.offers if (each.kind, each.id) == (best.kind, best.id)), None)
    if offer and offer.price_regular:
        is_near = abs(offer.price_regular - best.price_regular) <= offer.regular_margin + best.regular_margin
        is_same = is_near and (offer.price_final == best.price_final or offer.is_free_to_keep)
        differs = f"the purchase block asks {_units(offer.price_final or 0)} of {_units(offer.price_regular)}"
    elif product.price_final is None:
        is_same, differs = False, "the purchase block has no price"
    else:
        return
    stated = f"the store item {_units(best.price_final or 0)} of {_units(best.price_regular)}"
    yield "price", name, None if is_same else f"{differs}, and {stated}"


def _units(hundredths: int) -> str:
    return f"{hundredths / 100:,.2f}"
