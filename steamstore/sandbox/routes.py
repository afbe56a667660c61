"""Which reply each address gets, on the store's host and on the API host."""

import re
from html import escape
from urllib.parse import unquote

from steamstore.items import Status
from steamstore.sandbox import batch, details, markup, money, pages, price_routes, reviews, search
from steamstore.sandbox.banners import banner_svg
from steamstore.sandbox.markup import Visit
from steamstore.sandbox.messages import Reply, Request
from steamstore.sandbox.models import SandboxProduct
from steamstore.sandbox.store import Store
from steamstore.steam.addresses import product_key, product_path, read_id
from steamstore.steam.countries import COUNTRIES

_SHELF = 12
_PAGE = 25

_TEXT = {"Content-Type": "text/plain"}
_STORE_ROBOTS = Reply(200, "User-Agent: *\nDisallow: /share/\nDisallow: /email/\nDisallow: /widget/\n", _TEXT)
_API_ROBOTS = Reply(200, "User-Agent: *\nDisallow: /\n", _TEXT)
_BROWSE_PAGE = re.compile(r"/(genre|tags/[a-z-]+|developer|publisher|franchise)/([^/]+)")
_LISTED_BY = {
    "genre": "genres",
    "tags": "tags",
    "developer": "developers",
    "publisher": "publishers",
    "franchise": "franchises",
}


def home(visit: Visit) -> str:
    products = visit.store.browsable(visit.country)
    genres = sorted({genre for product in products for genre in product.genres})
    # Like the real one, it has a few links that have outlived their products.
    stale = [visit.store.cases[case] for case in ("removed", "redirected") if case in visit.store.cases]
    content = (
        f'<div class="home_page_gutter"><a href="{visit.origin}/category/staff_picks/">Staff picks</a> '
        f"{visit.links('genre', genres)}</div>{_shelf(visit, products[:_SHELF])}"
        + "".join(f'<a href="{visit.origin}/{key}/">From the archive</a> ' for key in stale)
    )
    return markup.page("Welcome to the sandbox", content, visit.country, canonical=visit.origin + "/")


def hub(visit: Visit) -> str:
    """Its products are named only in JSON, for a script to draw."""
    picks = [
        {"item_type": product.key.kind, "id": product.key.id}
        for product in visit.store.browsable(visit.country)[-_PAGE:]
    ]
    data = {"data-ch_main_list_data": [{"id": "picks", "apps": picks}]}
    return markup.page("Staff picks", '<div id="application_root"></div>', visit.country, data=data)


def answer(store: Store, request: Request, origin: str, max_batch: int | None) -> Reply:
    """For one origin that is both hosts, under the store's robots.txt."""
    return _api_reply(store, request, max_batch) or answer_as_store(store, request, origin, max_batch)


def answer_as_api(store: Store, request: Request, max_batch: int | None) -> Reply:
    if request.path == "/robots.txt":
        return _API_ROBOTS
    return _api_reply(store, request, max_batch) or Reply(404, "<h1>Not Found</h1>")


def answer_as_store(store: Store, request: Request, origin: str, max_batch: int | None) -> Reply:
    path, country = _plain_path(request), request.query.get("cc", "").upper()
    visit = Visit(store, origin, country if country in COUNTRIES else "US")
    if product_key(path):
        return _product(visit, request, path)
    if page := _BROWSE_PAGE.fullmatch(path):
        return Reply(body=_by_name(visit, _LISTED_BY[page[1].split("/")[0]], unquote(page[2])))
    match path.split("/")[1:]:
        case []:
            return Reply(body=home(visit))
        case ["robots.txt"]:
            return _STORE_ROBOTS
        case ["legal"]:
            return Reply(
                body=markup.page("Legal", "<p>Nothing here is real, or for sale.</p>", visit.country)
            )
        case ["category", "staff_picks"]:
            return Reply(body=hub(visit))
        case ["search"]:
            return Reply(body=search.search(visit, request.query))
        case ["search", "results"]:
            return Reply.json(search.search_results(visit, request.query))
        case ["api", "appdetails"]:
            return price_routes.app_details(visit, request, max_batch)
        case ["actions", "ajaxresolvebundles"]:
            return price_routes.resolve_bundles(visit, request, max_batch)
        case ["actions", "ajaxresolvepackages"]:
            return price_routes.resolve_subs(visit, request, max_batch)
        case ["appreviewhistogram", number]:
            return Reply.json(reviews.histogram(store, read_id(number) or 0))
        case ["ajaxappreviews", number]:
            return reviews.review_page(store, read_id(number) or 0, request.query)
        case ["appreviews", _number]:
            return Reply.redirect(origin + "/")
        case ["v2", "rates"]:
            return Reply.json(money.exchange_rates(store.today))
        case ["tagdata", "populartags", _language]:
            return Reply.json(details.popular_tags(store))
    if (key := product_key(path.removeprefix("/banners").removesuffix(".svg"))) and key in store.products:
        return Reply(
            body=banner_svg(key, store.products[key].title), headers={"Content-Type": "image/svg+xml"}
        )
    return Reply(404, markup.error_page("There is no such page.", visit.country))


def _by_name(visit: Visit, field: str, name: str) -> str:
    products = [
        product for product in visit.store.browsable(visit.country) if name in getattr(product, field)
    ]
    return markup.page(name, f"<h2>{escape(name)}</h2>{_shelf(visit, products[:_PAGE])}", visit.country)


def _shelf(visit: Visit, products: list[SandboxProduct]) -> str:
    return "".join(markup.tab_item(visit, product) for product in products)


def _plain_path(request: Request) -> str:
    return re.sub("/+", "/", f"/{request.path}").rstrip("/")


def _api_reply(store: Store, request: Request, max_batch: int | None) -> Reply | None:
    match _plain_path(request):
        case "/IStoreQueryService/Query/v1":
            return batch.answer(batch.query, store, request, max_batch)
        case "/IStoreBrowseService/GetItems/v1":
            return batch.answer(batch.get_items, store, request, max_batch)
        case "/ISteamUserStats/GetNumberOfCurrentPlayers/v1":
            return reviews.current_players(store, request)
        case "/IWishlistService/GetWishlist/v1":
            return reviews.wishlist(store, request)
    return None


def _product(visit: Visit, request: Request, path: str) -> Reply:
    key = product_key(path)
    if key is None or (status := visit.store.status(key, visit.country)) is Status.REMOVED:
        return Reply.redirect(visit.origin + "/")
    product = visit.store.products[key]
    # As on the real store, a redirect loses `cc`.
    if product.redirects_to:
        return Reply.redirect(visit.origin + product_path(product.redirects_to))
    if status is Status.REGION_LOCKED:
        return Reply(
            body=markup.error_page("This item is currently unavailable in your region", visit.country)
        )
    is_adult = "birthtime" in request.cookies and request.cookies.get("wants_mature_content") == "1"
    is_gated = product.login_wall or (product.mature and not is_adult)
    if is_gated != path.startswith("/agecheck"):
        return Reply.redirect(visit.origin + "/agecheck" * is_gated + product_path(key))
    if product.login_wall:
        return Reply(body=markup.error_page("You must login to see this content.", visit.country))
    render = pages.age_gate if is_gated else pages.app_page if product.is_app else pages.collection_page
    return Reply(body=render(visit, product))
