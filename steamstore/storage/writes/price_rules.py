"""What one page or listing does to a product's row of `current_prices`.

Sources can describe one product by different offers, so letting the latest word win would make a price flap.
Instead the page chooses the offer and sweeps set its price. A page sets the price only before the price day's
sweep and for the same offer, or where sweeps do not cover it.
"""

from datetime import datetime, timedelta

from steamstore.items import Kind, Listing, Offer, PriceClaim, Product, Scan
from steamstore.storage.bulk import Row
from steamstore.storage.sources import APPDETAILS, PAGE, SEARCH, SWEEP_HOLDS_DAYS, sweep_holds

# Values of `swept_as`, beside the name of the source that set the price.
UNPAID = "unpaid"
OTHER_OFFER = "other_offer"
UNKNOWN = "unknown"
PROVISIONAL = "provisional"

# The store's caches can show a sale for a little while after its end.
SALE_END_GRACE = timedelta(hours=1)
# A sale that was not seen for this long after its end did end, and the same price seen later is another sale.
SALE_GAP = timedelta(days=SWEEP_HOLDS_DAYS)

OFFER = ("offer_kind", "offer_id")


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


def bundle_terms(product: Product) -> Row:
    """What a listing states of a bundle beside its price, in the columns of `current_prices`."""
    terms = {"price_of_parts": product.price_of_parts, "standing_discount": product.standing_discount}
    return {name: value for name, value in terms.items() if value is not None}


def has_same_regular(one: Row, other: Row) -> bool:
    if not (one["regular"] and other["regular"]):
        # Free and not for sale are the same in every currency, and their pages often name none.
        return bool(one["regular"] == other["regular"])
    margin = (one["regular_margin"] or 0) + (other["regular_margin"] or 0)
    return bool(one["currency"] == other["currency"] and abs(one["regular"] - other["regular"]) <= margin)


def is_same_price(one: Row, other: Row) -> bool:
    return one["final"] == other["final"] and has_same_regular(one, other)


def surer_regular(known: Row, seen: Row) -> Row:
    """Of two sightings of one regular price, the figure that is known more exactly."""
    is_surer = (seen["regular_margin"] or 0) < (known["regular_margin"] or 0)
    surer = seen if is_surer or (known["regular"] or 0) < (seen["final"] or 0) else known
    return {"regular": surer["regular"], "regular_margin": surer["regular_margin"]}


def combined(known: Row, seen: Row) -> Row:
    """Sightings of one price add up: what `known` lacks is taken from `seen`."""
    named = known if known["offer_id"] else seen
    return (
        known
        | surer_regular(known, seen)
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


def is_withdrawn(row: Row, at: datetime) -> bool:
    """Whether a sweep that does not know a product shows that it is no longer sold in the country.

    Some products have a page and no listing, so a page that sells it that day, or since, has the last word.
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


def as_own_sub(app: Row, sub_id: int) -> Row:
    """An app's price as a `quote` for its own sub."""
    names = ("currency", "regular", "final", "regular_margin", "sale_ends_at", "is_free_to_keep")
    return {name: app[name] for name in names} | {"offer_kind": Kind.SUB.value, "offer_id": sub_id}


def with_terms_of_page(row: Row, product: Product) -> Row:
    """A page that may not set the price can still name its offer and the sale's end."""
    for offer in filter(None, (product.headline_offer, *product.offers)):
        seen = quote(offer, offer, product.currency)
        if row["regular"] and row["offer_id"] in (None, offer.id) and is_same_price(row, seen):
            return combined(row, seen)
    return row


def page_yields_to_sweep(row: Row, scan: Scan) -> bool:
    if (
        not (row["is_listed"] and sweep_holds(row["swept_on"], scan.price_day))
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


def followed_offer(product: Product, row: Row) -> Offer | None:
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
