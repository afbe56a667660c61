import json
from datetime import date
from urllib.parse import quote

import pytest

from steamstore.config import Config
from steamstore.items import Kind
from steamstore.sandbox.store import Store
from steamstore.steam.document import parse_html
from steamstore.steam.links import LinkExtractor
from steamstore.steam.routes.api import items_path, query_path, read_query_reply
from steamstore.steam.routes.search import read_search_results, search_path
from tests.sandbox.visiting import ORIGIN, ask

DAY = date(2026, 3, 2)


def explore(store):
    """Every product that links lead to from the home page."""
    extractor = LinkExtractor(ORIGIN, Config.load().allowlist)
    paths, products = ["/"], set()
    for path in paths:
        reply = ask(store, path)
        assert reply.status in {200, 302}, path
        links = extractor.extract(parse_html(reply.content))
        products.update(links.products)
        paths += {*links.browse_pages, *(f"/{key}/" for key in links.products)}.difference(paths)
    return products


def test_links_lead_to_all_but_the_unlinked():
    store = Store(today=DAY)
    unlinked = store.products[store.cases["unlinked"]]
    found = explore(store)
    walled = store.products[store.cases["login_wall"]]
    assert set(store.readable()) - found == {unlinked.key, unlinked.own_sub, walled.own_sub}
    assert found - set(store.readable()) == {
        store.cases[case] for case in ("removed", "redirected", "login_wall")
    }


def test_links_lead_to_every_plain_app():
    store = Store(150, plain=True)
    assert explore(store) == store.products.keys()


def test_search_pages_through_everything_once():
    store = Store(230, plain=True)
    pages = [read_search_results(ask(store, search_path(start)).content) for start in range(0, 400, 100)]
    assert [(len(page.keys), page.total) for page in pages] == [(100, 230), (100, 230), (30, 230), (0, 230)]
    assert [key for page in pages for key in page.keys] == list(store.products)


def sweep(store, country, start, count, **options):
    return ask(store, query_path(country=country, language="english", start=start, count=count), **options)


def test_the_query_sweep_pages_by_id_and_leaves_out_the_hidden_and_the_locked():
    store = Store(30, today=DAY)
    pages = [read_query_reply(sweep(store, "DE", start, 10).content, "DE") for start in range(0, 40, 10)]
    keys = [listing.key for page in pages for listing in page.listings]
    hidden = {store.cases["hidden_from_query"], store.cases["delisted"]}
    assert keys == sorted({*store.readable(Kind.APP, "DE"), store.cases["login_wall"]} - hidden)
    assert {page.total for page in pages} == {len(keys)}


def test_batches_have_limits():
    store = Store(1001, plain=True)

    def items(count, **options):
        return ask(
            store, items_path(list(store.products)[:count], country="US", language="english"), **options
        )

    assert [items(250).status, items(251).status] == [200, 400]
    assert [items(count, max_batch=5).status for count in (5, 6)] == [200, 400]
    assert [sweep(store, "US", 0, count, max_batch=5).status for count in (5, 6)] == [200, 400]
    assert len(json.loads(sweep(store, "US", 0, 5000).content)["response"]["ids"]) == 1000


def test_the_best_option_can_be_another_product_and_parts_come_only_when_asked_for():
    store = Store(10, today=DAY)
    ids = [{"appid": store.cases[case].id} for case in ("best_is_bundle", "best_is_edition")]
    reply = ask(store, "/IStoreBrowseService/GetItems/v1/?input_json=" + quote(json.dumps({"ids": ids})))
    first, second = json.loads(reply.content)["response"]["store_items"]
    assert first["best_purchase_option"]["bundleid"] == store.cases["bundle"].id
    assert second["best_purchase_option"]["packageid"] == store.cases["edition"].id
    assert first.keys().isdisjoint({"assets", "reviews", "purchase_options"})


@pytest.mark.parametrize("endpoint", ["IStoreBrowseService/GetItems", "IStoreQueryService/Query"])
@pytest.mark.parametrize(
    "text", ["", "{", "[]", '{"ids":[{"x":1}],"query":{"start":-1}}', '{"ids":7,"query":{"count":1e999}}']
)
def test_a_malformed_batch_is_a_bad_request(endpoint, text):
    assert ask(Store(1), f"/{endpoint}/v1/?input_json={quote(text)}").status == 400
