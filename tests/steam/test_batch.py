import json
from contextlib import suppress
from datetime import date, datetime
from urllib.parse import parse_qs, urlsplit

import pytest
from hypothesis import given
from hypothesis import strategies as st

from steamstore.errors import ShapeError
from steamstore.items import Kind, Listing, ProductKey
from steamstore.steam.routes.api import items_path, query_path, read_items_reply, read_query_reply
from tests.steam.markup import TITLE, prices


def option(final, name=TITLE, **fields):
    sold = {} if "bundleid" in fields else {"packageid": 1}
    return {**sold, "purchase_option_name": name, "final_price_in_cents": str(final), **fields}


def item(*options, **fields):
    offered = {"best_purchase_option": options[0], "purchase_options": list(options)} if options else {}
    return {"id": 10, "success": 1, "visible": True, "name": TITLE, **offered, **fields}


def reply(**response):
    return json.dumps({"response": response}).encode()


def product(entry, country="US"):
    return read_items_reply(reply(store_items=[entry]), country)[0].product


def asked(path):
    return json.loads(parse_qs(urlsplit(path).query)["input_json"][0])


def test_requests():
    keys = [ProductKey(kind, 5) for kind in Kind]
    request = asked(items_path(keys, country="JP", language="english"))
    assert request["ids"] == [{"appid": 5}, {"bundleid": 5}, {"packageid": 5}]
    assert request["context"] == {"language": "english", "country_code": "JP"}
    query = asked(query_path(country="JP", language="english", start=2000, count=500))["query"]
    assert (query["start"], query["count"], query["filters"]["type_filters"]["include_dlc"]) == (
        2000,
        500,
        True,
    )


def test_an_apps_basics():
    found = product(
        item(
            name=" Moss\0 Garden\ud83d",
            type=4,
            related_items={"parent_appid": 7},
            assets={"asset_url_format": "steam/apps/10/${FILENAME}?t=1", "header": "ab/header.jpg"},
            basic_info={"short_description": "&quot;Moss&quot;", "developers": [{"name": "Fern"}, {}]},
            platforms={"steamos_linux": True, "windows": True, "mac": False},
            release={"steam_release_date": 1_600_000_000 - 8 * 3600, "is_early_access": True},
            reviews={"summary_filtered": {"review_count": 40, "percent_positive": 90}},
        )
    )
    assert (found.title, found.type, found.base_game_id, found.country) == (TITLE, "dlc", 7, "US")
    assert found.banner_url.endswith(".com/store_item_assets/steam/apps/10/ab/header.jpg?t=1")
    assert (found.short_description, found.developers) == ('"Moss"', ["Fern"])
    assert (found.platforms, found.review_count, found.review_percent) == (["windows", "linux"], 40, 90)
    assert (found.release_date, found.is_early_access, found.is_coming_soon) == (
        date(2020, 9, 12),
        True,
        False,
    )
    assert (prices(found), found.currency) == ((None, None, False), None)


def test_an_absolute_banner_address_stays():
    assets = {"asset_url_format": "http://cdn.test/${FILENAME}", "header": "h.svg"}
    assert product(item(assets=assets)).banner_url == "http://cdn.test/h.svg"


def test_a_vague_release_has_no_date_and_an_unreleased_free_app_no_price():
    release = {
        "steam_release_date": 1_900_000_000,
        "is_coming_soon": True,
        "coming_soon_display": "date_year",
    }
    found = product(item(release=release, is_free=True))
    assert (found.release_date, found.is_coming_soon, found.price_final) == (None, True, None)


OPTIONS = [
    option(500, original_price_in_cents="2000", active_discounts=[{"discount_end_date": 86_400}]),
    option(400, f"{TITLE} Deluxe", packageid=2),
    option(300, f"{TITLE} 2-Pack", packageid=3),
    option(200, packageid=4, recurrence_info={"renewal_time_period": 1}),
    option(100, bundleid=5, purchase_option_name="Garden Set"),
]


@given(st.permutations(OPTIONS))
def test_the_apps_own_sub_wins_whichever_option_steam_calls_best(options):
    found = product(item(*options))
    assert (prices(found), found.headline_offer.id) == ((500, 2000, False), 1)
    assert found.headline_offer.sale_ends_at == datetime(1970, 1, 2)
    assert (sorted(found.sub_ids), found.bundle_ids) == ([1, 2, 3, 4], [5])


def test_without_a_namesake_a_sub_still_beats_a_bundle():
    assert product(item(OPTIONS[4], OPTIONS[1])).headline_offer.id == 2
    assert product(item(OPTIONS[4])).headline_offer.id == 5


def test_free_to_play_stays_free_beside_paid_options():
    found = product(item({}, *OPTIONS, is_free=True))
    assert (prices(found), found.headline_offer, len(found.offers)) == ((0, 0, True), None, 5)


@pytest.mark.parametrize(
    "options",
    [
        [option(0, original_price_in_cents="900", is_free_to_keep=True, free_to_keep_ends=86_400)],
        [option(900), option(0, packageid=2, is_free_to_keep=True, free_to_keep_ends=86_400)],
    ],
)
def test_a_giveaway_keeps_its_regular_price(options):
    found = product(item(*options, is_free=True))
    assert prices(found) == (0, 900, False)
    assert (found.headline_offer.is_free_to_keep, found.headline_offer.sale_ends_at.day) == (True, 2)


