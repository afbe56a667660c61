"""What a niche earns, and its rivals, tags, languages and regions."""

from dataclasses import replace
from datetime import date
from math import ceil
from random import Random

import pytest

from steamstore.catalogue.analysis.copies import rounded
from steamstore.catalogue.analysis.market import tags
from steamstore.catalogue.analysis.market.spreads import format_share
from steamstore.items import Findings, Language, Ranking, StoreChart
from steamstore.storage.writes.demand import save_demand
from tests.catalogue.test_currencies import add_rates
from tests.support.findings import app, at, product, row, scanned, store, swept


def game(number, price=1000, reviews=100, year=2024, **fields):
    known = {"type": "game", "release_date": date(year, 1, 1), "review_count": reviews}
    return product(number, price, **known | fields)


def test_a_main_tag_is_among_the_first_seven_whether_or_not_the_page_is_read(database, market):
    names = [f"Tag {n}" for n in range(1, 21)]
    store(database, scanned(game(1, tags=names)), swept([row(game(2, tags=names[:7]))]))
    assert [market(main_tags=(f"TAG {n}",)).total for n in (1, 7, 8, 20)] == [2, 2, 0, 0]
    assert market(tags=("Tag 20",)).total == 1
    assert [market(main_tags=("Tag 1", other)).total for other in ("Tag 7", "Tag 8")] == [2, 0]


def test_earnings_are_of_released_games_that_cost_money(niche, market):
    store(niche, scanned(game(20, 0, 10**6)), scanned(game(21, None, 10**6)))
    found = market()
    reviews, revenue = found.earnings.reviews, found.earnings.estimated_revenue
    assert (found.earnings.games, reviews.written()) == (6, ["3,000", "5,000", "6,000"])
    # 3,000 reviews, 20 to 55 copies each, and 65% of $10.
    assert (revenue.median.low, revenue.median.high) == (390_000_00, 1_100_000_00)
    assert revenue.written() == ["$390K–$1.1M", "$650K–$1.8M", "$780K–$2.1M"]
    assert [f"{each.heading} {each}" for each in revenue.shares[2:]] == ["$250K+ 83–100%", "$1M+ 0–67%"]
    assert "65% of today's regular price" in revenue.median.label
    assert str(found.median_copies_sold) == "60,000–160,000"
    assert [(each.product.id, each.estimated_revenue is None) for each in found.leaders[:4]] == [
        *((20, True), (21, True), (6, False), (5, False))
    ]
    assert [each.product.id for each in market(type="dlc").leaders] == [8]


def test_quantiles_and_shares_are_those_of_the_games_one_by_one(database, market):
    chance = Random(21)
    games = [
        game(n, chance.choice((199, 999, 5999)), int(10 ** chance.uniform(1, 5)), chance.choice((2021, 2025)))
        for n in range(1, 81)
    ]
    store(database, swept([*games, *(game(n, year=2022) for n in range(81, 85))]))
    games += [game(n, year=2022) for n in range(81, 85)]
    found = market()
    assert [each.year for each in found.earnings_by_year] == [2025, 2021]
    for earnings in (found.earnings, *found.earnings_by_year):
        own = [each for each in games if earnings.year in (None, each.release_date.year)]
        reviews = sorted(each.review_count for each in own)
        lows = sorted(int(each.review_count * 20 * 0.65 * each.price_regular) for each in own)
        assert earnings.games == len(own)
        for name, share in {"median": 0.5, "top_quarter": 0.75, "top_tenth": 0.9}.items():
            place = ceil(round(share * len(own), 6)) - 1
            assert getattr(earnings.reviews, name) == reviews[place]
            assert getattr(earnings.estimated_revenue, name).low == rounded(lows[place])
        for each in earnings.reviews.shares:
            assert each.share == round(sum(n >= each.at_least for n in reviews) / len(own), 4)
        for each in earnings.estimated_revenue.shares:
            assert each.low == round(sum(n >= each.at_least for n in lows) / len(own), 4) <= each.high


def test_a_figure_of_four_games_is_left_out(niche, market):
    for ids, is_shown in (((1, 2, 3, 4), False), ((1, 2, 3, 4, 5), True)):
        found = market(ids=ids)
        figures = (found.price.median, found.rating.median, found.reviews.median, found.median_copies_sold)
        parts = (found.earnings, found.earnings_by_year, found.tags, found.languages)
        assert {bool(each) for each in (*figures, *parts)} == {is_shown}


