import asyncio
import time
from datetime import date, datetime

import pytest

from steamstore.items import Kind
from steamstore.operations.daily import crawls
from steamstore.operations.daily.run import DailyRun
from steamstore.sandbox.messages import Reply
from steamstore.storage.schema.history import current_prices
from steamstore.storage.schema.products import PRODUCTS, apps
from steamstore.watching.rules import Rule
from steamstore.watching.watches import add_watch
from tests.spiders.sweeps.truth import asked_prices, stored_prices
from tests.support.crawl_fixtures import sqlite_only
from tests.support.findings import app, rows

pytestmark = [sqlite_only, pytest.mark.slow]
both_sources = pytest.mark.parametrize("two_hosts", [True, False], ids=["store", "api"])


class Warnings(list):
    warn = list.append

    def began(self, step, crawler):
        pass

    def ended(self, step, crawler):
        pass


def run(site, limit=None, **settings):
    job = DailyRun(Warnings())
    asyncio.run(
        job.run({f"STEAMSTORE_{name}": value for name, value in (site.env | settings).items()}, limit=limit)
    )
    return job


def paths(site):
    return [request.path for request in site.sandbox.requests if request.path != "/robots.txt"]


def test_a_day_is_done_only_when_all_is_priced_and_read(open_site):
    site = open_site(two_hosts=True)
    job = run(site, COUNTRIES="US,DE")
    assert (job.ending, job.left, job.observer) == (None, {}, [])
    known = {(kind, each) for kind, table in PRODUCTS.items() for each in rows(site.database, table, "id")}
    asked = asked_prices(site, ["US", "DE"])
    assert stored_prices(site) == {key: price for key, price in asked.items() if key[:2] in known}
    assert all("new" not in rows(site.database, table, "status") for table in PRODUCTS.values())
    site.sandbox.requests.clear()
    assert (run(site, COUNTRIES="US,DE").ending, paths(site)) == (None, [])


@pytest.mark.parametrize(("limit", "most"), [(49, 0), (60, 6), (1000, 24)])
def test_the_audit_comes_first_and_takes_a_tenth_of_a_limit_at_most(open_site, limit, most):
    site = open_site(apps=30, plain=True)
    counts = []
    site.sandbox.override("/search/results", lambda request: counts.append((len(paths(site)), request.query)))
    run(site, limit=limit, ALLOWLIST="bundle")
    # The sweep of the sales asks for the tags just before its first search.
    before_sweeps = next(count for count, query in counts if {"specials", "sort_by"} <= query.keys()) - 2
    assert most * 0.75 <= before_sweeps <= most


def test_watched_products_come_first_and_sales_next(open_site):
    site = open_site(apps=600, plain=True, two_hosts=True)
    site.database.write(add_watch, app(5550), "DE", Rule(), datetime(2026, 1, 1))
    site.sandbox.products[app(5990)].fix_price(2000, percent_off=50)
    job = run(site, limit=8, COUNTRIES="US,DE")
    assert paths(site)[:3] == ["/app/5550/", "/api/appdetails", "/api/appdetails"]
    assert len(paths(site)) == 8
    assert {("app", 5550, "DE"), ("app", 5990, "US")} <= stored_prices(site).keys()
    assert (job.ending, job.failure, job.left.keys()) == (
        "limit",
        None,
        {"catalogue request", "price", "page"},
    )


@pytest.mark.slow
@both_sources
@pytest.mark.exhaustive
def test_a_daily_limit_starves_no_country(open_site, two_hosts):
    site = open_site(apps=900, plain=True, two_hosts=two_hosts)
    countries = ["US", "DE", "JP"]
    # The store's host takes four days or five, by which batches are out when a day's limit is reached.
    for _ in range(6 if two_hosts else 4):
        assert (
            run(site, limit=50 if two_hosts else 4, COUNTRIES=countries, ALLOWLIST="bundle").ending == "limit"
        )
        site.next_day()
        if stored_prices(site) == asked_prices(site, countries):
            break
    assert stored_prices(site) == asked_prices(site, countries)


@both_sources
@pytest.mark.exhaustive
def test_the_turn_of_the_price_day_begins_the_sweeps_again(open_site, two_hosts):
    site = open_site(apps=3, plain=True, two_hosts=two_hosts)
    began = time.monotonic()

    def turn_meanwhile(request):
        # 10:00 in Los Angeles comes while the first list is on its way.
        reply = request.usual_reply()
        time.sleep(max(0, began + 2.2 - time.monotonic()))
        for product in site.sandbox.products.values():
            product.fix_price(123)
        return reply

    site.sandbox.override("/search/results/" if two_hosts else "/IStoreQuery", turn_meanwhile, times=1)
    assert run(site, TODAY="2026-03-02T17:59:58").ending is None
    assert rows(site.database, current_prices, "final", "swept_on") == [(123, date(2026, 3, 2))] * 3


def test_a_sweep_that_fails_for_good_fails_the_run_after_its_pages(open_site):
    site = open_site(apps=5, plain=True, two_hosts=True)
    run(site)
    site.next_day()
    site.sandbox.override("/search/results/", Reply.json({"success": 2}))
    job = run(site, COUNTRIES="US,DE")
    assert (job.ending, "sweep did not finish" in str(job.failure)) == ("failed", True)
    assert rows(site.database, apps, "last_scanned_on") == [site.sandbox.today] * 5


def test_routes_that_are_gone_are_warned_of_once_and_fail_nothing(open_site):
    site = open_site(two_hosts=True)
    for prefix in ("/api/", "/actions/", "/tagdata/"):
        site.sandbox.override(prefix, Reply(404))
    job = run(site, COUNTRIES="US,DE")
    assert (job.ending, job.failure, len(job.observer), "page" in job.left) == ("incomplete", None, 1, False)
    assert site.sandbox.hits["/api/appdetails"] <= 3
    assert len(rows(site.database, PRODUCTS[Kind.APP], status="ok")) > 20


@pytest.mark.exhaustive
def test_pages_use_the_turns_between_searches(open_site, monkeypatch):
    monkeypatch.setattr(crawls, "PAGES_AGAIN_SECONDS", 0.05)
    site = open_site(apps=1200, plain=True, two_hosts=True)
    run(site, limit=70, RATE=30)
    asked = paths(site)
    last_search = max(place for place, each in enumerate(site.sandbox.requests) if "category1" in each.query)
    assert sum(each.path.startswith("/app/") for each in site.sandbox.requests[:last_search]) >= 5
    assert len(asked) <= 70
