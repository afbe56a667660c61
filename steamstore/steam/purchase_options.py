"""The purchase options of an item in a batch reply, read as offers and a headline price."""

from steamstore.errors import ShapeError
from steamstore.items import Kind, Offer, Product
from steamstore.steam.countries import currency_of
from steamstore.steam.dates import read_timestamp
from steamstore.steam.document import tidy
from steamstore.steam.fields import Fields, flag, number, objects, typed
from steamstore.steam.headline import choose_headline, list_offers, offer_name, set_free, set_price
from steamstore.steam.money import MAX_AMOUNT, bundle_regular_price, read_price

_SIDE_OFFER_MARKS = ("recurrence_info", "free_with_master_sub_appid", "is_commercial_license")


def price_item(product: Product, item: Fields, country: str) -> None:
    best = typed(item, "best_purchase_option", dict)
    options = objects(item, "purchase_options")
    if best and best not in options:
        options = [*options, best]
    offers: list[Offer] = []
    sources: dict[tuple[Kind | None, int | None], Fields] = {}
    named = None
    for option in options:
        offer = _offer(option, product.title)
        # A free app's best option is an empty one that sells nothing.
        if (offer.id or offer.price_regular) and sources.setdefault((offer.kind, offer.id), option) is option:
            offers.append(offer)
        if option == best:
            named = next((each for each in offers if (each.kind, each.id) == (offer.kind, offer.id)), None)
    list_offers(product, offers)

    if len(offers) == 1 and named and named.price_regular:
        chosen: Offer | None = named
    elif product.kind is Kind.APP:
        chosen = _choose(product, named, [sources[each.kind, each.id] for each in offers])
    else:
        chosen = next((each for each in offers if (each.kind, each.id) == product.key), named)
    source = sources[chosen.kind, chosen.id] if chosen else best
    shown = read_price(typed(source, "formatted_final_price", str))
    currency = (shown and shown.certain_currency) or currency_of(country)

    is_free = flag(item, "is_free") and not flag(item, "is_free_temporarily")
    if chosen and (chosen.is_free_to_keep or not is_free):
        set_price(product, chosen, currency)
        if product.kind is Kind.BUNDLE:
            product.standing_discount = chosen.standing_discount
            product.price_of_parts = number(source, "price_before_bundle_discount", MAX_AMOUNT) or None
            together = flag(source, "must_purchase_as_set")
            product.bundle_type = "must_buy_together" if together else "complete_the_set"
    elif is_free and not product.is_coming_soon:
        set_free(product, currency)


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


def _offer(option: Fields, title: str) -> Offer:
    final = number(option, "final_price_in_cents", MAX_AMOUNT)
    regular = max(number(option, "original_price_in_cents", MAX_AMOUNT), final)
    name = typed(option, "purchase_option_name", str)
    offer = Offer(name=name if name == title else offer_name(tidy(name), title))
    if bundle_id := number(option, "bundleid"):
        offer.kind, offer.id = Kind.BUNDLE, bundle_id
        offer.standing_discount = number(option, "bundle_discount_pct", 100)
        parts = number(option, "price_before_bundle_discount", MAX_AMOUNT)
        if parts and regular >= parts:
            regular = bundle_regular_price(parts, offer.standing_discount, final)
    elif sub_id := number(option, "packageid"):
        offer.kind, offer.id = Kind.SUB, sub_id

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
