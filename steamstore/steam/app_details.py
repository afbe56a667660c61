"""Replies of `/api/appdetails?filters=price_overview`: apps' prices, and nothing else."""

from steamstore.errors import ShapeError
from steamstore.items import Kind, Listing, Offer, PriceClaim, Product, ProductKey
from steamstore.steam.addresses import read_id
from steamstore.steam.consistency import amount_mismatch, percent_mismatch
from steamstore.steam.countries import currencies_of
from steamstore.steam.document import json_object
from steamstore.steam.fields import flag, number, read_entries, typed
from steamstore.steam.headline import set_price
from steamstore.steam.money import MAX_AMOUNT, read_amount, read_price


def read_app_details(body: bytes, country: str) -> list[Listing]:
    """The products have no title, and their prices name no sub or bundle."""
    reply = json_object(body)
    if reply is None:
        raise ShapeError("the reply is not a JSON object")
    return read_entries(reply.items(), lambda pair: _read_entry(pair[0], pair[1], country))


def _read_entry(name: str, entry: object, country: str) -> Listing:
    app_id = read_id(name)
    if not app_id or type(entry) is not dict or entry.get("success") is None:
        raise ShapeError("an entry has no app id or no success")
    key = ProductKey(Kind.APP, app_id)
    if not flag(entry, "success"):
        return Listing(key=key)
    product = Product(kind=Kind.APP, id=app_id, title="", country=country)
    if entry.get("data") in ([], {}):
        return Listing(key=key, product=product, price_claim=PriceClaim.UNPAID)
    details = typed(entry, "data", dict)
    if number(details, "steam_appid") not in (0, app_id):
        raise ShapeError("an entry describes another app than its key")
    price = typed(details, "price_overview", dict)
    if price.get("initial") is None or price.get("final") is None:
        raise ShapeError("an entry has no price_overview with initial and final")

    currency = typed(price, "currency", str)
    shown = read_price(typed(price, "final_formatted", str))
    if currency not in currencies_of(country) or (shown and shown.contradicts(currency)):
        raise ShapeError(f"a price is not in the currency of {country}")
    regular, final = number(price, "initial", MAX_AMOUNT), number(price, "final", MAX_AMOUNT)
    percent_off = number(price, "discount_percent", 100)
    # During a giveaway `final` may keep the usual price.
    final = 0 if percent_off == 100 else final
    listing = Listing(key=key, product=product, price_claim=PriceClaim.DOUBTFUL)
    struck = read_amount(typed(price, "initial_formatted", str))
    if shown and percent_off < 100:
        listing.price_checks["amount"] = amount_mismatch(final, shown.amount) or (
            amount_mismatch(regular, struck) if struck else None
        )
    if percent_off or final > regular or (final < regular and "discount_percent" in price):
        listing.price_checks["percentage"] = percent_mismatch(percent_off, regular, final)
    if any(listing.price_checks.values()):
        return listing
    if not regular:
        return Listing(key=key, product=product, price_claim=PriceClaim.UNPAID)
    set_price(product, Offer(price_regular=regular, price_final=final, is_free_to_keep=not final), currency)
    listing.price_claim = PriceClaim.STATED
    return listing
