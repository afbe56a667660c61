"""A page's headline price, or the reason why it cannot be known."""

import re

from steamstore.errors import ShapeError
from steamstore.items import Kind, Offer, Product
from steamstore.steam.countries import currency_of
from steamstore.steam.document import Node, attribute
from steamstore.steam.headline import choose_headline, list_offers, set_free, set_price
from steamstore.steam.money import read_amount
from steamstore.steam.pages.purchase import SALE_ICON, PurchaseArea

_WAYS_TO_GET_IT = (
    'input[name=subid], input[name=bundleid], a[href*="addToCart"], a[href*="addBundleToCart"], '
    'a[href*="steam://run/"]'
)
_DISCOUNT = re.compile(r"[-−]\s?[0-9]{1,3}\s?%|[-−]%[0-9]")
_CURRENCY_CODE = re.compile("[A-Z]{3}")
_UNREADABLE = "the price cannot be read"


def price_app(product: Product, area: PurchaseArea, page: Node, scope: Node | None) -> None:
    """`scope` is the purchase area's node. The page's schema.org price names Steam's own choice of offer."""
    list_offers(product, area.offers)
    stated_text = attribute(page, "[itemprop=price]", "content")
    stated = read_amount(stated_text)
    currency = _currency(product, area, page)
    named = next((offer for offer in area.offers if stated and offer.price_final == stated), None)
    # A free licence beside a stated price is a trial or an extra.
    paid = [offer for offer in area.offers if offer.price_regular != 0]
    offer = choose_headline(paid, product.title, stated=named, side_offers=area.side_offers)

    if offer and offer.is_free_to_keep:
        _settle(product, offer, currency)
    elif _is_free(product, area, stated) or (stated == 0 and offer and offer.price_final is None):
        set_free(product, currency)
    elif offer:
        _settle(product, offer, currency)
    elif stated:
        # No block shows the price. It is also the regular one only if nothing hints at a sale.
        is_in_doubt = area.has_unpriced_block or any(each.price_final is None for each in paid)
        if not scope or is_in_doubt or _DISCOUNT.search(scope.text()) or scope.css_first(SALE_ICON):
            raise ShapeError(_UNREADABLE)
        _settle(product, Offer(price_final=stated, price_regular=stated), currency)
    elif (stated_text and stated is None) or _sells_unread(product, area, scope or page):
        raise ShapeError(_UNREADABLE)


def price_package(product: Product, area: PurchaseArea, page: Node) -> None:
    """The price of a bundle or sub is that of the block that sells it, whatever else the page offers."""
    list_offers(product, area.offers)
    own = [offer for offer in area.offers if (offer.kind, offer.id) == product.key]
    if candidates := own or [offer for offer in area.offers if offer.id is None]:
        _settle(product, candidates[0], _currency(product, area, page))
    elif area.is_free:
        set_free(product, _currency(product, area, page))
    elif _sells_unread(product, area, page):
        raise ShapeError(_UNREADABLE)


def _is_free(product: Product, area: PurchaseArea, stated: int | None) -> bool:
    if stated is None:
        return area.is_free and not product.is_coming_soon
    is_handed_out = area.has_unpriced_block or product.type == "demo"
    return stated == 0 and (area.is_free or (is_handed_out and not product.is_coming_soon))


def _sells_unread(product: Product, area: PurchaseArea, scope: Node) -> bool:
    """Whether something is on sale although no price came of it."""
    if area.offers:
        return any(offer.price_final is None and offer.kind is not Kind.BUNDLE for offer in area.offers)
    if area.has_unpriced_block and not product.is_coming_soon:
        return any(node.text().strip() for node in scope.css(".game_area_purchase_game .game_purchase_price"))
    return not area.has_blocks and bool(scope.css_first(_WAYS_TO_GET_IT))


def _currency(product: Product, area: PurchaseArea, page: Node) -> str | None:
    stated = attribute(page, "[itemprop=priceCurrency]", "content").upper().replace("RMB", "CNY")
    if _CURRENCY_CODE.fullmatch(stated):
        if area.sample and area.sample.contradicts(stated):
            raise ShapeError(f"the page's prices are not in {stated}, the currency that it names")
        return stated
    if area.sample:
        return area.sample.currency(product.country)
    return currency_of(product.country) if product.country else None


def _settle(product: Product, offer: Offer, currency: str | None) -> None:
    if offer.price_final is None:
        raise ShapeError(_UNREADABLE)
    if offer.price_regular and not currency:
        raise ShapeError("the currency cannot be told")
    set_price(product, offer, currency)
