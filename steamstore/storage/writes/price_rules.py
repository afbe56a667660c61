"""What one page or listing does to a price. Crawls and replays both ask `apply`, which does no I/O.

A price's state is its row of `current_prices`. Sources can describe one product by different offers, so the
price would flap if the latest source always won. Instead the page chooses the offer, and sweeps set its
price. A page sets the price only where no sweep covers it, or for the same offer before the day's sweep.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import NamedTuple

from steamstore.items import PAGE, Kind, Listing, Offer, PriceClaim, Product, ProductKey, Scan, Status, Sweep
from steamstore.storage.bulk import Row
from steamstore.storage.lowest import discount_percent, is_new_lowest
from steamstore.storage.provenance import (
    APPDETAILS,
    SEARCH,
    SWEEP_PRECEDENCE_DAYS,
    stored_source,
    sweep_is_recent,
)
from steamstore.storage.schema.history import current_prices

# `swept_as` holds the name of the source that set the price in the last sweep, or else one of these.
UNPAID = "unpaid"
"""Free or not for sale: the listing did not say which."""
OTHER_OFFER = "other_offer"
"""The listing priced another offer than the one that the page chose, and was ignored."""
UNKNOWN = "unknown"
"""The source did not know the product."""
PROVISIONAL = "provisional"
"""The price may be yesterday's. It is kept only until any source gives another."""

# The store's caches can show a sale for a little while after its end.
SALE_END_GRACE = timedelta(hours=1)
# A sale that was not seen for this long after its end did end, and the same price seen later is another sale.
SALE_GAP = timedelta(days=SWEEP_PRECEDENCE_DAYS)

OFFER = ("offer_kind", "offer_id")
_FREE, _NOT_FOR_SALE = Offer(price_final=0), Offer()
_BLANK: Row = {
    **dict.fromkeys(current_prices.c.keys()),
    **dict.fromkeys(("is_free_to_keep", "is_listed", "needs_check"), False),
}


class SweptListing(NamedTuple):
    listing: Listing
    sweep: Sweep
    page_offers: Sequence[Row]
    """The app's rows of `app_offers` in the sweep's country."""


class AppPrice(NamedTuple):
    """An app's state, as an observation of its own sub, which costs the same."""

    state: Row


PriceObservation = Scan | SweptListing | AppPrice


@dataclass(frozen=True, slots=True, kw_only=True)
class PriceChange:
    """A new row of `prices`. The earlier figures are None if there were none in this currency."""

    key: ProductKey
    country: str
    valid_from: datetime
    currency: str | None
    regular: int | None
    final: int | None
    earlier_regular: int | None
    earlier_final: int | None
    earlier_lowest: int | None


class Applied(NamedTuple):
    state: Row
    change: PriceChange | None = None
    other_offer_changed: bool = False
    """The listing was ignored, but its offer's price has changed, so the page is worth reading again."""


def blank_state(kind: str, product_id: int, country: str) -> Row:
    return _BLANK | {"kind": kind, "product_id": product_id, "country": country}


def apply(state: Row, observation: PriceObservation) -> Applied:
    """The state after the observation. The arguments are not changed: the functions below edit a copy."""
    row = state.copy()
    if isinstance(observation, SweptListing):
        return _apply_listing(row, observation)
    if isinstance(observation, AppPrice):
        return _apply_app_price(row, observation.state)
    return _apply_page(row, observation)


def tells_price(scan: Scan) -> bool:
    return "price_final" not in scan.unread and bool(scan.product or scan.status is Status.REGION_LOCKED)


def _apply_page(row: Row, scan: Scan) -> Applied:
    if not tells_price(scan):
        return Applied(row)
    _drop_provisional(row)
    if row["checked_at"] and scan.seen_at < row["checked_at"]:
        return Applied(row)
    product = scan.product
    offer = product.headline_offer if product else None
    if product:
        row["page_offer"] = offer_label(offer.kind, offer.id) if offer else None
        if product.price_of_parts or not row["is_listed"]:
            row["price_of_parts"] = product.price_of_parts
    if not _page_yields_to_sweep(row, scan):
        seen = quote(product, offer, product.currency or row["currency"]) if product else None
        return _set_price(row, seen, scan.seen_at, PAGE)
    if product:
        row |= with_terms_of_page(row, product)
        row["discount_percent"] = discount_percent(row["regular"], row["final"])
    return Applied(row)


