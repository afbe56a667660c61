"""How often and how deeply a product was discounted."""

from steamstore.catalogue.analysis.compare import Discounts, discounts
from steamstore.catalogue.search import price_history
from tests.support.findings import app, at, offer, product, scanned, store


def observe(database, *prices):
    """Each price is (day, final) or (day, final, the day on which its sale ends). The regular one is 1000."""
    for day, final, *end in prices:
        sold = offer(11, final, 1000, sale_ends_at=at(*end) if end else None)
        store(database, scanned(product(10, offers=[sold]), at(day)), now=at(day))
    return discounts(database.read(price_history, app(10), "US"), at(prices[-1][0]))


def test_a_sale_that_deepens_is_one_and_a_sale_stops_at_its_stated_end(database):
    prices = [(0, 1000), (10, 800), (13, 500), (20, 1000), (50, 900, 55), (80, 250, 200), (100, 250, 200)]
    assert observe(database, *prices) == Discounts(
        days_observed=100,
        days_on_sale=10 + 5 + 20,
        sales=3,
        sales_a_year=10.9,
        usual_percent=50,
        deepest_percent=75,
        last_sale_at=at(80),
    )


def test_a_short_time_gives_no_yearly_rate(database):
    found = observe(database, (0, 1000), (30, 1000))
    assert (found.days_observed, found.sales, found.sales_a_year, found.deepest_percent) == (
        30,
        0,
        None,
        None,
    )


def test_what_never_cost_anything_has_no_discounts(database):
    store(database, scanned(product(10, 0)))
    assert discounts(database.read(price_history, app(10), "US"), at(5)) is None
