"""Sweeps with default settings, where the API host's robots.txt forbids everything."""

import pytest

from steamstore.errors import InputError
from steamstore.items import NEVER, Kind
from steamstore.spiders.sweeps import agenda
from steamstore.storage.schema.history import prices
from steamstore.storage.schema.products import app_tags, apps
from tests.spiders.sweeps.truth import asked_prices, stored_prices
from tests.support.crawl_fixtures import sqlite_only
from tests.support.findings import rows

SEARCH, DETAILS, SUBS = "/search/results/", "/api/appdetails", "/actions/ajaxresolvepackages"


@pytest.fixture
def site(open_site):
    site = open_site(two_hosts=True)
    site.env["COUNTRIES"] = "US,DE,JP"
    return site


def sweep(site, **options):
    for name in ("catalog", "prices"):
        site.crawl(name, **options)


def listed_prices(site):
    countries = site.env["COUNTRIES"].split(",")
    listed = {each.key for country in countries for each in site.sandbox.in_catalogue(country)}
    return {key: price for key, price in asked_prices(site, countries).items() if key[:2] in listed}


def test_every_listed_product_is_described_and_priced_without_the_api_host(site):
    sweep(site)
    assert site.sandbox.api_hits.keys() == {"/robots.txt"}
    assert (
        listed_prices(site).items()
        <= stored_prices(site).items()
        <= asked_prices(site, ["US", "DE", "JP"]).items()
    )
    cases, products = site.sandbox.cases, site.sandbox.products
    for name, kind in [
        ("ordinary", "game"),
        ("dlc", "dlc"),
        ("soundtrack", "music"),
        ("locked_in_us", "game"),
    ]:
        found = rows(site.database, apps, "title", "type", "last_scanned_on", id=cases[name].id)
        assert found == [(products[cases[name]].title, kind, NEVER)]
    assert rows(site.database, app_tags, app_id=cases["ordinary"].id)
    asked = site.sandbox.hits.copy()
    sweep(site)
    assert (site.sandbox.hits - asked).keys() == {"/robots.txt"}


@pytest.mark.slow
def test_the_history_gains_only_true_changes_whatever_the_source(site):
    site.env["COUNTRIES"] = "US,DE"
    expected = {}
    for uses_api in (False, True, False, False):
        sweep(site, API_OBEY_ROBOTS=not uses_api)
        if not expected:
            site.crawl("store", due="true")
            site.crawl("prices")
            watched = listed_prices(site).keys()
        for key, price in listed_prices(site).items():
            history = expected.setdefault(key, [])
            history += [price] if history[-1:] != [price] else []
        site.next_day()
    found = {}
    for row in rows(site.database, prices, "kind", "product_id", "country", "regular", "final"):
        found.setdefault(row[:3], []).append(row[3:])
    assert {key: found[key] for key in watched} == {key: expected[key] for key in watched}
    assert any(len(history) > 1 for history in expected.values())


@sqlite_only
class TestOnSqlite:
    def test_an_apps_own_sub_is_asked_about_only_when_its_app_changes(self, site):
        site.env["COUNTRIES"] = "US"
        game = site.sandbox.products[site.sandbox.cases["ordinary"]]
        game.fix_price(2000)
        site.crawl("apps", ids=game.key.id)
        for final, asks in [(2000, 1), (2000, 0), (1500, 1)]:
            game.fix_price(final)
            site.sandbox.requests.clear()
            site.crawl("prices")
            [own] = rows(site.database, prices, "offer_id", kind="app", product_id=game.key.id)[:1]
            asked = [
                each.query["packageids"].split(",") for each in site.sandbox.requests if each.path == SUBS
            ]
            assert sum(str(own) in ids for ids in asked) == asks
            assert stored_prices(site)[Kind.SUB, own, "US"] == (final, final)
            site.next_day()

    @pytest.mark.slow
    def test_a_walk_goes_on_the_next_day_with_what_it_missed(self, open_site):
        site = open_site(apps=2500, plain=True, two_hosts=True)
        for _ in range(3):
            site.crawl("catalog", limit=32)
            site.next_day()
        assert len(rows(site.database, apps)) == 2500

    @pytest.mark.slow
    def test_other_countries_are_searched_in_rotation(self, site, monkeypatch):
        monkeypatch.setattr(agenda, "ROTATION_PAGES", 9)
        searched = []
        for _ in range(3):
            site.sandbox.requests.clear()
            site.crawl("catalog")
            searched.append({each.query["cc"] for each in site.sandbox.requests if "category1" in each.query})
            site.next_day()
        assert searched == [{"US", "DE"}, {"US", "JP"}, {"US", "DE"}]

    def test_the_sales_part_begins_and_ends_sales_and_no_more(self, open_site):
        site = open_site(apps=700, plain=True, two_hosts=True)
        ending, beginning = list(site.sandbox.products.values())[-2:]
        ending.fix_price(2000, percent_off=50)
        sweep(site, part="sales")
        site.next_day()
        ending.fix_price(2000)
        beginning.fix_price(3000, percent_off=50)
        sweep(site, part="sales")
        found = stored_prices(site)
        assert [found["app", each.key.id, "US"] for each in (ending, beginning)] == [
            (2000, 2000),
            (3000, 1500),
        ]
        assert site.sandbox.hits[SEARCH] + site.sandbox.hits[DETAILS] <= 7

    @pytest.mark.parametrize(
        ("argument", "words"),
        [({"part": "most"}, "watched, sales"), ({"skip": "api"}, "query"), ({"countries": "UK"}, "GB")],
    )
    def test_a_wrong_argument_is_named(self, site, argument, words):
        with pytest.raises(InputError, match=words):
            site.crawl("catalog", **argument)
