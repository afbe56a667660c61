"""The routes other than pages: those that describe many products in one reply, and those of demand.

Each is declared here once. The spiders, the plan, the archive, `reparse` and `doctor` know it by its name.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from urllib.parse import parse_qsl, urlsplit

from steamstore.errors import ShapeError
from steamstore.items import Findings, Kind, Listing, ProductKey, Ranking, StoreChart, Sweep
from steamstore.steam.addresses import localized
from steamstore.steam.document import json_object
from steamstore.steam.response import Page
from steamstore.steam.routes import api, demand
from steamstore.steam.routes.prices import (
    read_app_details,
    read_resolved_bundles,
    read_resolved_subs,
    read_tag_names,
)
from steamstore.steam.routes.search import SEARCH_PAGE_SIZE, read_rows, read_search_results

# If this many products are asked about and none is known, suspect the reply.
MANY_PRODUCTS = 10
# Search rounds a smaller count up to this.
FEWEST_ROWS = 25
# Search can hide a row or two that it has counted.
HIDDEN_ROWS = 2
MAX_LIST_LENGTH = 20_000_000
# A row does not state its type, so each type is searched for on its own. 996 is meant to add bundles.
APP_TYPES = {
    "998,996": "game", "21": "dlc", "990": "music", "994": "software", "10": "demo",
    "989": "other", "992": "video", "997": "mod", "993": "hardware",
}  # fmt: skip
CHARTS = {"topsellers": StoreChart.TOP_SELLERS, "popularwishlist": StoreChart.MOST_WISHLISTED}


@dataclass(frozen=True, kw_only=True)
class Question:
    """What to ask a source: about some products, or for a range of a list."""

    country: str
    language: str
    keys: Sequence[ProductKey] = ()
    filters: str = ""
    start: int = 0
    count: int = 0
    cursor: str = demand.FIRST_CURSOR


@dataclass(frozen=True, kw_only=True)
class Source:
    name: str
    path: Callable[[Question], str]
    read: Callable[[Page], Findings]
    size: int = 1
    """The most products that one request asks about."""
    smallest: int = 1
    """A request is never halved below this."""
    is_on_api_host: bool = False
    redact: Callable[[bytes], bytes] = bytes
    """Takes out of a reply what must not be stored, even in the archive."""


def _findings(page: Page, listings: list[Listing], total: int | None = None) -> Findings:
    sweep = Sweep(
        country=page.country,
        price_day=page.price_day,
        seen_at=page.fetched_at,
        listings=listings,
        source=str(page.purpose),
        total=total,
    )
    return Findings(sweeps=[sweep], discovered=_packages_in(listings))


def _packages_in(listings: list[Listing]) -> list[ProductKey]:
    products = [listing.product for listing in listings if listing.product]
    keys = [ProductKey(Kind.BUNDLE, each) for product in products for each in product.bundle_ids]
    return keys + [ProductKey(Kind.SUB, each) for product in products for each in product.sub_ids]


def _read_by_id(read: Callable[[bytes, str], list[Listing]], page: Page) -> Findings:
    """Steam leaves out the bundles and subs that it does not know, but so does a reply that is cut short.

    What is left out therefore stays due, and is unknown only once a recheck has left it out too. A recheck
    ends with a control, a product that Steam is known to list, so that a faulty reply shows itself.
    """
    found = {listing.key: listing for listing in read(page.body, page.country)}
    if found and found.keys().isdisjoint([*page.asked, *page.controls]):
        raise ShapeError("the reply is about other products than were asked for")
    known = {key for key, listing in found.items() if listing.product or listing.is_region_locked}
    is_few = len(page.asked) < MANY_PRODUCTS
    if not known.issuperset(page.controls):
        found = {key: found[key] for key in known}
    elif page.is_recheck and (page.controls or is_few):
        found = {key: Listing(key=key) for key in page.asked if key.kind is not Kind.APP} | found
    elif not (known or is_few or page.is_recheck):
        found = {}
    return _findings(page, [found[key] for key in (*page.asked, *page.controls) if key in found])


def _total_if_whole(*, start: int, count: int, served_start: int | None, rows: int, total: int) -> int | None:
    """The list's total, or None if rows are missing: the products are kept, but the range stays due."""
    expected = min(count, total - start)
    if total > MAX_LIST_LENGTH:
        raise ShapeError(f"the reply counts {total:,} products")
    if rows and served_start not in (None, start):
        raise ShapeError(f"the reply begins at row {served_start}, not at {start}")
    if expected > 0 and not rows:
        raise ShapeError(f"the reply lists none of {expected} products")
    return total if rows >= expected else None


