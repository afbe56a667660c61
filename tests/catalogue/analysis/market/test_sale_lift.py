"""What a sale does to a game's reviews."""

from datetime import timedelta
from random import Random

import pytest

from steamstore.catalogue.analysis.market import sale_lift
from steamstore.items import Findings, ReviewDay, ReviewHistory, ReviewMonth
from steamstore.storage.bulk import insert_dicts
from steamstore.storage.schema.crawling import crawl_days
from steamstore.storage.writes.demand import save_demand
from tests.support.crawl_fixtures import sqlite_only
from tests.support.findings import at, product, row, store, swept

FIRST_DAY = -40
GAMES = range(1, 6)


def play(database, discount, reviews, crawled=range(FIRST_DAY, 1), games=GAMES, hour=12):
    """Stores what crawls on those days see. `discount` and `reviews` are functions of a game and a day."""
    sweeps = [
        swept(
            [
                row(product(n, 999 * (100 - discount(n, day)) // 100, 999, type="game", review_count=5000))
                for n in games
            ],
            at(day).replace(hour=hour),
        )
        for day in crawled
    ]
    for sweep in sweeps:
        store(database, sweep)
    days = [{"queue": "catalog", "day": at(day).date(), "started_at": at(day)} for day in crawled]
    database.write(insert_dicts, crawl_days, days)
    histories = [
        ReviewHistory(
            app_id=n,
            seen_at=at(0),
            months=[ReviewMonth(at(0).date(), 1, 0)],
            days=[
                ReviewDay(at(0).date() + timedelta(day), reviews(n, day), 0) for day in range(FIRST_DAY, 1)
            ],
        )
        for n in games
    ]
    database.write(save_demand, [Findings(demand=histories)])


def lifts(market):
    return [(each.discount, each.ratio, each.sales, each.games) for each in market().sale_lift]


def half_off(first, end):
    return lambda n, day: 50 * (first <= day < end)


def tripled(discount):
    return lambda n, day: 10 * n * (25 + discount(n, day)) // 25


def test_each_discount_has_its_median_ratio_and_number_of_sales(database, market):
    def discount(n, day):
        return 50 if -30 <= day < -25 or -8 <= day < -3 else 25 * (-19 <= day < -14)

    play(
        database,
        discount,
        tripled(discount),
        crawled=[-40, -31, -30, -26, -25, -20, -19, -15, -14, -9, -8, -4, -3],
    )
    assert lifts(market) == [(25, 2, 5, 5), (50, 3, 10, 5)]


@sqlite_only
@pytest.mark.parametrize("seed", range(4))
def test_days_between_crawls_count_on_neither_side(database, market, seed):
    chance = Random(seed)
    starts = {n: chance.randint(-25, -12) for n in GAMES}

    def discount(n, day):
        return 50 * (starts[n] <= day < starts[n] + 7)

    play(database, discount, tripled(discount), crawled=range(FIRST_DAY, 1, 2 + seed))
    assert lifts(market) == [(50, 3, 5, 5)]


@sqlite_only
def test_a_sale_that_is_seen_on_the_evening_it_began_counts_from_the_next_day(database, market):
    by_day = {-10: 15, -9: 30, -8: 25}
    play(database, half_off(-10, -8), lambda n, day: by_day.get(day, 10), crawled=range(-12, -6), hour=19)
    assert lifts(market) == [(50, 3, 5, 5)]


@sqlite_only
def test_games_without_a_sale_do_not_crowd_out_those_with_one(database, market, monkeypatch):
    monkeypatch.setattr(sale_lift, "GAMES_A_BATCH", 4)

    def discount(n, day):
        return 50 * (n > 4 and -10 <= day < -3)

    play(database, discount, tripled(discount), crawled=(-11, -10, -4, -3), games=range(1, 10))
    assert lifts(market) == [(50, 3, 5, 5)]


@sqlite_only
def test_the_unfinished_day_of_the_fetch_does_not_count(database, market):
    discount = half_off(-2, 5)
    play(database, discount, lambda n, day: tripled(discount)(n, day) if day else 1, crawled=(-3, -2, 0))
    assert lifts(market) == [(50, 3, 5, 5)]


@sqlite_only
@pytest.mark.parametrize(
    ("discount", "reviews", "games"),
    [
        pytest.param(half_off(-10, -3), lambda n, day: 10, range(1, 5), id="four games"),
        pytest.param(half_off(-99, -3), lambda n, day: 10, GAMES, id="first seen on sale"),
        pytest.param(half_off(-10, -3), lambda n, day: 9 * (day >= -10), GAMES, id="no reviews before"),
        pytest.param(lambda n, day: 100 * (-10 <= day < -3), lambda n, day: 10, GAMES, id="a giveaway"),
    ],
)
def test_there_is_no_ratio_without_a_sound_basis(database, market, discount, reviews, games):
    play(database, discount, reviews, crawled=(-20, -11, -10, -4, -3), games=games)
    assert lifts(market) == []
