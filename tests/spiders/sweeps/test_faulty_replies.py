"""A sweep finishes, or says that it did not, on the API host and on the store's own."""

import json
from typing import NamedTuple

import pytest

from steamstore.errors import EndpointError
from steamstore.items import Findings, Kind, ProductKey
from steamstore.sandbox import faults
from steamstore.sandbox.messages import Reply
from steamstore.spiders.sweeps.health import MissingRouteError
from steamstore.storage.schema.history import current_prices
from steamstore.storage.schema.products import apps
from tests.spiders.sweeps.truth import asked_prices, stored_prices
from tests.support.crawl_fixtures import sqlite_only
from tests.support.findings import rows, store

pytestmark = sqlite_only
APPS = 230
SEARCH, DETAILS, QUERY, ITEMS = "/search/results/", "/api/appdetails", "/IStoreQuery", "/IStoreBrowse"
BUNDLES = "/actions/ajaxresolvebundles"
NO_MATCH = Reply.json({"success": 1, "results_html": "", "total_count": 0, "start": -1})


class Route(NamedTuple):
    spider: str
    path: str
    two_hosts: bool


ROUTES = {
    "search": Route("catalog", SEARCH, True),
    "appdetails": Route("prices", DETAILS, True),
    "query": Route("catalog", QUERY, False),
    "items": Route("prices", ITEMS, False),
}
every_route = pytest.mark.parametrize("route", ROUTES.values(), ids=ROUTES)


def site_for(open_site, route):
    site = open_site(apps=APPS, plain=True, two_hosts=route.two_hosts)
    if route.spider == "prices":
        store(site.database, Findings(discovered=list(site.sandbox.products)))
    # With the other source at hand, a failure would be made good unseen.
    site.only = "" if route.two_hosts else "search,tags,appdetails"
    return site


def disturb(site, route, answer, times=None):
    """Of the searches, only the catalogue's walk of games is disturbed."""
    left = [times]

    def handle(request):
        if request.query.get("filter") == "topsellers":
            # They would list every app of so small a store, and hide what the walk has missed.
            return NO_MATCH
        is_other_search = route.path == SEARCH and "998" not in request.query.get("category1", "")
        if is_other_search or left[0] == 0:
            return None
        left[0] = left[0] and left[0] - 1
        return answer(request) if callable(answer) else answer

    site.sandbox.override(route.path, handle)


@every_route
@pytest.mark.parametrize(
    ("answer", "times"),
    [
        (faults.with_entries(lambda products: []), 2),
        (faults.with_entries(lambda products: products[:30]), None),
        (faults.with_entries(lambda products: products[1:]), 1),
        (faults.with_entries(lambda products: products[::-1]), None),
        (faults.truncated(0.5), 1),
    ],
    ids=["empty", "short", "one less", "reversed", "truncated"],
)
def test_a_passing_fault_loses_nothing(open_site, route, answer, times):
    site = site_for(open_site, route)
    disturb(site, route, answer, times)
    site.crawl(route.spider, skip=site.only)
    assert stored_prices(site) == asked_prices(site, ["US"])
    assert len(stored_prices(site)) == APPS


@every_route
@pytest.mark.parametrize("answer", [Reply(503), faults.maintenance()], ids=["503", "maintenance"])
def test_an_outage_is_waited_out_and_costs_no_attempt(open_site, route, answer):
    site = site_for(open_site, route)
    site.sandbox.override(route.path, answer, times=4)
    site.crawl(route.spider, skip=site.only, MAX_ATTEMPTS=1)
    assert len(stored_prices(site)) == APPS


@every_route
@pytest.mark.parametrize(
    "answer", [faults.with_entries(lambda products: []), Reply(500)], ids=["empty", "500"]
)
def test_a_lasting_fault_is_reported_and_its_products_stay_due(open_site, route, answer):
    site = site_for(open_site, route)
    disturb(site, route, answer)
    error = site.crawl(route.spider, fails=True, skip=site.only, OUTAGE_SECONDS=0.2).error
    assert (type(error), "did not finish" in str(error)) == (EndpointError, True)
    assert len(stored_prices(site)) < APPS
    site.sandbox.clear_overrides()
    site.crawl(route.spider, skip=site.only)
    assert len(stored_prices(site)) == APPS


@pytest.mark.parametrize("spider", ["catalog", "prices"])
@pytest.mark.parametrize(
    "answer", [Reply(404), Reply(403), Reply(400), Reply(500), Reply(200, '{"items": []}')]
)
def test_the_store_takes_over_from_a_broken_api(open_site, spider, answer):
    site = open_site(apps=3, plain=True, two_hosts=False)
    store(site.database, Findings(discovered=list(site.sandbox.products)))
    site.sandbox.override("/IStore", answer)
    [note] = site.crawl(spider, OUTAGE_SECONDS=0.1).health.notes
    assert f"the {spider} endpoint" in note
    assert stored_prices(site) == asked_prices(site, ["US"])
    assert sum(count for path, count in site.sandbox.hits.items() if path.startswith("/IStore")) < 30


def test_a_page_that_came_in_another_order_is_asked_for_again(open_site):
    site = site_for(open_site, ROUTES["search"])

    def first_page_again(request):
        if request.query["start"] == "100" and not served:
            served.append(request)
            request.query["start"] = "0"
            return Reply.json(json.loads(request.usual_reply().content) | {"start": 100})
        return None

    served = []
    disturb(site, ROUTES["search"], first_page_again)
    site.crawl("catalog")
    assert (len(served), len(rows(site.database, apps))) == (1, APPS)


@pytest.mark.parametrize(("start", "kind"), [("100", EndpointError), ("200", MissingRouteError)])
def test_a_hole_in_a_list_is_a_failure_and_a_limit_on_depth_is_not(open_site, start, kind):
    site = site_for(open_site, ROUTES["search"])
    disturb(site, ROUTES["search"], lambda request: NO_MATCH if request.query["start"] == start else None)
    assert type(site.crawl("catalog", fails=True).error) is kind


def test_a_bundle_is_unknown_only_when_a_whole_reply_leaves_it_out_twice(open_site):
    site = open_site(two_hosts=True)
    sold, unknown = site.sandbox.readable(Kind.BUNDLE, "US"), ProductKey(Kind.BUNDLE, 1)
    store(site.database, Findings(discovered=[unknown, *sold]))
    site.sandbox.override(BUNDLES, faults.with_entries(lambda bundles: bundles[:1]), times=2)
    site.crawl("prices")
    listed = dict(rows(site.database, current_prices, "product_id", "is_listed", kind="bundle"))
    assert listed == {1: False} | {key.id: True for key in sold}


def test_a_reply_that_knows_nothing_delists_nothing(open_site):
    site = open_site(apps=15, plain=True, two_hosts=True)
    site.crawl("catalog")
    site.next_day()

    def deny(request):
        return Reply.json({each: {"success": False} for each in request.query["appids"].split(",")})

    site.sandbox.override(DETAILS, deny, times=1)
    site.crawl("prices")
    assert rows(site.database, current_prices, "is_listed", "swept_on") == [(True, site.sandbox.today)] * 15