def _apply_listing(row: Row, swept: SweptListing) -> Applied:
    listing, sweep, _ = swept
    if row["swept_on"] and sweep.price_day < row["swept_on"]:
        return Applied(row)
    if not sweep.is_provisional:
        if is_answer(listing, row):
            _drop_provisional(row)
        return _read_listing(row, swept)
    if not row["checked_at"] and listing.product:
        # Better than no price at all. The product stays due for a sweep, and no change is reported.
        still_due = {name: row[name] for name in ("swept_on", "is_listed", "needs_check")}
        row = _read_listing(row, swept).state | still_due | {"swept_as": PROVISIONAL}
    return Applied(row)


def _read_listing(row: Row, swept: SweptListing) -> Applied:
    listing, sweep, page_offers = swept
    product, at, source = listing.product, sweep.seen_at, stored_source(sweep.source)
    is_outdated = row["checked_at"] and at < row["checked_at"]
    if not is_answer(listing, row):
        if listing.price_claim is PriceClaim.DOUBTFUL and not is_outdated:
            # Never cleared here: a later day's listing may have asked for the check.
            row["needs_check"] |= row["swept_on"] != sweep.price_day
        return Applied(row)
    row["swept_on"], row["needs_check"] = sweep.price_day, False
    row["is_listed"] = product is not None or listing.is_region_locked
    if is_outdated:
        return Applied(row)
    if not row["is_listed"]:
        is_withdrawn = _is_withdrawn(row, at)
        row["swept_as"] = UNKNOWN
        return _set_price(row, None, at, source) if is_withdrawn else Applied(row)
    if product is None:
        seen, row["swept_as"] = None, source
    elif listing.price_claim is PriceClaim.STATED:
        offer = _followed_offer(product, row)
        priced = offer if offer and offer is not product.headline_offer else product
        seen = quote(priced, offer, product.currency or row["currency"])
        if others := _other_offers_priced(row, seen, source, page_offers):
            row["swept_as"] = OTHER_OFFER
            return Applied(row, other_offer_changed=all(each["final"] != seen["final"] for each in others))
        row["swept_as"] = source
        if product.price_of_parts is not None:
            row["price_of_parts"] = product.price_of_parts
        if product.standing_discount is not None:
            row["standing_discount"] = product.standing_discount
    else:
        # Free stays free. Any other product is not for sale until its page says more.
        seen = quote(_FREE if row["regular"] == 0 else _NOT_FOR_SALE, None, row["currency"])
        row["swept_as"] = UNPAID
    return _set_price(row, seen, at, source)


def _apply_app_price(row: Row, app: Row) -> Applied:
    before = row.copy()
    _drop_provisional(row)
    names = ("currency", "regular", "final", "regular_margin", "sale_ends_at", "is_free_to_keep")
    seen = {name: app[name] for name in names} | {"offer_kind": row["kind"], "offer_id": row["product_id"]}
    applied = _set_price(row, seen if app["is_available"] else None, app["checked_at"], app["source"])
    # The route for subs may know the sale's end, or show that the app has moved to another sub.
    has_changed = any(row[name] != before[name] for name in ("valid_from", "is_available"))
    row["needs_check"] = before["needs_check"] or has_changed
    return applied


def _drop_provisional(row: Row) -> None:
    if row["swept_as"] == PROVISIONAL:
        kept = ("kind", "product_id", "country", "swept_on", "needs_check")
        row |= _BLANK | {name: row[name] for name in kept}


