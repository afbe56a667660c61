"""The spiders on real pages, and on the batch endpoints as their published schema has them."""

import json

import pytest

from steamstore.storage.schema.history import prices
from steamstore.storage.schema.products import PRODUCTS, apps
from tests.support.crawl_fixtures import sqlite_only
from tests.support.findings import rows

pytestmark = sqlite_only


def product_hits(store):
    return {path: count for path, count in store.hits().items() if path.startswith(("/app/", "/bundle/"))}


@pytest.mark.slow
@pytest.mark.early
def test_explore_then_scan_on_two_days(site, replay, shared):
    store = replay()
    site.env["STORE_URL"] = store.url
    site.crawl("store")
    assert set(rows(site.database, apps, "title")) == {"Unknown"}
    assert not any(path.startswith("/legal") for path in store.hits())

    def scan():
        site.crawl("apps")
        site.crawl("bundles")
        return product_hits(store)

    explored, first = product_hits(store), scan()
    lines = (shared / "steam-pages" / "expected.jsonl").read_bytes().splitlines()
    recorded = [json.loads(line)["expect"] for line in lines]
    titles = {(each["kind"], each["id"]): each["title"] for each in recorded if each["outcome"] == "ok"}
    for (kind, product_id), title in titles.items():
        assert rows(site.database, PRODUCTS[kind], "title", "is_active", id=product_id) == [(title, True)]
    assert set(rows(site.database, apps, "status", "is_active", title="Unknown")) == {
        ("removed", False),
        ("region_locked", True),
        ("login_required", True),
    }
    assert scan() == first

    history = rows(site.database, prices)
    site.next_day()
    assert scan() == {path: 2 * count - explored.get(path, 0) for path, count in first.items()}
    assert rows(site.database, prices) == history


def test_a_sale_adds_exactly_the_changed_prices_in_each_country(site, replay):
    store = replay("--apps", "120")
    site.env |= {"STORE_URL": store.url, "API_URL": store.url, "COUNTRIES": "US,JP"}
    site.crawl("catalog")
    before = rows(site.database, prices, "product_id", "country", "currency", "final")
    assert {(10, "US", "USD", 199), (10, "JP", "JPY", 20_000)} <= set(before)
    store.sale()
    site.next_day()
    site.crawl("catalog")
    added = set(rows(site.database, prices, "product_id", "country", "currency", "final")) - set(before)
    assert added == {
        (each, country, currency, final // 2) for each, country, currency, final in before if each % 100 == 0
    }
    assert len(rows(site.database, prices)) == len(before) + 24
