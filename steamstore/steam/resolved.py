"""Replies of `ajaxresolvebundles` and `ajaxresolvepackages`. They leave out the ids that they do not know."""

from steamstore.errors import ShapeError
from steamstore.items import Kind, Listing, Offer, PriceClaim, Product
from steamstore.steam.bundles import rounding_margin
from steamstore.steam.dates import read_timestamp
from steamstore.steam.document import tidy
from steamstore.steam.fields import Fields, ids, json_array, number, read_entries, typed
from steamstore.steam.headline import set_price
from steamstore.steam.money import MAX_AMOUNT, read_amount, read_price, reply_currency, says_free


def read_resolved_bundles(body: bytes, country: str) -> list[Listing]:
    return read_entries(json_array(body), lambda entry: _read_bundle(entry, country))


def read_resolved_subs(body: bytes, country: str) -> list[Listing]:
    return read_entries(json_array(body), lambda entry: _read_sub(entry, country))


def _read_bundle(entry: Fields, country: str) -> Listing:
    product = _describe(entry, Kind.BUNDLE, "bundleid", country)
    product.sub_ids = ids(entry, "packageids")
    # `final_price` may be 0, so the text is the only price.
    text = typed(entry, "formatted_final_price", str)
    if not (final := read_amount(text)):
        return _without_price(product, entry)
    currency = reply_currency(text, country)
    product.standing_discount = standing = number(entry, "bundle_base_discount", 100)
    product.price_of_parts = number(entry, "initial_price", MAX_AMOUNT) or None
    offer = Offer(price_regular=final, price_final=final, standing_discount=standing)
    # This figure has the standing discount taken off the sum, where the price has it taken off each part.
    regular = read_amount(typed(entry, "formatted_orig_price", str)) or 0
    margin = rounding_margin(product, currency) if standing else 0
    if number(entry, "discount_percent", 100):
        if regular <= final:
            raise ShapeError("a bundle on sale has no formatted_orig_price above its price")
        offer.price_regular, offer.regular_margin = regular, margin
    elif regular - final > margin:
        # A sale of under half a percent, which the list of parts on a page or a row does show.
        offer.regular_margin = regular - final + margin
    return _with_price(product, offer, currency)


def _read_sub(entry: Fields, country: str) -> Listing:
    product = _describe(entry, Kind.SUB, "packageid", country)
    final_text, regular_text = (typed(entry, f"formatted_{name}_price", str) for name in ("final", "orig"))
    final = number(entry, "final_price_cents", MAX_AMOUNT) or read_amount(final_text) or 0
    regular = number(entry, "orig_price_cents", MAX_AMOUNT) or read_amount(regular_text) or final
    percent_off = number(entry, "discount_percent", 100)
    final = 0 if percent_off == 100 else final
    if not regular:
        return _without_price(product, entry)
    if final > regular or (percent_off and final == regular) or (not final and percent_off != 100):
        raise ShapeError("a sub's prices and its discount_percent disagree")
    offer = Offer(price_regular=regular, price_final=final, is_free_to_keep=not final)
    if final < regular:
        offer.sale_ends_at = read_timestamp(entry.get("discount_end_rtime"))
    sample = final_text if final and read_price(final_text) else regular_text
    return _with_price(product, offer, reply_currency(sample, country))


def _describe(entry: object, kind: Kind, id_name: str, country: str) -> Product:
    if type(entry) is not dict or not number(entry, id_name):
        raise ShapeError(f"an entry has no {id_name}")
    if not (title := tidy(typed(entry, "name", str))):
        raise ShapeError("an entry has no name")
    if not any("price" in name for name in entry):
        raise ShapeError("an entry has no price fields")
    product = Product(kind=kind, id=number(entry, id_name), title=title, country=country)
    product.banner_url = tidy(typed(entry, "header_image_url", str)) or None
    product.app_ids = ids(entry, "appids")
    return product


def _with_price(product: Product, offer: Offer, currency: str) -> Listing:
    offer.kind, offer.id, offer.name = product.kind, product.id, product.title
    product.offers = [offer]
    set_price(product, offer, currency)
    return Listing(key=product.key, product=product)


def _without_price(product: Product, entry: Fields) -> Listing:
    """Zero means free or not for sale. Anything else that gave no price says nothing."""
    text = typed(entry, "formatted_final_price", str)
    is_zero = read_amount(text) == 0 or says_free(text) or entry.get("final_price_cents") == 0
    is_unpaid = is_zero and not read_amount(typed(entry, "formatted_orig_price", str))
    claim = PriceClaim.UNPAID if is_unpaid else PriceClaim.UNSTATED
    return Listing(key=product.key, product=product, price_claim=claim)
