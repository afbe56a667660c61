"""The report's releases, prices, ratings and reviews."""

from collections import Counter
from datetime import date, timedelta
from random import Random

from steamstore.catalogue.search import Filters, search
from steamstore.items import Findings, Kind, Status
from tests.support.findings import app, at, product, scanned, store


def filled(spread):
    return {band.label: band.count for band in spread.bands if band.count}


def test_the_figures_of_a_small_catalogue(small_catalogue, market):
    found = market()
    assert (found.total, found.released, found.free, found.currency) == (8, 2, 1, "USD")
    # At regular prices, without the removed app and the one that is not sold there.
    assert filled(found.price) == {"$5.00–$10.00": 2, "$15.00–$20.00": 1}
    assert filled(found.rating) == {"70–79%": 1, "90–100%": 1}
    assert filled(found.reviews) == {"1,000–9,999": 2}
    months = {each.month: each.count for each in found.releases}
    assert len(months) == 180
    assert {month for month, count in months.items() if count} == {date(2011, 4, 1), date(2020, 5, 1)}


def test_price_bands_suit_the_currency_and_other_kinds_have_only_prices(small_catalogue, market):
    assert filled(market(country="JP").price) == {"¥1,500–¥2,000": 1}
    bundles = market(kind=Kind.BUNDLE)
    assert (bundles.total, bundles.releases, bundles.rating.count) == (1, [], 0)
    assert filled(bundles.price) == {"$10.00–$15.00": 1}
    assert market(kind=Kind.BUNDLE, tags=("Puzzle",)).total == 0


def test_an_empty_market_has_no_figures(database, market):
    store(database, Findings(discovered=[app(1)]))
    store(database, scanned(app(1), status=Status.REMOVED))
    found = market()
    assert (found.total, found.releases, found.price.median, found.median_copies_sold) == (0, [], None, None)


def test_what_is_coming_is_as_exact_as_the_store_is(database, market):
    days = [date(2026, 4, 20), date(2026, 4, 2), date(2026, 7, 1), date(2027, 3, 1), date(2026, 1, 5)]
    texts = ["April 2026", "Q2 2026", "2026", "2029", "Coming soon", "Q1 2025", None]
    due = [{"release_date": each} for each in days] + [{"release_text": each} for each in texts]
    store(
        database, *(scanned(product(n, None, is_coming_soon=True, **each)) for n, each in enumerate(due, 1))
    )
    found = market()
    assert [(each.period, each.count) for each in found.upcoming.periods] == [
        *(("Apr 2026", 3), ("Q2 2026", 1), ("Jul 2026", 1), ("2026", 1), ("Later", 2), ("No date", 4)),
    ]
    assert ([each.id for each in found.upcoming.next], found.released) == ([2, 1, 3, 4], 0)


def test_the_figures_are_those_of_the_same_search(database, data_config, market):
    chance = Random(3)
    products = [
        product(
            n,
            chance.choice((None, 0, 200, 201, 999, 5000, 5001)),
            tags=chance.sample("ABC", 2),
            release_date=at(-chance.randrange(900)).date() if n % 7 else at(9).date() + timedelta(n),
            review_count=chance.choice((9, 10, 99, 100, 100_000)),
            review_percent=chance.randint(0, 100),
        )
        for n in range(1, 121)
    ]
    store(database, *map(scanned, products))
    for filters in ({}, {"tags": ("A",)}, {"max_price": 999}, {"min_rating": 70, "text": "game 1"}):
        listed = database.read(search, data_config, Filters(kind=Kind.APP, **filters), per_page=200).items
        found = market(**filters)
        released = Counter(each.release_date.replace(day=1) for each in listed if each.id % 7)
        assert {each.month: each.count for each in found.releases if each.count} == released
        assert (found.total, found.upcoming.count) == (len(listed), len(listed) - released.total())
        assert found.free == sum(each.is_free for each in listed)
        spreads = {
            "price_regular": found.price,
            "review_percent": found.rating,
            "review_count": found.reviews,
        }
        for name, spread in spreads.items():
            values = sorted(
                getattr(each, name)
                for each in listed
                if (each.price_regular if name == "price_regular" else each.id % 7)
            )
            assert spread.median == values[(len(values) - 1) // 2]
            for band in spread.bands:
                assert band.count == sum(band.low <= each <= (band.high or each) for each in values)
