"""What is a bound, out of date or not known is shown as such."""

import re
from dataclasses import replace
from datetime import date
from random import Random

import pytest

from steamstore.catalogue.analysis.copies import estimate
from steamstore.catalogue.analysis.market import describe_market
from steamstore.catalogue.analysis.market.spreads import QUARTILES
from steamstore.catalogue.analysis.similar import similar_games
from steamstore.catalogue.records import ProductRecord, field_names
from steamstore.catalogue.search import Filters, product_details
from steamstore.items import Findings, Kind, ProductKey, Status
from tests.support.crawl_fixtures import sqlite_only
from tests.support.findings import app, at, offer, product, row, scanned, store, swept
from tests.web.site import client_of

RELEASED = date(2021, 5, 1)


def listed(number, reviews, price=999, *, is_partial=False, **fields):
    """As a search row, which shows no count below ten."""
    shown = {"review_count": reviews, "review_percent": 80} if reviews >= 10 else {}
    found = product(number, price, **{"release_date": RELEASED} | shown | fields)
    return replace(row(found), has_partial_reviews=is_partial)


def page(database, path):
    with client_of(database) as client:
        reply = client.get(path)
    assert reply.status_code == 200
    return reply.text


def test_games_with_too_few_reviews_to_show_count_and_unreleased_ones_do_not(database, data_config):
    coming = [listed(n, 0, None, is_coming_soon=True, release_date=None) for n in range(10, 20)]
    store(database, swept([listed(1, 0), listed(2, 3), listed(3, 7), listed(4, 50), listed(5, 900), *coming]))
    store(database, Findings(discovered=[app(30)]))
    store(database, scanned(product(31, is_coming_soon=True, review_count=0)))
    found = database.read(describe_market, data_config, Filters())
    assert [band.count for band in found.reviews.bands] == [3, 1, 1, 0, 0, 0]
    assert found.reviews.written(str) == ["under 10", "under 10", "50"]
    assert str(found.median_copies_sold) == "0–500"


def test_a_past_date_alone_is_no_release(database, data_config):
    prices = {1: None, 2: 999, 3: 0}
    store(database, swept([listed(n, 0, price, is_coming_soon=None) for n, price in prices.items()]))
    found = database.read(describe_market, data_config, Filters())
    assert (found.total, found.released, found.reviews.count, found.upcoming.count) == (3, 2, 2, 0)