def _parameters(page: Page) -> dict[str, str]:
    return dict(parse_qsl(urlsplit(page.url).query))


def _read_query(page: Page) -> Findings:
    reply = api.read_query_reply(page.body, page.country)
    asked = (json_object(_parameters(page).get("input_json", "")) or {}).get("query", {})
    start, count = asked.get("start", 0), asked.get("count", 0)
    total = _total_if_whole(
        start=start, count=count, served_start=reply.start, rows=reply.rows, total=reply.total
    )
    return _findings(page, reply.listings, total)


def _read_search(page: Page) -> Findings:
    results, asked = read_search_results(page.body), _parameters(page)
    app_type = APP_TYPES.get(asked.get("category1", ""))
    listings = read_rows(results.document, page.country, app_type=app_type, today=page.price_day)
    start, count, rows = int(asked["start"]), int(asked["count"]), len(listings)
    if count <= FEWEST_ROWS and rows > HIDDEN_ROWS:
        rows += HIDDEN_ROWS
    total = _total_if_whole(
        start=start, count=count, served_start=results.start, rows=rows, total=results.total
    )
    findings = _findings(page, listings, total)
    if chart := CHARTS.get(asked.get("filter", "")):
        keys = [listing.key for listing in listings]
        findings.demand.append(
            Ranking(chart=chart, country=page.country, day=page.price_day, first_rank=start + 1, keys=keys)
        )
    return findings


def _search_path(question: Question) -> str:
    # The two switches lift the language filter and the adult one.
    query = f"start={question.start}&count={question.count}&ndl=1&ignore_preferences=1&{question.filters}"
    return localized(f"/search/results/?infinite=1&{query}", question.country, question.language)


def _path_with_ids(prefix: str, question: Question) -> str:
    ids = ",".join(str(key.id) for key in question.keys)
    return localized(prefix + ids, question.country, question.language)


def _by_id(name: str, prefix: str, read: Callable[[bytes, str], list[Listing]], size: int) -> Source:
    return Source(name=name, path=partial(_path_with_ids, prefix), read=partial(_read_by_id, read), size=size)


SEARCH = Source(
    name="search", path=_search_path, read=_read_search, size=SEARCH_PAGE_SIZE, smallest=FEWEST_ROWS
)
TAGS = Source(
    name="tags",
    path=lambda question: f"/tagdata/populartags/{question.language}",
    read=lambda page: Findings(tag_names=read_tag_names(page.body)),
)
APP_DETAILS = _by_id("appdetails", "/api/appdetails?filters=price_overview&appids=", read_app_details, 100)
BUNDLES = _by_id("bundles", "/actions/ajaxresolvebundles?bundleids=", read_resolved_bundles, 200)
SUBS = _by_id("subs", "/actions/ajaxresolvepackages?packageids=", read_resolved_subs, 200)
QUERY = Source(
    name="query",
    path=lambda question: api.query_path(
        country=question.country, language=question.language, start=question.start, count=question.count
    ),
    read=_read_query,
    size=api.QUERY_SIZE,
    is_on_api_host=True,
)
ITEMS = Source(
    name="items",
    path=lambda question: api.items_path(question.keys, country=question.country, language=question.language),
    read=partial(_read_by_id, api.read_items_reply),
    size=api.ITEMS_SIZE,
    is_on_api_host=True,
)
HISTOGRAM = Source(
    name="histogram",
    path=lambda question: f"/appreviewhistogram/{question.keys[0].id}?l={question.language}",
    read=demand.read_review_history,
)
PLAYERS = Source(
    name="players",
    path=lambda question: f"/ISteamUserStats/GetNumberOfCurrentPlayers/v1/?appid={question.keys[0].id}",
    read=demand.read_player_count,
    is_on_api_host=True,
)
REVIEWS = Source(
    name="reviews",
    path=lambda question: demand.reviews_path(question.keys[0].id, question.cursor),
    read=demand.read_review_page,
    redact=demand.without_authors,
)

SOURCES = {
    source.name: source
    for source in (SEARCH, TAGS, APP_DETAILS, BUNDLES, SUBS, QUERY, ITEMS, HISTOGRAM, PLAYERS, REVIEWS)
}
STORE_PRICES = {Kind.APP: APP_DETAILS, Kind.BUNDLE: BUNDLES, Kind.SUB: SUBS}