@pytest.mark.parametrize(
    ("final", "original", "regular"), [(2700, None, 2700), (1800, 2700, 2700), (1800, 3000, 2700)]
)
def test_a_bundles_regular_price_includes_its_standing_discount(final, original, regular):
    terms = {"bundle_discount_pct": 10, "price_before_bundle_discount": "3000"}
    offer = option(final, bundleid=10, original_price_in_cents=original, **terms)
    found = product(item(OPTIONS[0], offer, item_type=2, included_appids=[20, 30, 20]))
    assert (found.key, prices(found)) == ((Kind.BUNDLE, 10), (final, regular, False))
    assert (found.standing_discount, found.price_of_parts, found.bundle_type) == (
        10,
        3000,
        "complete_the_set",
    )
    assert (found.app_ids, found.sub_ids) == ([20, 30], [])


@pytest.mark.parametrize(
    ("country", "shown", "currency"),
    [("JP", "¥ 5", "JPY"), ("CN", "¥ 5", "CNY"), ("DE", "5,--€", "EUR"), ("AL", "$5.00 USD", "USD")],
)
def test_a_sign_of_one_currency_overrules_the_table(country, shown, currency):
    assert product(item(option(500, formatted_final_price=shown)), country).currency == currency


def test_unknown_and_locked_items_have_no_product():
    entries = [
        {"id": 1, "success": 15},
        {"id": 2, "item_type": 1, "unvailable_for_country_restriction": True},
    ]
    assert read_items_reply(reply(store_items=entries), "US") == [
        Listing(key=ProductKey(Kind.APP, 1)),
        Listing(key=ProductKey(Kind.SUB, 2), is_region_locked=True),
    ]


@pytest.mark.parametrize(
    ("odd", "why"),
    [
        (5, "not an object"),
        (item(id=2**40), "id is not a whole number"),
        (item(item_type=9), "item_type"),
        (item(name=["x"]), "name is not text"),
        (item(visible="yes"), "visible"),
        ({"id": 10, "title": TITLE}, "neither success nor visible"),
        (item(option("9.99")), "final_price_in_cents"),
        (item(option(-1)), "final_price_in_cents"),
        (item({"packageid": 1, "formatted_final_price": "$5.00"}), "no final_price_in_cents"),
        (item(option(0, is_free_to_keep=True)), "no regular price"),
    ],
)
def test_an_odd_item_is_skipped_but_a_reply_of_them_is_refused(odd, why):
    assert [each.key.id for each in read_items_reply(reply(store_items=[odd, item(id=7)]), "US")] == [7]
    with pytest.raises(ShapeError, match=why):
        read_items_reply(reply(store_items=[odd, odd, item(id=7)]), "US")


def test_a_query_reply_and_the_page_past_its_end():
    metadata = {"total_matching_records": 1}
    first = read_query_reply(reply(metadata=metadata, store_items=[item()]), "US")
    assert (first.total, first.listings[0].product.title) == (1, TITLE)
    assert read_query_reply(reply(metadata=metadata), "US").listings == []


@pytest.mark.parametrize(
    ("body", "why"),
    [
        (b"<html>Bad Request</html>", "not a JSON object"),
        (b"[" * 100_000, "not a JSON object"),
        (b'{"response": []}', "no response object"),
        (reply(), "metadata"),
        (reply(metadata={"total_matching_records": "9"}), "total_matching_records"),
        (reply(metadata={}, store_items=[item()]), "total_matching_records"),
        (reply(metadata={"total_matching_records": 9}, ids=[{"appid": 1}]), "store_items"),
    ],
    ids=lambda value: str(value[:20]),
)
def test_another_shape_is_refused(body, why):
    with pytest.raises(ShapeError, match=why):
        read_query_reply(body, "US")


NAMES = st.sampled_from(
    """item_type type is_free assets header asset_url_format release steam_release_date reviews
    summary_filtered basic_info developers name platforms included_appids best_purchase_option
    purchase_options packageid bundleid final_price_in_cents original_price_in_cents
    active_discounts discount_end_date is_free_to_keep""".split()  # noqa: SIM905
)
JUNK = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(NAMES, inner, max_size=4),
    max_leaves=8,
)


@given(st.dictionaries(NAMES, JUNK, max_size=2), st.dictionaries(NAMES, JUNK, max_size=2))
def test_wrong_types_raise_nothing_but_a_shape_error(fields, option_fields):
    with suppress(ShapeError):
        found = product(item(option(5) | option_fields, OPTIONS[4]) | fields)
        assert 0 <= (found.price_final or 0) <= (found.price_regular or 0)


@pytest.mark.parametrize(
    ("country", "shown"), [("JP", "$20.00"), ("DE", "$5"), ("US", "5,--€"), ("PL", "5 ¤")]
)
def test_a_sign_that_contradicts_the_country_is_refused(country, shown):
    with pytest.raises(ShapeError, match="not in the currency of"):
        product(item(option(500, formatted_final_price=shown)), country)


def test_an_error_code_is_no_delisting():
    failed = {"id": 1, "success": 2}
    assert [each.key.id for each in read_items_reply(reply(store_items=[failed, item()]), "US")] == [10]
    with pytest.raises(ShapeError, match="the error 2"):
        read_items_reply(reply(store_items=[failed, failed, item()]), "US")


def test_the_rules_of_a_page_hold_in_a_reply():
    saga = option(7999, "Moss Garden Saga")
    assert product(item(saga, option(5999, bundleid=5))).price_final == 5999
    trial = option(0, "Moss Garden Free Trial", packageid=9)
    assert prices(product(item(trial, option(900), is_free=True))) == (900, 900, False)
    assert prices(product(item(option(599, discount_pct=70)))) == (599, 1999, False)
    assert product(item(basic_info={"developers": [{"name": "N/A"}]})).developers == []
