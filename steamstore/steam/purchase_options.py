"""The purchase options of an item in a batch reply, read as offers and a headline price."""

from steamstore.errors import ShapeError
from steamstore.items import Kind, Offer, Product
from steamstore.steam.countries import currency_of
from steamstore.steam.dates import read_timestamp
from steamstore.steam.document import tidy
from steamstore.steam.fields import Fields, flag, number, objects, typed
from steamstore.steam.headline import (
    bundle_type,
    choose_headline,
    is_trial,
    list_offers,
    offer_name,
    set_free,
    set_price,
    terms_from_total,
)
from steamstore.steam.money import MAX_AMOUNT, likely_regular_price, read_price, reply_currency

_SIDE_OFFER_MARKS = ("recurrence_info", "free_with_master_sub_appid", "is_commercial_license")


def price_item(product: Product, item: Fields, country: str) -> None:
    best = typed(item, "best_purchase_option", dict)
    options = objects(item, "purchase_options")
    if best and best not in options:
        options = [*options, best]
    distinct: dict[tuple[Kind | None, int | None], Offer] = {}
    sources: dict[tuple[Kind | None, int | None], Fields] = {}
    named = None
    for option in options:
        offer = read_option(option, product.title, country)
        sold = offer.kind, offer.id
        # A free app's best option is an empty one that sells nothing.
        if (offer.id or offer.price_regular) and sold not in distinct:
            distinct[sold], sources[sold] = offer, option
        if option == best:
            named = distinct.get(sold)
    offers = list(distinct.values())
    list_offers(product, offers)

    if len(offers) == 1 and named and named.price_regular:
        chosen: Offer | None = named
    elif product.kind is Kind.APP:
        chosen = _choose(product, named, [sources[each.kind, each.id] for each in offers])
    else:
        chosen = distinct.get(product.key, named)
    source = sources[chosen.kind, chosen.id] if chosen else best
    is_paid = chosen and chosen.price_regular
    currency = reply_currency(_written_price(source), country) if is_paid else currency_of(country)

    is_free = flag(item, "is_free") and not flag(item, "is_free_temporarily")
    if is_free and is_paid:
        is_free = not any(
            is_trial(each.name or "", product.title) for each in offers if not each.price_regular
        )
    if chosen and (chosen.is_free_to_keep or not is_free):
        set_price(product, chosen, currency)
        if product.kind is Kind.BUNDLE:
            product.standing_discount = chosen.standing_discount
            product.price_of_parts = number(source, "price_before_bundle_discount", MAX_AMOUNT) or None
            product.bundle_type = bundle_type(flag(source, "must_purchase_as_set"))
    elif is_free and not product.is_coming_soon:
        set_free(product, currency)


def read_option(option: Fields, title: str, country: str) -> Offer:
    final = number(option, "final_price_in_cents", MAX_AMOUNT)
    regular = max(number(option, "original_price_in_cents", MAX_AMOUNT), final)
    name = typed(option, "purchase_option_name", str)
    offer = Offer(name=name if name == title else offer_name(tidy(name), title))
    if bundle_id := number(option, "bundleid"):
        offer.kind, offer.id = Kind.BUNDLE, bundle_id
        offer.standing_discount = number(option, "bundle_discount_pct", 100)
        parts = number(option, "price_before_bundle_discount", MAX_AMOUNT)
        if parts and regular >= parts:
            terms = terms_from_total(parts, offer.standing_discount, final, currency_of(country))
            regular, offer.regular_margin = terms.price_regular or final, terms.regular_margin
    elif sub_id := number(option, "packageid"):
        offer.kind, offer.id = Kind.SUB, sub_id
        if final == regular > 0 and 0 < (percent_off := number(option, "discount_pct", 100)) < 100:
            # As on its page, a sale in the EU may leave out the regular price.
            if not (likely := likely_regular_price(final, percent_off)):
                raise ShapeError("a discounted option has no original_price_in_cents")
            regular, offer.regular_margin = likely

    if flag(option, "is_free_to_keep"):
        offer.is_free_to_keep, final = True, 0
    elif not final:
        shown = read_price(typed(option, "formatted_final_price", str))
        if shown and shown.amount:
            raise ShapeError("a purchase option shows a price but has no final_price_in_cents")
        offer.is_free_to_keep = regular > 0
    offer.price_final, offer.price_regular = final, regular
    if "active_discounts" in option or offer.is_free_to_keep:
        ends = [discount.get("discount_end_date") for discount in objects(option, "active_discounts")]
        moments = map(read_timestamp, [*ends, option.get("free_to_keep_ends")])
        offer.sale_ends_at = min(filter(None, moments), default=None)
    return offer


def _written_price(option: Fields) -> str:
    """A price with its sign. During a giveaway the final one may be a word."""
    final = typed(option, "formatted_final_price", str)
    return final if read_price(final) else typed(option, "formatted_original_price", str) or final


def _choose(product: Product, named: Offer | None, options: list[Fields]) -> Offer | None:
    pairs = list(zip(product.offers, options, strict=True))
    paid = [offer for offer in product.offers if offer.price_regular]
    side_offers = [offer for offer, option in pairs if any(map(option.get, _SIDE_OFFER_MARKS))]
    usual = choose_headline(
        paid, product.title, suggested=named if named in paid else None, side_offers=side_offers
    )
    for offer, option in pairs:
        # A giveaway may be a sub of its own, with no price but that of the sub that it stands in for.
        if offer.is_free_to_keep and not offer.price_regular:
            base = (Kind.SUB, option.get("free_to_keep_base_package"))
            if not (sold := next((each for each in paid if (each.kind, each.id) == base), usual)):
                raise ShapeError("a free-to-keep option has no regular price")
            offer.price_regular = sold.price_regular
            return offer
    return usual
