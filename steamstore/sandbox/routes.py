"""Which reply each address gets."""

import re
from urllib.parse import unquote

from steamstore.items import Status
from steamstore.sandbox import batch, listings, markup, pages
from steamstore.sandbox.banners import banner_svg
from steamstore.sandbox.markup import Visit
from steamstore.sandbox.messages import Reply, Request
from steamstore.sandbox.store import Store
from steamstore.steam.addresses import product_key, product_path
from steamstore.steam.countries import COUNTRIES

_ROBOTS = "User-Agent: *\nDisallow: /share/\nDisallow: /email/\nDisallow: /widget/\n"
_LISTING = re.compile(r"/(genre|tags/[a-z-]+|developer|publisher)/([^/]+)")
_LISTED_BY = {"genre": "genres", "tags": "tags", "developer": "developers", "publisher": "publishers"}


def answer(store: Store, request: Request, origin: str, max_batch: int | None) -> Reply:
    path = re.sub("/+", "/", request.path).rstrip("/")
    country = request.query.get("cc", "").upper()
    visit = Visit(store, origin, country if country in COUNTRIES else "US")
    if product_key(path):
        return _product(visit, request, path)
    if listing := _LISTING.fullmatch(path):
        return Reply(body=listings.by_name(visit, _LISTED_BY[listing[1].split("/")[0]], unquote(listing[2])))
    match path:
        case "":
            return Reply(body=listings.home(visit))
        case "/robots.txt":
            return Reply(body=_ROBOTS, headers={"Content-Type": "text/plain"})
        case "/legal":
            return Reply(
                body=markup.page("Legal", "<p>Nothing here is real, or for sale.</p>", visit.country)
            )
        case "/category/staff_picks":
            return Reply(body=listings.hub(visit))
        case "/search":
            return Reply(body=listings.search(visit, request.query))
        case "/search/results":
            return Reply.json(listings.search_results(visit, request.query))
        case "/IStoreQueryService/Query/v1":
            return batch.answer(batch.query, store, request, max_batch)
        case "/IStoreBrowseService/GetItems/v1":
            return batch.answer(batch.get_items, store, request, max_batch)
    if (key := product_key(path.removeprefix("/banners").removesuffix(".svg"))) and key in store.products:
        return Reply(
            body=banner_svg(key, store.products[key].title), headers={"Content-Type": "image/svg+xml"}
        )
    return Reply(404, markup.error_page("There is no such page.", visit.country))


def _product(visit: Visit, request: Request, path: str) -> Reply:
    key = product_key(path)
    if key is None or (status := visit.store.status(key, visit.country)) is Status.REMOVED:
        return Reply.redirect(visit.origin + "/")
    ware = visit.store.products[key]
    # As on the real store, a redirect loses `cc`.
    if ware.redirects_to:
        return Reply.redirect(visit.origin + product_path(ware.redirects_to))
    if status is Status.REGION_LOCKED:
        return Reply(
            body=markup.error_page("This item is currently unavailable in your region", visit.country)
        )
    is_adult = "birthtime" in request.cookies and request.cookies.get("wants_mature_content") == "1"
    is_gated = ware.login_wall or (ware.mature and not is_adult)
    if is_gated != path.startswith("/agecheck"):
        return Reply.redirect(visit.origin + "/agecheck" * is_gated + product_path(key))
    if ware.login_wall:
        return Reply(body=markup.error_page("You must login to see this content.", visit.country))
    render = pages.age_gate if is_gated else pages.app_page if ware.is_app else pages.collection_page
    return Reply(body=render(visit, ware))