def _set_price(row: Row, seen: Row | None, at: datetime, source: str) -> Applied:
    """`seen` is a `quote`, or None if the product is not sold in the country."""
    row["checked_at"], row["is_available"], row["needs_check"] = at, seen is not None, False
    if seen is None:
        return Applied(row)
    has_ended = has_ended_unseen(row, seen, at)
    row["seen_at"] = at
    if has_ended:
        row["final"] = row["regular"]
    if not has_same_regular(row, seen):
        return _begin_price(row, seen, at, source)
    seen |= _more_exact_regular(row, seen)
    if not seen["offer_id"]:
        seen["offer_kind"], seen["offer_id"] = row["offer_kind"], row["offer_id"]
    if has_ended or seen["final"] != row["final"]:
        return _begin_price(row, seen, at, source)
    seen["currency"] = row["currency"]
    seen["sale_ends_at"] = sale_end_after(row, seen, at)
    seen["is_free_to_keep"] |= row["is_free_to_keep"]
    row |= seen
    row["discount_percent"] = discount_percent(row["regular"], row["final"])
    return Applied(row)


def _begin_price(row: Row, seen: Row, at: datetime, source: str) -> Applied:
    regular, final = seen["regular"], seen["final"]
    if row["currency"] and seen["currency"] != row["currency"]:
        row |= dict.fromkeys(("regular", "final", "lowest", "lowest_at"))
    change = PriceChange(
        key=ProductKey(Kind(row["kind"]), row["product_id"]),
        country=row["country"],
        valid_from=at,
        currency=seen["currency"],
        regular=regular,
        final=final,
        earlier_regular=row["regular"],
        earlier_final=row["final"],
        earlier_lowest=row["lowest"],
    )
    row |= seen | {"valid_from": at, "first_from": row["first_from"] or at, "source": source}
    row["discount_percent"] = discount_percent(regular, final)
    if is_new_lowest(row["lowest"], regular, final):
        row |= {"lowest": final, "lowest_at": at}
    return Applied(row, change)


def _other_offers_priced(row: Row, seen: Row, source: str, page_offers: Sequence[Row]) -> list[Row]:
    """The page's offers that a listing which names none seems to price, unless it is the one followed."""
    is_new_regular = seen["regular"] and row["regular"] is not None and seen["regular"] != row["regular"]
    # A source that priced the followed offer in the last sweep is believed.
    if not is_new_regular or seen["offer_id"] or row["swept_as"] == source:
        return []
    if row["offer_id"] is None and row["source"] != PAGE:
        return []
    offers = [offer for offer in page_offers if offer["regular"] == seen["regular"]]
    return [] if any(offer["offer_id"] == row["offer_id"] for offer in offers) else offers


def offer_label(kind: str | None, offer_id: int | None) -> str | None:
    return f"{kind}/{offer_id}" if offer_id else None


def quote(priced: Product | Offer, offer: Offer | None, currency: str | None) -> Row:
    """A price as one source states it, in the columns of `prices`."""
    final = priced.price_final
    sale = offer if final is not None else None
    return {
        "currency": currency,
        "regular": final if priced.price_regular is None else priced.price_regular,
        "final": final,
        "regular_margin": (sale and sale.regular_margin) or None,
        "offer_kind": offer and offer.kind and offer.kind.value,
        "offer_id": offer and offer.id,
        "sale_ends_at": sale and sale.sale_ends_at,
        "is_free_to_keep": bool(sale and sale.is_free_to_keep),
    }


def has_same_regular(one: Row, other: Row) -> bool:
    if not (one["regular"] and other["regular"]):
        # Free and not for sale are the same in every currency, and their pages often name none.
        return bool(one["regular"] == other["regular"])
    margin = (one["regular_margin"] or 0) + (other["regular_margin"] or 0)
    return bool(one["currency"] == other["currency"] and abs(one["regular"] - other["regular"]) <= margin)


def is_same_price(one: Row, other: Row) -> bool:
    return one["final"] == other["final"] and has_same_regular(one, other)


def _more_exact_regular(known: Row, seen: Row) -> Row:
    """Of two observations of one regular price, the figure with the smaller margin of rounding."""
    is_more_exact = (seen["regular_margin"] or 0) < (known["regular_margin"] or 0)
    best = seen if is_more_exact or (known["regular"] or 0) < (seen["final"] or 0) else known
    return {"regular": best["regular"], "regular_margin": best["regular_margin"]}


