"""One item of a batch reply. Steam leaves out fields that are false, zero or empty."""

from datetime import date, datetime
from typing import Any, TypeVar
from urllib.parse import urljoin
from zoneinfo import ZoneInfo

from steamstore.errors import ShapeError
from steamstore.items import MAX_ID, Kind, Listing, Offer, Product, ProductKey
from steamstore.steam.countries import currency_of
from steamstore.steam.dates import read_timestamp
from steamstore.steam.document import tidy
from steamstore.steam.headline import choose_headline, list_offers, offer_name, set_free, set_price
from steamstore.steam.money import MAX_AMOUNT, bundle_regular_price, read_price

ASSETS_URL = "https://shared.akamai.steamstatic.com/store_item_assets/"

Fields = dict[str, Any]
T = TypeVar("T")

_KINDS = {0: Kind.APP, 1: Kind.SUB, 2: Kind.BUNDLE}
_TYPES = {0: "game", 1: "demo", 2: "mod", 4: "dlc", 6: "software", 7: "video", 10: "hardware", 11: "music"}
_PLATFORMS = {"windows": "windows", "mac": "mac", "steamos_linux": "linux"}
_JSON_NAMES = {dict: "an object", list: "a list", str: "text", int: "a whole number"}
_STORE_ZONE = ZoneInfo("America/Los_Angeles")


def read_store_item(item: object, country: str) -> Listing:
    """Raises ShapeError, naming the field, if the item is not as Steam is known to send it."""
    if type(item) is not dict:
        raise ShapeError("an item is not an object")
    kind = _KINDS.get(_field(item, "item_type", int))
    number = _number(item, "id", MAX_ID) or _number(item, "appid", MAX_ID)
    if not kind or not number:
        raise ShapeError("an item has no id, or an unknown item_type")
    key = ProductKey(kind, number)
    if _flag(item, "unvailable_for_country_restriction"):
        return Listing(key=key, is_region_locked=True)
    if "success" not in item and "visible" not in item:
        raise ShapeError("an item has neither success nor visible")
    if _field(item, "success", int) > 1 or not _flag(item, "visible"):
        return Listing(key=key)
    title = tidy(_field(item, "name", str))
    if not title:
        raise ShapeError("a visible item has no name")
    product = Product(kind=kind, id=number, title=title, country=country, banner_url=_banner(item))
    _describe(product, item)
    _price(product, item, country)
    return Listing(key=key, product=product)


def _describe(product: Product, item: Fields) -> None:
    if product.kind is Kind.APP:
        product.type = _TYPES.get(_field(item, "type", int), "other")
        product.base_game_id = _number(_field(item, "related_items", dict), "parent_appid", MAX_ID) or None
    else:
        apps = _field(item, "included_appids", list)
        product.app_ids = list(dict.fromkeys(app for app in apps if type(app) is int and 0 < app <= MAX_ID))
    if basics := _field(item, "basic_info", dict):
        product.short_description = tidy(_field(basics, "short_description", str)) or None
        product.developers = _companies(basics, "developers")
        product.publishers = _companies(basics, "publishers")
    if platforms := _field(item, "platforms", dict):
        product.platforms = [platform for name, platform in _PLATFORMS.items() if platforms.get(name)]
    if release := _field(item, "release", dict):
        product.is_coming_soon = _flag(release, "is_coming_soon") or _flag(item, "is_coming_soon")
        product.is_early_access = _flag(release, "is_early_access") or _flag(item, "is_early_access")
        product.release_date = _release_date(release)
        product.release_text = tidy(_field(release, "custom_release_date_message", str)) or None
    if reviews := _field(_field(item, "reviews", dict), "summary_filtered", dict):
        product.review_count = _number(reviews, "review_count", MAX_ID)
        if product.review_count:
            product.review_percent = _number(reviews, "percent_positive", 100)
        # With too few reviews for a score, the label only counts them.
        if product.review_count and reviews.get("review_score") != 0:
            product.review_summary = tidy(_field(reviews, "review_score_label", str)) or None


def _banner(item: Fields) -> str | None:
    assets = _field(item, "assets", dict)
    pattern = _field(assets, "asset_url_format", str)
    name = _field(assets, "header", str) or _field(assets, "package_header", str)
    if not (pattern and name):
        return None
    path = tidy(pattern.replace("${FILENAME}", name))
    try:
        # Joining is slow, and the usual address needs none.
        return ASSETS_URL + path if path.startswith("steam/") else urljoin(ASSETS_URL, path)
    except ValueError:
        return None


def _companies(basics: Fields, role: str) -> list[str]:
    found = [tidy(_field(company, "name", str)) for company in _objects(basics, role)]
    return list(dict.fromkeys(filter(None, found)))


def _release_date(release: Fields) -> date | None:
    """The day as a page would show it. For `Q4 2027` the timestamp is only a placeholder."""
    if release.get("is_coming_soon") and release.get("coming_soon_display", "date_full") != "date_full":
        return None
    seconds = _field(release, "original_release_date", int) or _field(release, "steam_release_date", int)
    return datetime.fromtimestamp(seconds, _STORE_ZONE).date() if 0 < seconds < 2**32 else None