def test_rivals_come_by_month_with_their_rank_and_slips(database, market):
    def announced(number, day):
        return product(number, None, type="game", is_coming_soon=True, release_date=day)

    for days_ago, month in ((20, 4), (10, 5), (0, 6)):
        store(database, scanned(announced(1, date(2026, month, 1)), at(-days_ago)))
    store(database, scanned(announced(2, date(2026, 6, 20))), scanned(announced(3, date(2026, 4, 9))))
    chart = {"chart": StoreChart.MOST_WISHLISTED, "country": "US", "first_rank": 1}
    charts = [
        Ranking(**chart, day=at(-1).date(), keys=[app(1), app(3)]),
        Ranking(**chart, day=at(0).date(), keys=[app(99), app(2)]),
    ]
    database.write(save_demand, [Findings(demand=charts)])
    rivals = market().rivals
    listed = [
        (due.period, each.product.id, each.wishlist_rank, each.slips)
        for due in rivals.periods
        for each in due.games
    ]
    assert listed == [("Apr 2026", 3, None, 0), ("Jun 2026", 2, 2, 0), ("Jun 2026", 1, None, 2)]
    assert rivals.ranked_on == at(0).date()


def test_a_crowded_pair_of_tags_differs_from_an_under_served_one(database, market, monkeypatch):
    crowded = [
        game(n, reviews=10 + n, tags=["Puzzle", "Casual" if n % 2 else "CASUAL"]) for n in range(1, 10)
    ]
    wanted = [game(n, reviews=100 * n, tags=["Puzzle", "Horror", *"ABCDE", "Late"]) for n in range(11, 16)]
    store(database, *map(scanned, [*crowded, *wanted, game(20, tags=["Puzzle", "Rare"])]))
    found = market(main_tags=("puzzle",)).tags
    assert {each.name: (each.games, each.median_reviews) for each in found} == {
        "Casual": (9, 15),
        **dict.fromkeys(["Horror", *"ABCDE"], (5, 1300)),
    }
    monkeypatch.setattr(tags, "SHOWN_TAGS", 2)
    assert [found[0].name, *(each.name for each in tags.most_reviewed_tags(found))] == ["Casual", "A", "B"]
    monkeypatch.setattr(tags, "SAMPLE_SIZE", 10)
    assert [each.games_text for each in (found[0], *market(main_tags=("puzzle",)).tags)] == ["9", "≈9"]


def test_languages_are_shares_of_all_reviews_beside_the_games_that_support_them(niche, market):
    both = [Language(name="English"), Language(name="Simplified Chinese")]
    store(niche, scanned(game(20, languages=both)), scanned(game(21, languages=both)), swept([row(game(22))]))
    assert [
        (each.language, each.share, each.games, each.supported_share, each.games_with_languages)
        for each in market().languages
    ] == [("english", 0.5, 6, 1, 8), ("schinese", 0.25, 6, 0.25, 8)]


def test_one_games_odd_languages_change_nothing(niche, market):
    names = [Language(name=each) for each in ("English", *(f"Rare {n}" for n in range(100)))]
    store(niche, scanned(game(20, languages=names, review_languages={"thai": 100})))
    assert [(each.language, each.supported_share) for each in market().languages] == [
        ("english", 1),
        ("schinese", 0),
    ]


def test_no_revenue_is_certain_and_its_thresholds_go_by_the_currency(database, market):
    store(database, *(scanned(game(n, 5999, 0)) for n in range(1, 6)))
    revenue = market().earnings.estimated_revenue
    assert (str(revenue.median), revenue.shares[0].heading, str(revenue.shares[0])) == (
        "$0–$2.1K",
        "$10K+",
        "≈0%",
    )
    store(database, swept([replace(row(game(n, 999)), has_partial_reviews=True) for n in range(6, 11)]))
    assert str(market(ids=(6, 7, 8, 9, 10)).earnings.estimated_revenue.shares[-1]) == "≈0%+"


def test_a_region_is_compared_by_the_same_games_at_regular_prices(database, market):
    store(database, swept([game(n, 1000 * n) for n in range(1, 10)]))
    in_euros = [product(n, 100, 400 * n, currency="EUR") for n in range(1, 6)]
    store(database, swept(in_euros, country="DE"))
    store(database, swept([product(n, 100_000, currency="JPY") for n in range(1, 6)], country="JP"))
    store(database, swept([product(n, 500, currency="GBP") for n in range(1, 5)], country="GB"))
    add_rates(database, 3, EUR=0.5)
    assert [
        (
            each.country,
            each.games,
            each.median_price,
            each.base_price,
            each.price_converted,
            each.difference_percent,
        )
        for each in market().regions
    ] == [("DE", 5, 1200, 3000, 2400, -20), ("JP", 5, 100_000, 3000, None, None)]


@pytest.mark.parametrize(
    ("share", "text"), [(0, "0%"), (0.005, "<1%"), (0.006, "1%"), (0.995, ">99%"), (1, "100%"), (None, "–")]
)
def test_only_none_and_all_read_as_such(share, text):
    assert format_share(share) == text
