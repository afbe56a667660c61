"""The price in a search row, and whether it can be believed."""

from steamstore.items import Kind, Listing, Offer, PriceClaim, Product
from steamstore.steam.consistency import amount_mismatch, percent_mismatch, shown_discount
from steamstore.steam.countries import currency_of
from steamstore.steam.document import Node, text_of, tidy, whole_attribute
from steamstore.steam.headline import bundle_type, set_free, set_price, terms_from_parts
from steamstore.steam.money import read_amount, read_price, says_free

PRICE_CELLS = (
    "search_price_discount_combined", "discount_block", "discount_original_price", "discount_final_price",
    "search_price",
)  # fmt: skip


def price_row(product: Product, cells: dict[str, Node], bundle_data: str) -> Listing:
    """`cells` are the row's PRICE_CELLS by class. Only a STATED price is put on the product."""
    listing = Listing(key=product.key, product=product, price_claim=PriceClaim.DOUBTFUL)
    text, struck = _texts(cells)
    own_price = whole_attribute(cells.get("search_price_discount_combined"), "data-price-final")
    block = cells.get("discount_block")
    standing = whole_attribute(block, "data-bundlediscount") or 0
    if not text:
        listing.price_claim = PriceClaim.DOUBTFUL if own_price else PriceClaim.UNSTATED
        return listing
    if standing and product.kind is not Kind.BUNDLE:
        return listing

    shown = read_price(text)
    # A free game's outer figure may be the price of an upgrade.
    is_labelled_free = _has_class(cells.get("discount_final_price"), "free")
    if not (shown or is_labelled_free or says_free(text)):
        return listing
    if not struck and not (shown and shown.amount):
        if is_labelled_free or not (own_price or whole_attribute(block, "data-discount")):
            set_free(product, currency_of(product.country) if product.country else None)
            listing.price_claim = PriceClaim.STATED
        return listing
    final = shown.amount if shown else 0
    if product.kind is not Kind.BUNDLE and _contradicts_itself(listing, cells, final, struck):
        return listing
    sample = shown if final else read_price(struck)
    currency = sample.currency_charged_in(product.country) if sample else None
    # The outer figure is the product's own price, so a different one in the text is a bundle's.
    if not currency or (final and own_price not in (None, final)):
        return listing

    offer = Offer(price_final=final, price_regular=read_amount(struck) if struck else final)
    if product.kind is not Kind.APP:
        offer.kind, offer.id, offer.name = product.kind, product.id, product.title
    if product.kind is Kind.BUNDLE:
        # Rows have struck both the sum of the parts and the regular price, so only the parts can tell.
        terms = terms_from_parts(bundle_data, standing, final, currency) if block else None
        if not terms or standing > 100:
            return listing
        offer.price_regular, offer.regular_margin = terms.price_regular, terms.regular_margin
        product.standing_discount = offer.standing_discount = standing
        product.price_of_parts = terms.price_of_parts
        product.bundle_type = bundle_type(terms.must_buy_together)
    elif not struck and block and (whole_attribute(block, "data-discount") or _has_sale_icon(cells)):
        listing.unconfirmed_price = final, currency
        return listing
    if offer.price_regular and offer.price_regular >= final:
        offer.is_free_to_keep = not final
        set_price(product, offer, currency)
        listing.price_claim = PriceClaim.STATED
    return listing


def _contradicts_itself(listing: Listing, cells: dict[str, Node], final: int, struck: str) -> bool:
    cell = cells.get("search_price_discount_combined")
    if final and (amount := whole_attribute(cell, "data-price-final")) is not None:
        listing.price_checks["amount"] = amount_mismatch(amount, final)
    # The badge is found by its text, which outlasts the names of classes.
    if cell and final and (percent := shown_discount(cell.text(separator=" "))):
        listing.price_checks["percentage"] = percent_mismatch(percent, read_amount(struck) or final, final)
    return any(listing.price_checks.values())


def _texts(cells: dict[str, Node]) -> tuple[str, str]:
    """The price and the struck price. Until 2023 one cell held both."""
    if final := cells.get("discount_final_price"):
        struck = cells.get("discount_original_price")
        return tidy(final.text()), tidy(struck.text()) if struck else ""
    if both := cells.get("search_price"):
        return tidy(both.text(deep=False)), text_of(both, "strike")
    return "", ""


def _has_sale_icon(cells: dict[str, Node]) -> bool:
    final = cells.get("discount_final_price")
    return _has_class(final.parent if final else None, "generic_discount")


def _has_class(node: Node | None, name: str) -> bool:
    return node is not None and name in node.attrs.sget("class").split()
