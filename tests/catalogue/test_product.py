from itertools import count

import pytest

from steamstore.catalogue import search as queries
from steamstore.catalogue.product import removals_and_returns
from steamstore.items import Kind, ProductKey, Status
from tests.support.findings import app, at, failed, product, scanned, store, swept


@pytest.fixture
def details(small_catalogue, data_config):
    return lambda key, country=None: small_catalogue.read(queries.product_details, data_config, key, country)


def test_an_app_in_full(small_catalogue, details):
    portal = details(app(10))
    assert [(each.country, each.final, each.lowest) for each in portal.prices] == [
        ("US", 499, 499),
        ("DE", 1950, 1950),
    ]
    assert [(each.valid_from, each.discount_percent) for each in portal.history] == [(at(0), 0), (at(1), 75)]
    assert [each.review_count for each in portal.reviews] == [5000, 6000]
    assert [(each.kind, each.id, each.price_final) for each in portal.offers] == [
        ("sub", 11, 499),
        ("bundle", 5, None),
    ]
    assert [each.title for each in portal.dlc] == ["Portal", "Unknown"]
    assert details(app(30)).base_game.id == 10
    assert [each.final for each in details(app(10), "de").history] == [1950]
    history = small_catalogue.read(queries.price_history, app(10))
    assert [each.country for each in history] == ["DE", "US", "US"]
    assert details(app(12345)) is details(app(2**70)) is None


def test_the_saving_is_against_todays_prices_of_the_parts(details):
    bundle, sub = details(app(10)).contained_in
    assert (bundle.product.id, bundle.parts_price, bundle.saving, bundle.saving_percent) == (5, 1398, 198, 14)
    assert (sub.product.id, sub.saving) == (11, 0)
    itself = details(ProductKey(Kind.BUNDLE, 5))
    assert (itself.package, [each.id for each in itself.contents]) == (bundle, [10, 20])
    assert [each.saving for each in details(app(10), "DE").contained_in] == [None, None]


def test_a_saving_is_never_worked_out_from_some_of_the_parts(small_catalogue, details):
    bundles = {
        6: {"app_ids": [20, 80]},
        7: {"app_ids": [20, 80], "price_of_parts": 1500},
        8: {"app_ids": [20], "sub_ids": [11]},
        9: {"app_ids": [20], "sub_ids": [404]},
    }
    store(
        small_catalogue, *(scanned(product(n, 1000, kind=Kind.BUNDLE, **held)) for n, held in bundles.items())
    )
    savings = {each.product.id: each.saving for each in details(app(20)).contained_in}
    assert [savings[number] for number in bundles] == [None, 500, 398, None]
    assert [each.product.id for each in details(app(10)).contained_in] == [5, 8, 11]
    assert [each.product.id for each in details(ProductKey(Kind.SUB, 11)).contained_in] == [8]


def test_a_saving_compares_like_with_like(small_catalogue, details):
    def compared(final, regular=None, **held):
        number = next(numbers)
        store(small_catalogue, scanned(product(number, final, regular, kind=Kind.BUNDLE, **held), at(2)))
        package = details(ProductKey(Kind.BUNDLE, number)).package
        return package.parts_price, package.saving, package.compared

    numbers = count(100)
    # 20 is on sale, 50's sale has ended, 60 is removed, and 80 has no price.
    assert compared(1500, app_ids=[20, 50]) == (1899, 399, "its price now with its apps' prices now")
    assert compared(900, 1800, app_ids=[20, 50]) == (
        1999,
        199,
        "its regular price with its apps' regular prices",
    )
    assert compared(800, app_ids=[20, 60]) == (
        899,
        99,
        "its price now with its apps' prices now, without the 1 removed",
    )
    assert compared(2115, 3022, app_ids=[80], price_of_parts=3358, standing_discount=10)[:2] == (2350, 235)
    assert compared(2115, 3022, app_ids=[80], price_of_parts=3358)[:2] == (3358, 336)


def test_a_new_price_shows_that_a_product_is_back(small_catalogue):
    store(small_catalogue, swept([product(60, 100, 1000)], at(4)))
    assert small_catalogue.read(removals_and_returns, app(60)) == {at(2): False, at(4): True}
    store(small_catalogue, scanned(app(60), at(5), Status.REMOVED))
    assert small_catalogue.read(removals_and_returns, app(60)) == {at(2): False, at(4): True, at(5): False}


def test_what_the_database_knows(small_catalogue, data_config):
    read = small_catalogue.read
    assert read(queries.known_countries, data_config) == ["US", "DE", "JP"]
    assert [(each.name, each.count) for each in read(queries.known_tags)] == [("Co-op", 2), ("Puzzle", 1)]
    assert [each.name for each in read(queries.known_genres)] == ["Action", "RPG"]
    store(small_catalogue, failed(app(80), at(2)), failed(app(30), at(3), "HTTP 502"))
    failures = [(each.title, each.reason) for each in read(queries.recent_failures)]
    assert failures == [("Portal", "HTTP 502"), ("Unknown", "time-out")]