def combined(known: Row, seen: Row) -> Row:
    """Merges two observations of one price: what `known` lacks is taken from `seen`."""
    named = known if known["offer_id"] else seen
    return (
        known
        | _more_exact_regular(known, seen)
        | {
            **{name: named[name] for name in OFFER},
            "sale_ends_at": known["sale_ends_at"] or seen["sale_ends_at"],
            "is_free_to_keep": known["is_free_to_keep"] or seen["is_free_to_keep"],
        }
    )


def sale_end_after(known: Row, seen: Row, at: datetime) -> datetime | None:
    """A sale that is seen to run past its stored end has been extended."""
    end: datetime | None = known["sale_ends_at"]
    return seen["sale_ends_at"] or (end if end and at <= end + SALE_END_GRACE else None)


def has_ended_unseen(known: Row, seen: Row, at: datetime) -> bool:
    """Whether the `known` sale was over well before the price `seen` at that moment."""
    end = known["sale_ends_at"]
    if not end or end == seen["sale_ends_at"] or known["final"] == known["regular"]:
        return False
    return bool(at - max(end, known.get("seen_at") or known["valid_from"]) > SALE_GAP)


def _is_withdrawn(row: Row, at: datetime) -> bool:
    """Whether a sweep that does not know a product shows that it is no longer sold in the country.

    Some products have a page and no listing, so a page that sold it in the last 12 hours takes precedence.
    """
    if not row["valid_from"] or row["swept_as"] == UNKNOWN:
        return False
    is_fresh = at - (row["seen_at"] or row["valid_from"]) < timedelta(hours=12)
    return not (row["swept_as"] is None and row["source"] == PAGE and is_fresh)


def sub_follows_app(sub: Row, app_before: Row, app: Row) -> bool:
    """Whether an own sub is the app's offer in this country. A few countries are sold another."""
    if app["offer_id"] and (app["offer_kind"], app["offer_id"]) != (sub["kind"], sub["product_id"]):
        return False
    return any(row["valid_from"] and has_same_regular(sub, row) for row in (app_before, app))


def with_terms_of_page(row: Row, product: Product) -> Row:
    """A page that may not set the price can still name its offer and the sale's end."""
    for offer in filter(None, (product.headline_offer, *product.offers)):
        seen = quote(offer, offer, product.currency)
        if row["regular"] and row["offer_id"] in (None, offer.id) and is_same_price(row, seen):
            return combined(row, seen)
    return row


def _page_yields_to_sweep(row: Row, scan: Scan) -> bool:
    """Whether a recent sweep's price takes precedence over this page's."""
    if (
        not (row["is_listed"] and sweep_is_recent(row["swept_on"], scan.price_day))
        or row["swept_as"] == OTHER_OFFER
    ):
        return False
    product = scan.product
    if row["swept_as"] == UNPAID and product and not product.price_regular and not product.price_final:
        # Only the page can tell free from not for sale.
        return False
    if scan.price_day <= row["swept_on"] or not (row["is_available"] and product and product.headline_offer):
        return True
    is_same_offer = row["page_offer"] == offer_label(row["offer_kind"], row["offer_id"])
    if row["source"] in (SEARCH, APPDETAILS):
        # These name no offer, so the regular price must show that the page means the same one.
        is_same_offer = product.price_regular == row["regular"] and (is_same_offer or not row["offer_id"])
    return not is_same_offer


def _followed_offer(product: Product, row: Row) -> Offer | None:
    """Of a listing's offers: the one that the page chose, else the one followed so far, else its headline."""
    headline = product.headline_offer
    if product.price_final == 0 or all(offer is headline for offer in product.offers):
        return headline
    for wanted in filter(None, (row["page_offer"], offer_label(row["offer_kind"], row["offer_id"]))):
        for offer in (headline, *product.offers):
            if offer and offer.price_final is not None and offer_label(offer.kind, offer.id) == wanted:
                return offer
    return headline


def is_answer(listing: Listing, row: Row) -> bool:
    """Whether a listing settles the product's price for the day, so that no other route need be asked."""
    if listing.product is None or listing.price_claim in (PriceClaim.STATED, PriceClaim.UNPAID):
        return True
    is_unreleased = bool(listing.product.is_coming_soon) and not row.get("regular")
    return listing.price_claim is PriceClaim.UNSTATED and is_unreleased
