"""The page of a bundle or a sub. The two share one template."""

from datetime import datetime

from steamstore.errors import ShapeError
from steamstore.items import Kind, Product, ProductKey
from steamstore.steam.addresses import product_key, read_id, read_ids
from steamstore.steam.details import read_banner, read_details, read_platforms
from steamstore.steam.document import Node, attribute, text_of
from steamstore.steam.headline import BundleTerms, bundle_type
from steamstore.steam.money import read_amount
from steamstore.steam.pages.pricing import price_package
from steamstore.steam.pages.purchase import read_purchase_area

_PART_ON_SALE = ".tab_item :is(.discount_pct, .discount_original_price, .generic_discount)"


def read_package(
    key: ProductKey, country: str | None, root: Node, page: Node, fetched_at: datetime | None
) -> Product:
    title = text_of(page, ".pageheader")
    area = read_purchase_area(page, title, country, fetched_at)
    title = title or next((offer.name or "" for offer in area.offers if (offer.kind, offer.id) == key), "")
    if not title:
        raise ShapeError("the page has no title")
    product = Product(kind=key.kind, id=key.id, title=title, country=country)
    product.banner_url = read_banner(root, page, "img.package_header")
    read_details(product, page.css_first(".game_meta_data") or page)
    product.platforms = read_platforms(page, page)
    price_package(product, area, page)

    terms = area.bundle_terms.get(key.id, BundleTerms()) if key.kind is Kind.BUNDLE else BundleTerms()
    _read_contents(product, page, terms)
    if not (area.offers or area.is_free or product.app_ids or product.sub_ids or product.banner_url):
        raise ShapeError("the page has neither contents nor a price")
    product.price_of_parts = terms.price_of_parts or _stated_total(product, page)
    if key.kind is Kind.BUNDLE:
        product.standing_discount = (
            product.headline_offer.standing_discount if product.headline_offer else None
        )
        product.bundle_type = _bundle_type(page, terms)
    return product


def _read_contents(product: Product, page: Node, terms: BundleTerms) -> None:
    apps: list[int] = []
    subs: list[int] = []
    for item in page.css(".tab_item"):
        apps += read_ids(item.attrs.get("data-ds-appid"))
        if sub := read_id(item.attrs.get("data-ds-packageid")):
            subs.append(sub)
        elif (linked := product_key(attribute(item, "a", "href"))) and linked.kind is not Kind.BUNDLE:
            if linked.kind is Kind.SUB:
                subs.append(linked.id)
            elif "data-ds-appid" not in item.attrs:
                apps.append(linked.id)
    product.app_ids = list(dict.fromkeys(apps or terms.app_ids))
    product.sub_ids = list(dict.fromkeys(subs)) if product.kind is Kind.BUNDLE else []


def _stated_total(product: Product, page: Node) -> int | None:
    """The page's sum is of today's prices. They are the regular ones only if no part is on sale."""
    totals = page.css(".package_totals_area .price")
    is_bundle_sale = product.kind is Kind.BUNDLE and product.price_final != product.price_regular
    if len(totals) < 2 or is_bundle_sale or page.css_first(_PART_ON_SALE):
        return None
    return read_amount(totals[0].text())


def _bundle_type(page: Node, terms: BundleTerms) -> str | None:
    together = terms.must_buy_together
    if together is None and page.css_first(".bundle_package_item"):
        together = not page.css_first(".complete_the_set")
    return bundle_type(together)
