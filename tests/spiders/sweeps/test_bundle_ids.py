"""Bundles are found by their ids, as search lists none."""

import json
from dataclasses import replace
from datetime import datetime

import pytest

from steamstore.items import MAX_ID, Kind, ProductKey
from steamstore.sandbox import Reply
from steamstore.storage.schema.products import bundles
from steamstore.watching.rules import Rule
from steamstore.watching.watches import add_watch
from tests.spiders.sweeps.truth import stored_prices
from tests.support.crawl_fixtures import sqlite_only
from tests.support.findings import rows

pytestmark = sqlite_only
RESOLVE = "/actions/ajaxresolvebundles"


@pytest.fixture
def site(open_site):
    return open_site(apps=2, plain=True)


def publish(site, *ids):
    products = site.sandbox.products
    apps = [each for each in products.values() if each.is_app]
    for key in (ProductKey(Kind.BUNDLE, each) for each in ids):
        products[key] = replace(apps[0], key=key, price=None, contents=[each.key for each in apps])


def known(site):
    return set(rows(site.database, bundles, "id"))


def asked(site):
    """The first id of each request."""
    return [each.query["bundleids"].split(",")[0] for each in site.sandbox.requests if each.path == RESOLVE]


def test_every_bundle_is_priced_everywhere_on_the_first_day_and_no_other_id_is_kept(site):
    ids = {1, 199, 200, 1150, 2100, 4700, 5892, 6800}
    publish(site, *ids)
    for spider in ("catalog", "prices"):
        site.crawl(spider, COUNTRIES="US,DE")
    assert known(site) == ids
    assert {key: price for key, price in stored_prices(site).items() if key[0] == "bundle"} == {
        ("bundle", each, country): (price.regular, price.final)
        for each in ids
        for country in ("US", "DE")
        if (price := site.sandbox.price(ProductKey(Kind.BUNDLE, each), country))
    }


def test_a_small_store_costs_little_whatever_id_is_watched(site):
    for slip in (900_000, MAX_ID):
        site.database.write(add_watch, ProductKey(Kind.BUNDLE, slip), "US", Rule(), datetime(2026, 1, 1))
    site.crawl("catalog", part="sales")
    assert site.sandbox.hits[RESOLVE] == 0
    site.crawl("catalog")
    assert site.sandbox.hits[RESOLVE] == 12


@pytest.mark.slow
def test_new_ids_are_asked_daily_and_all_weekly(site):
    publish(site, 2946)
    site.crawl("catalog")
    publish(site, 7, 2500, 3900)
    site.next_day()
    site.crawl("catalog")
    assert known(site) == {2500, 2946, 3900}
    for days in (5, 1):
        assert 7 not in known(site)
        for _ in range(days):
            site.next_day()
        site.crawl("catalog")
    assert 7 in known(site)


def test_the_walk_resumes_without_redis_and_asks_no_id_twice(site):
    publish(site, 900, 1800, 2700)
    site.crawl("catalog", limit=28)
    assert asked(site)
    assert 2700 not in known(site)
    site.redis.flushall()
    site.crawl("catalog")
    assert known(site) == {900, 1800, 2700}
    assert len(asked(site)) == len(set(asked(site)))


def test_a_reply_that_is_silently_cut_hides_no_bundle(site):
    publish(site, 1)
    site.crawl("catalog")
    site.next_day()
    site.crawl("prices")
    publish(site, 150, 390)

    def cut(request):
        kept = set(map(int, request.query["bundleids"].split(",")[:120]))
        return Reply.json(
            [each for each in json.loads(request.usual_reply().body) if each["bundleid"] in kept]
        )

    site.sandbox.override(RESOLVE, cut)
    site.crawl("catalog")
    assert known(site) == {1, 150, 390}
