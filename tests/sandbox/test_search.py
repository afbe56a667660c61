"""Search is as awkward as the real one. Rows are read here without the project's parsers."""

import json
from datetime import date, timedelta

import pytest

from steamstore.items import Kind
from steamstore.sandbox import money
from steamstore.sandbox.details import UNLISTED_TAGS
from steamstore.sandbox.store import Store
from steamstore.steam.document import parse_html
from steamstore.steam.links import read_item_key
from tests.sandbox.visiting import ask

DAY = date(2026, 3, 2)
EVERYTHING = "ndl=1&ignore_preferences=1&count=100"


@pytest.fixture
def store():
    return Store(48, today=DAY)


def results(store, query):
    reply = json.loads(ask(store, f"/search/results/?infinite=1&{query}").content)
    anchors = parse_html(reply["results_html"].encode()).root.css("a.search_result_row")
    return reply, {read_item_key(row.attrs["data-ds-itemkey"]): row for row in anchors}


def rows(store, query):
    return results(store, f"{EVERYTHING}&{query}")[1]


@pytest.mark.parametrize(
    ("query", "start", "count"),
    [
        ("count=1", 0, 25),
        ("count=500&start=199", 100, 100),
        ("count=50&start=70", 50, 50),
        ("term=zz", -1, 0),
    ],
)
def test_count_is_clamped_and_start_is_rounded_down(query, start, count):
    store = Store(230, plain=True)
    reply, found = results(store, query)
    assert (reply["start"], list(found)) == (start, list(store.products)[start : start + count])


def test_adult_and_foreign_games_need_their_filters_lifted(store):
    whole = rows(store, "sort_by=Name_ASC").keys()
    assert whole == {product.key for product in store.in_catalogue() if product.key.kind is not Kind.BUNDLE}
    for query, case in (("ndl=1", "mature"), ("ignore_preferences=1", "chinese")):
        assert whole - results(store, f"count=100&sort_by=Name_ASC&{query}")[1].keys() == {store.cases[case]}


def test_what_one_country_does_not_sell_is_found_in_another(store):
    at_home, abroad = (rows(store, f"category1=998&cc={country}").keys() for country in ("US", "DE"))
    assert abroad - at_home == {store.cases["locked_in_us"]}
    assert store.cases["unlinked"] in at_home
    assert store.cases["hidden_from_query"] not in at_home


@pytest.mark.parametrize("order", ["Reviews_DESC", "Released_DESC"])
def test_some_orders_drop_rows(store, order):
    found = rows(store, f"sort_by={order}")
    assert store.cases["ordinary"] in found
    assert store.cases["coming_soon"] not in found


def test_categories_select_types_and_bundles_are_only_among_the_specials(store):
    cases, bundles = store.cases, set(store.readable(Kind.BUNDLE))
    assert rows(store, "category1=21,990").keys() == {cases["dlc"], cases["soundtrack"]}
    assert rows(store, "category1=994,996").keys() == {cases["software"]}
    store.products[store.products[cases["bundle"]].contents[0]].fix_price(2000, percent_off=50)
    assert cases["bundle"] in rows(store, "specials=1")
    assert bundles.isdisjoint(rows(store, "specials=1&sort_by=Name_ASC"))
    assert rows(store, "category1=996").keys() == rows(store, "sort_by=Name_ASC").keys()
    assert {key for key in rows(store, "category1=998") if key.kind is not Kind.APP} == {
        cases["edition"],
        cases["multi_app_sub"],
    }


def test_specials_are_what_is_on_sale(store):
    prices = {product.key: store.price(product.key) for product in store.in_catalogue()}
    on_sale = {key for key, price in prices.items() if price and price.final < price.regular}
    assert on_sale
    assert rows(store, "specials=1").keys() == on_sale


def test_charts_move_daily(store):
    wanted, sellers = (list(rows(store, f"filter={chart}")) for chart in ("popularwishlist", "topsellers"))
    assert set(wanted) == {key for key in store.readable() if store.is_coming_soon(key)}
    assert set(wanted).isdisjoint(sellers)
    store.today += timedelta(1)
    assert [key for key in rows(store, "filter=topsellers") if key in sellers][:20] != sellers[:20]


def test_a_row_shows_its_own_price_a_bundle_s_an_icon_or_nothing(store):
    cases = store.cases
    store.products[cases["chinese"]].fix_price(2000, percent_off=70)
    found, shown = rows(store, "sort_by=Name_ASC&cc=DE"), {}
    for key, row in found.items():
        price, block = store.price(key, "DE"), row.css_first(".discount_block")
        outer = row.css_first(".search_price_discount_combined").attrs["data-price-final"]
        assert int(outer) == (price.final if price else 0)
        if bundle := store.products[key].bundle_in_row:
            price, shown[key] = store.price(bundle, "DE"), int(block.attrs["data-bundlediscount"])
        if price and price.regular:
            assert block.css_first(".discount_final_price").text() == money.spell(price.final, "EUR")
        elif not price:
            assert block is None
    assert (shown[cases["free"]], shown[cases["best_is_bundle"]]) == (25, 15)
    icon = found[cases["chinese"]].css_first(".discount_block:has(.generic_discount)")
    assert (icon.attrs["data-discount"], icon.css(".discount_pct, .discount_original_price")) == ("70", [])


def test_the_list_of_tags_names_all_but_a_few_of_the_rows_ids(store):
    tags = json.loads(ask(store, "/tagdata/populartags/english").content)
    names = {tag["tagid"]: tag["name"] for tag in tags}
    for key, row in rows(store, "category1=998").items():
        expected = [None if name in UNLISTED_TAGS else name for name in store.products[key].tags[:7]]
        assert [names.get(number) for number in json.loads(row.attrs["data-ds-tagids"])] == expected
    assert "Cats" not in names.values()