def test_a_quartile_is_the_truth_or_a_bound_on_it(database, data_config):
    chance = Random(5)
    truth = {n: int(10 ** chance.uniform(0, 4)) for n in range(1, 121)}
    rows = [
        listed(n, count // 3 if count > 300 else count, is_partial=count > 300) for n, count in truth.items()
    ]
    store(database, swept(rows))
    seen = set()
    for first in range(1, 121, 8):
        ids = range(first, first + 8)
        filters = Filters(ids=tuple(ids))
        spread = database.read(describe_market, data_config, filters).reviews
        for name, percent in QUARTILES.items():
            true, given = sorted(truth[n] for n in ids)[8 * percent // 100 - 1], getattr(spread, name)
            seen.add(bound := spread.bounds.get(name))
            assert {None: true == given, "at_most": true <= given == 9, "at_least": true >= given}[bound]
    assert seen == {None, "at_most", "at_least"}


def test_a_free_game_has_no_estimate_in_any_country_and_is_not_in_the_markets(database, data_config):
    store(database, swept([listed(2, 10**6, None), listed(3, 10**6, 0)]))
    store(database, swept([listed(n, 100) for n in range(5, 10)]))
    store(database, swept([listed(4, 10**6, 0)], country="DE"))
    notes = [database.read(estimate, data_config, app(n)).note for n in (2, 3, 4)]
    assert [each.partition(", as ")[2] for each in notes] == [
        "no price of it is known.",
        *["it is free."] * 2,
    ]
    found = database.read(describe_market, data_config, Filters())
    assert (found.earnings.games, str(found.median_copies_sold)) == (5, "2,000–5,500")


def test_the_multipliers_go_by_the_year_of_release_unless_they_are_set(database, data_config):
    ranges = {2013: (40, 100), 2014: (35, 90), 2017: (30, 75), 2019: (25, 60), 2020: (20, 55), 1: (20, 100)}
    store(database, swept([listed(n, 100, release_date=date(n, 6, 1) if n > 1 else None) for n in ranges]))
    own = replace(data_config, copies_per_review=(20, 55))
    for year, (low, high) in ranges.items():
        sold = database.read(estimate, data_config, app(year)).copies_sold
        assert (sold.low, sold.high) == (100 * low, 100 * high)
        assert str(database.read(estimate, own, app(year)).copies_sold) == "2,000–5,500"


@sqlite_only
def test_one_languages_count_is_a_lower_bound_wherever_it_is_shown(database, data_command):
    store(database, swept([listed(n, 4000, is_partial=True, type="game") for n in range(1, 6)]))
    for command in (["search"], ["show", 1], ["compare", 1], ["market"]):
        assert "4,000+" in data_command(*command).out, command
    for command in (["estimate", 1], ["compare", 1], ["market"]):
        assert "at least 80,000" in data_command(*command).out, command
    assert "$520K–$1.4M+" in data_command("market").out
    for path in ("/", "/app/1", "/compare", "/compare?product=1", "/market?type=game"):
        assert "4,000+" in page(database, path), path
    assert data_command("show", 1, "--json").json["is_review_count_partial"] is True
    names = field_names(ProductRecord)
    assert names.index("is_review_count_partial") > names.index("review_languages")
    store(database, scanned(product(1, review_count=9000), at(1)))
    assert data_command("show", 1, "--json").json["is_review_count_partial"] is False
    assert "Reviews over time" not in page(database, "/app/1")


@sqlite_only
def test_a_comparison_gives_an_old_sales_age(database, data_command):
    store(database, scanned(product(1, 500, 1000), at(-62)))
    assert re.search(r"\$5.00 \(-50%, seen \d+ days ago\)", data_command("compare", 1).out)
    assert re.search(r"Price \d+ days old", page(database, "/compare?product=1"))


@sqlite_only
def test_an_unreleased_similar_game_is_marked(database, data_command):
    store(database, *(scanned(product(n, tags=["Puzzle"], is_coming_soon=n == 3)) for n in (1, 2, 3)))
    assert re.findall(r"Game (\d) \(coming soon\)", data_command("similar", 1).out) == ["3"]
    assert page(database, "/similar/1").count('warn">Coming soon') == 1


@sqlite_only
@pytest.mark.parametrize(
    ("ends_on", "last"), [(-20, ["$5.00 (−50%)", "$10.00 (sale ended)"]), (9000, ["$5.00 (−50%)"])]
)
def test_the_chart_returns_to_the_regular_price_when_a_sale_ends(database, ends_on, last):
    store(database, scanned(product(1, offers=[offer(2, 500, 1000, sale_ends_at=at(ends_on))]), at(-30)))
    assert re.findall(r'<text class="value"[^>]*>([^<]*)', page(database, "/app/1")) == last


def test_an_edition_has_its_offers_name_and_no_saving_against_the_game_alone(database, data_config):
    def details(key):
        return database.read(product_details, data_config, key, "US")

    store(database, scanned(product(1, offers=[offer(2, 1000), offer(3, 1500, name="Gold Edition")])))
    assert details(app(1)).contained_in[1].product.title == "Gold Edition"
    store(database, Findings(discovered=[ProductKey(Kind.SUB, 3)]))
    assert details(ProductKey(Kind.SUB, 3)).product.title == "Gold Edition"
    store(database, scanned(product(8, 800)), scanned(app(9), status=Status.REMOVED))
    held = {3: [1], 4: [1, 9], 5: [1, 8]}
    for number, app_ids in held.items():
        store(database, scanned(product(number, 1500, kind=Kind.SUB, app_ids=app_ids, price_of_parts=1000)))
    store(database, scanned(product(6, 2000, kind=Kind.BUNDLE, app_ids=[8], sub_ids=[3])))
    assert [details(ProductKey(Kind.SUB, n)).package.saving for n in held] == [None, None, 300]
    assert details(ProductKey(Kind.BUNDLE, 6)).package.saving is None


@sqlite_only
def test_only_an_apps_first_tags_are_compared(database, data_config):
    store(database, *(scanned(product(n, tags=[f"Tag {each}" for each in range(150)])) for n in (1, 2)))
    found = database.read(similar_games, data_config, app(1), Filters())
    assert (len(found.tags), [each.score for each in found.items]) == (100, [1])