def _price(product: Product, item: Fields, country: str) -> None:
    best = _field(item, "best_purchase_option", dict)
    options = {_sold(option): option for option in _objects(item, "purchase_options")}
    if best:
        options.setdefault(_sold(best), best)
    offers = {sold: _offer(sold, option, product.title) for sold, option in options.items()}
    for sold, offer in offers.items():
        if offer.is_free_to_keep and not offer.price_regular:
            paid = offers.get((Kind.SUB, _field(options[sold], "free_to_keep_base_package", int)))
            offer.price_regular = paid.price_regular if paid else None
    # A free app's best option is an empty one that sells nothing.
    list_offers(product, [offer for offer in offers.values() if offer.id or offer.price_regular])

    named = offers[_sold(best)] if best else None
    if product.kind is Kind.APP:
        chosen = _choose(product, named, [offers[sold] for sold in options if _is_side_offer(options[sold])])
    else:
        chosen = offers.get(product.key, named)
    option = options[chosen.kind, chosen.id] if chosen else best
    shown = read_price(_field(option, "formatted_final_price", str))
    currency = (shown and shown.certain_currency) or currency_of(country)

    is_free = _flag(item, "is_free") and not _flag(item, "is_free_temporarily")
    if chosen and (chosen.is_free_to_keep or not is_free) and (chosen.id or chosen.price_regular):
        set_price(product, chosen, currency)
        if product.kind is Kind.BUNDLE:
            product.standing_discount = chosen.standing_discount
            product.price_of_parts = _number(option, "price_before_bundle_discount", MAX_AMOUNT) or None
            together = _flag(option, "must_purchase_as_set")
            product.bundle_type = "must_buy_together" if together else "complete_the_set"
    elif is_free and not product.is_coming_soon:
        set_free(product, currency)


def _choose(product: Product, named: Offer | None, side_offers: list[Offer]) -> Offer | None:
    paid = [offer for offer in product.offers if offer.price_regular]
    if any(offer.price_regular is None for offer in product.offers):
        usual = choose_headline(paid, product.title, named=None, side_offers=side_offers)
        if not usual:
            raise ShapeError("a free-to-keep option has no regular price")
        for offer in product.offers:
            if offer.price_regular is None:
                offer.price_regular = usual.price_regular
                paid.append(offer)
    return choose_headline(paid, product.title, named=named, side_offers=side_offers)


def _sold(option: Fields) -> tuple[Kind | None, int | None]:
    if number := _number(option, "bundleid", MAX_ID):
        return Kind.BUNDLE, number
    number = _number(option, "packageid", MAX_ID)
    return (Kind.SUB, number) if number else (None, None)


def _is_side_offer(option: Fields) -> bool:
    return bool(option.get("recurrence_info") or option.get("is_commercial_license"))


def _offer(sold: tuple[Kind | None, int | None], option: Fields, title: str) -> Offer:
    is_giveaway = _flag(option, "is_free_to_keep")
    final = _number(option, "final_price_in_cents", MAX_AMOUNT)
    if not final and not is_giveaway:
        shown = read_price(_field(option, "formatted_final_price", str))
        if shown and shown.amount:
            raise ShapeError("a purchase option shows a price but has no final_price_in_cents")
    regular = max(_number(option, "original_price_in_cents", MAX_AMOUNT), final)
    offer = Offer(
        kind=sold[0], id=sold[1], name=offer_name(tidy(_field(option, "purchase_option_name", str)), title)
    )
    if offer.kind is Kind.BUNDLE:
        offer.standing_discount = _number(option, "bundle_discount_pct", 100)
        parts = _number(option, "price_before_bundle_discount", MAX_AMOUNT)
        if parts and regular >= parts:
            regular = bundle_regular_price(parts, offer.standing_discount, final)
    offer.is_free_to_keep = is_giveaway or final == 0 < regular
    offer.price_final, offer.price_regular = 0 if is_giveaway else final, regular
    if "active_discounts" in option or is_giveaway:
        ends = [discount.get("discount_end_date") for discount in _objects(option, "active_discounts")]
        moments = map(read_timestamp, [*ends, option.get("free_to_keep_ends")])
        offer.sale_ends_at = min(filter(None, moments), default=None)
    return offer


def _field(fields: Fields, name: str, kind: type[T]) -> T:
    value = fields.get(name)
    if type(value) is kind:
        return value
    if value is None:
        return kind()
    raise ShapeError(f"{name} is not {_JSON_NAMES[kind]}")


def _objects(fields: Fields, name: str) -> list[Fields]:
    entries = _field(fields, name, list)
    for entry in entries:
        if type(entry) is not dict:
            raise ShapeError(f"an entry of {name} is not an object")
    return entries


def _flag(fields: Fields, name: str) -> bool:
    value = fields.get(name)
    if value not in (None, True, False):
        raise ShapeError(f"{name} is neither true nor false")
    return bool(value)


def _number(fields: Fields, name: str, most: int) -> int:
    """A count. Those that may need 64 bits come as text."""
    value = fields.get(name)
    if value is None:
        return 0
    if type(value) is str and len(value) < 20 and value.isascii() and value.isdigit():
        value = int(value)
    if type(value) is not int or not 0 <= value <= most:
        raise ShapeError(f"{name} is not a whole number from 0 to {most}")
    return value
