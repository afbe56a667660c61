"""Sweeps of the API host, where its robots.txt allows them."""

import json

import pytest

from steamstore.items import NEVER, Findings
from steamstore.sandbox.messages import Reply
from steamstore.storage.schema.history import current_prices, prices, reviews
from steamstore.storage.schema.products import PRODUCTS
from tests.support.crawl_fixtures import sqlite_only
from tests.support.findings import app, rows, store

QUERY, ITEMS = "/IStoreQueryService/Query/v1/", "/IStoreBrowseService/GetItems/v1/"
COUNTRIES = ("US", "JP")


@pytest.fixture
def site(open_site):
    return open_site(two_hosts=False)


def sweep(site):
    for name in ("catalog", "prices"):
        site.crawl(name, COUNTRIES=",".join(COUNTRIES))


def truth(site):
    offers = {
        (key.kind.value, key.id, country): site.sandbox.price(key, country)
        for country in COUNTRIES
        for kind in PRODUCTS
        for key in site.sandbox.readable(kind, country)
    }
    return {key: price.final for key, price in offers.items() if price}


def stored(site, table):
    return rows(site.database, table, "kind", "product_id", "country", "final")


def test_sweeps_price_everything_in_each_country_and_scan_nothing(site):
    store(site.database, Findings(discovered=[site.sandbox.cases["hidden_from_query"], app(7)]))
    sweep(site)
    found = {row[:3]: row[3] for row in stored(site, current_prices)}
    assert truth(site).items() <= found.items()
    for table in PRODUCTS.values():
        assert set(rows(site.database, table, "last_scanned_on", "is_active")) == {(NEVER, True)}
    assert any(rows(site.database, prices, "sale_ends_at"))
    assert rows(site.database, reviews)
    asked = site.sandbox.hits.copy()
    sweep(site)
    assert site.sandbox.hits == asked


@pytest.mark.slow
def test_pages_and_sweeps_together_add_a_row_only_when_the_price_changes(site):
    expected = {}
    for day in range(4):
        steps = [lambda: sweep(site), lambda: site.crawl("store", due="true")]
        for step in steps[:: 1 if day % 2 == 0 else -1]:
            step()
        for key, final in truth(site).items():
            history = expected.setdefault(key, [])
            history += [final] if history[-1:] != [final] else []
        site.next_day()
    found = {}
    for *key, final in stored(site, prices):
        found.setdefault(tuple(key), []).append(final)
    assert {key: found[key] for key in expected} == expected
    assert any(len(history) > 1 for history in expected.values())


@sqlite_only
class TestOnSqlite:
    def test_prices_asks_only_about_what_the_catalogue_missed(self, open_site):
        site = open_site(apps=2300, plain=True, two_hosts=False)
        site.sandbox.products[app(50)].hidden_from_query = True
        store(site.database, Findings(discovered=[app(50)]))
        site.crawl("catalog")
        site.crawl("prices")
        assert (site.sandbox.hits[QUERY], site.sandbox.hits[ITEMS]) == (3, 1)
        assert json.loads(site.sandbox.requests[-1].query["input_json"])["ids"] == [{"appid": 50}]
        assert len(rows(site.database, prices)) == 2300

    @pytest.mark.parametrize("spider", ["catalog", "prices"])
    def test_a_batch_refused_as_too_large_is_split(self, open_site, spider):
        site = open_site(apps=250, plain=True, two_hosts=False)
        site.sandbox.max_batch = 70
        store(site.database, Findings(discovered=list(site.sandbox.products)))
        site.crawl(spider)
        assert len(rows(site.database, prices)) == 250

    @pytest.mark.slow
    def test_a_size_that_is_always_refused_is_soon_not_asked_for(self, open_site):
        site = open_site(apps=4000, plain=True, two_hosts=False)
        site.sandbox.max_batch = 100
        store(site.database, Findings(discovered=list(site.sandbox.products)))
        assert site.crawl("prices").crawler.stats.get_value("batch/split") < 10
        assert len(rows(site.database, prices)) == 4000

    def test_robots_txt_binds_the_endpoints_unless_the_operator_says_otherwise(self, site):
        site.sandbox.override("/robots.txt", Reply(200, "User-agent: *\nDisallow: /\n"))
        assert "forbidden by robots.txt" in str(site.crawl("catalog", fails=True).error)
        assert site.sandbox.hits.keys() == {"/robots.txt"}
        site.crawl("catalog", API_OBEY_ROBOTS="false")
        site.crawl("apps", API_OBEY_ROBOTS="false", limit=3)
        assert (site.sandbox.hits[QUERY], site.page_hits()) == (1, {})

    def test_new_and_changed_pages_go_before_the_stalest(self, open_site):
        site = open_site(apps=9, plain=True, two_hosts=False)
        site.sandbox.products[app(90)].removed = True
        site.crawl("catalog")
        site.crawl("apps")
        site.next_day()
        site.sandbox.products[app(90)].removed = False
        site.sandbox.products[app(70)].fix_price(123)
        site.crawl("catalog")
        site.sandbox.override("/genre/none/", Reply(404))
        site.crawl("store", due="true", start="/genre/none/", limit=3)
        assert site.page_hits().keys() == {"/app/90/", "/app/70/"}
