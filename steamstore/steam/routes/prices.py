"""The store's routes that price many products by id, and its list of tags."""

from steamstore.errors import ShapeError
from steamstore.items import Kind, Listing, Offer, PriceClaim, Product, ProductKey
from steamstore.steam.addresses import read_id
from steamstore.steam.consistency import amount_mismatch, percent_mismatch
from steamstore.steam.countries import currencies_of
from steamstore.steam.dates import read_timestamp
from steamstore.steam.document import tidy
from steamstore.steam.fields import Fields, flag, ids, json_array, number, read_entries, reply_object, typed
from steamstore.steam.headline import rounding_margin, set_price
from steamstore.steam.money import MAX_AMOUNT, read_amount, read_price, reply_currency, says_free


def read_app_details(body: bytes, country: str) -> list[Listing]:
    """The products have no title, and their prices name no sub or bundle."""
    reply = reply_object(body)
    return read_entries(reply.items(), lambda pair: _read_app(pair[0], pair[1], country))


def read_resolved_bundles(body: bytes, country: str) -> list[Listing]:
    return read_entries(json_array(body), lambda entry: _read_bundle(entry, country))


def read_resolved_subs(body: bytes, country: str) -> list[Listing]:
    return read_entries(json_array(body), lambda entry: _read_sub(entry, country))


def read_tag_names(body: bytes) -> dict[int, str]:
    """From a reply of `/tagdata/populartags/`."""
    return dict(read_entries(json_array(body), _read_tag))


def _read_app(name: str, entry: object, country: str) -> Listing:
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


def _read_tag(entry: object) -> tuple[int, str]:
    fields = entry if type(entry) is dict else {}
    tag_id, name = number(fields, "tagid"), tidy(typed(fields, "name", str))
    if not (tag_id and name):
        raise ShapeError("a tag has no tagid or no name")
    return tag_id, name
