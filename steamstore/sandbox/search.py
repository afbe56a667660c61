"""Search: which products a query finds, in what order, and one page of their rows."""

from collections.abc import Mapping
from html import escape
from urllib.parse import urlencode

from steamstore.items import Kind
from steamstore.sandbox import history, markup, purchase, reviews
from steamstore.sandbox.banners import banner_url
from steamstore.sandbox.details import tag_id
from steamstore.sandbox.markup import Visit
from steamstore.sandbox.models import SandboxProduct
from steamstore.sandbox.store import Store
from steamstore.steam.addresses import read_id
from steamstore.text import fold

_MAX_TAGS = 7
_FREE = (
    '<div class="discount_block no_discount search_discount_block"><div class="discount_prices">'
    '<div class="discount_final_price free">Free</div></div></div>'
)

Query = Mapping[str, str]

_MIN_ROWS, _MAX_ROWS = 25, 100
_BUNDLES = "996"
_CATEGORIES = {
    "game": "998",
    "dlc": "21",
    "music": "990",
    "software": "994",
    "demo": "10",
    "playtest": "989",
    "video": "992",
    "mod": "997",
    "hardware": "993",
}
_LANGUAGES = {"schinese": "Simplified Chinese", "brazilian": "Portuguese - Brazil", "koreana": "Korean"}


def search(visit: Visit, query: Query) -> str:
    """The page that people see."""
    found, page = _found(visit, query), read_id(query.get("page")) or 1
    rows = _rows(visit, found[(page - 1) * _MIN_ROWS : page * _MIN_ROWS])
    content = f'<div id="search_resultsRows">{rows}</div>'
    if page * _MIN_ROWS < len(found):
        onward = escape(urlencode({"term": query.get("term", ""), "page": page + 1}))
        content += f'<div class="search_pagination"><a href="{visit.origin}/search/?{onward}">&gt;</a></div>'
    return markup.page("Search", content, visit.country, body_class="search_page")


def search_results(visit: Visit, query: Query) -> dict[str, object]:
    """The reply that the page loads as it is scrolled."""
    found = _found(visit, query)
    count = min(max(read_id(query.get("count")) or 0, _MIN_ROWS), _MAX_ROWS)
    start = (read_id(query.get("start")) or 0) // count * count
    return {
        "success": 1,
        "results_html": _rows(visit, found[start : start + count]),
        "total_count": len(found),
        "start": start if found else -1,
    }


def _search_row(visit: Visit, product: SandboxProduct) -> str:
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


def _rows(visit: Visit, products: list[SandboxProduct]) -> str:
    return "".join(_search_row(visit, product) for product in products)


def _found(visit: Visit, query: Query) -> list[SandboxProduct]:
    store, country = visit.store, visit.country
    is_sweep = any(query.get(name) for name in ("category1", "sort_by", "specials", "filter"))
    found = store.in_catalogue(country) if is_sweep else store.browsable(country)
    if is_sweep and (query.get("specials") != "1" or query.get("sort_by")):
        # Bundles have only been seen among the specials, in the order of relevance.
        found = [product for product in found if product.key.kind is not Kind.BUNDLE]
    if categories := set(query.get("category1", "").split(",")) & {_BUNDLES, *_CATEGORIES.values()}:
        found = [product for product in found if _is_in(store, product, categories)]
    if term := fold(query.get("term", "")):
        found = [product for product in found if term in fold(product.title)]
    if query.get("ignore_preferences") != "1":
        found = [product for product in found if not product.mature]
    if query.get("ndl") != "1":
        found = [product for product in found if _supports(product, query.get("l", "english"))]
    if query.get("specials") == "1":
        found = [each for each in found if (price := store.price(each.key, country)) and price.is_discounted]
    if (chart := query.get("filter", "")) in reviews.CHARTS:
        return reviews.ranked(store, found, chart, country)
    return _sorted(store, found, query.get("sort_by", ""))


def _is_in(store: Store, product: SandboxProduct, categories: set[str]) -> bool:
    """The bundles' category adds them to the rest, so alone it leaves nothing out."""
    if product.key.kind is Kind.BUNDLE:
        return _BUNDLES in categories
    app = store.products.get(product.contents[0], product) if product.contents else product
    return categories == {_BUNDLES} or _CATEGORIES[app.type] in categories


def _supports(product: SandboxProduct, language: str) -> bool:
    name = _LANGUAGES.get(language, language.title())
    return any(supported.startswith(name) for supported in product.languages)


def _sorted(store: Store, products: list[SandboxProduct], order: str) -> list[SandboxProduct]:
    """An order by reviews or by date drops the products that have none."""
    match order:
        case "Name_ASC":
            return sorted(products, key=lambda product: (fold(product.title), product.key))
        case "Reviews_DESC":
            scores = {each.key: reviews.percent for each in products if (reviews := store.reviews(each.key))}
        case "Released_DESC":
            dates = ((each.key, store.release_date(each.key)) for each in products)
            scores = {key: day.toordinal() for key, day in dates if day and day <= store.today}
        case _:
            return products
    return sorted((each for each in products if each.key in scores), key=lambda each: -scores[each.key])
