"""A product's row in the search results."""

from html import escape

from steamstore.items import Kind
from steamstore.sandbox import history, markup, purchase
from steamstore.sandbox.banners import banner_url
from steamstore.sandbox.markup import Visit
from steamstore.sandbox.models import SandboxProduct
from steamstore.sandbox.tags import tag_id

_MAX_TAGS = 7
_FREE = (
    '<div class="discount_block no_discount search_discount_block"><div class="discount_prices">'
    '<div class="discount_final_price free">Free</div></div></div>'
)


def search_row(visit: Visit, product: SandboxProduct) -> str:
    data = markup.json_attribute("data-ds-tagids", [tag_id(name) for name in product.tags[:_MAX_TAGS]])
    if product.key.kind is Kind.BUNDLE:
        data += purchase.bundle_data(visit, product)
    return (
        f'<a href="{visit.address(product)}?snr=1_7_7" {markup.identity(product)}{data}'
        f' class="search_result_row ds_collapse_flag "><div class="search_capsule">'
        f'<img src="{banner_url(product.key)}"></div><div class="responsive_search_name_combined">'
        f'<div class="search_name ellipsis"><span class="title">{escape(product.title)}</span></div>'
        f'<div class="search_platforms">{markup.platform_icons(product)}</div>'
        f'<div class="search_released responsive_secondrow">{visit.release_text(product)}</div>'
        f'<div class="search_reviewscore responsive_secondrow">{_rating(visit, product)}</div>'
        f"{_price_cell(visit, product)}</div></a>\n"
    )


def _rating(visit: Visit, product: SandboxProduct) -> str:
    if not (reviews := visit.store.reviews(product.key)):
        return ""
    tooltip = escape(f"{history.review_summary(reviews)}<br>{markup.review_verdict(reviews)}")
    return f'<span class="search_review_summary" data-tooltip-html="{tooltip}"></span>'


def _price_cell(visit: Visit, product: SandboxProduct) -> str:
    store = visit.store
    price = store.price(product.key, visit.country)
    bundle = product.key if product.key.kind is Kind.BUNDLE else product.bundle_in_row
    if price is None:
        block = ""
    elif bundle and (bundle_price := store.price(bundle, visit.country)):
        block = purchase.bundle_block(visit, store.products[bundle], bundle_price, "search_discount_block")
    elif price.regular:
        block = markup.price_block(product, price, "search_discount_block")
    else:
        block = "" if product.free_row_is_blank else _FREE
    return (
        f'<div class="search_price_discount_combined responsive_secondrow"'
        f' data-price-final="{price.final if price else 0}">'
        f'<div class="search_discount_and_price responsive_secondrow">{block}</div></div>'
    )
