"""Prices turn at 18:00 UTC on these days, and `appdetails` is behind until 19:00."""

import time
from datetime import date, datetime

import pytest

from steamstore.clock import Clock
from steamstore.sandbox import Reply
from steamstore.watching.rules import Rule
from steamstore.watching.watches import add_watch
from tests.operations.daily.test_job import run
from tests.spiders.sweeps.truth import asked_prices, stored_prices
from tests.support.crawl_fixtures import sqlite_only
from tests.support.findings import app

DETAILS, COUNTRIES = "/api/appdetails", ["US", "DE"]


@pytest.fixture
def site(open_site):
    """Since yesterday's sweep a watched app's price has changed, one sale has ended and another begun."""
    site = open_site(apps=3, plain=True)
    site.env["COUNTRIES"] = COUNTRIES
    watched, ending, beginning = site.sandbox.products.values()
    site.database.write(add_watch, app(10), "DE", Rule(), datetime(2026, 1, 1))
    ending.fix_price(2000, percent_off=50)
    for spider in ("catalog", "prices"):
        site.crawl(spider, TODAY="2026-03-02T20:00", part="main")
    site.next_day()
    watched.fix_price(700)
    ending.fix_price(2000)
    beginning.fix_price(3000, percent_off=50)
    return site


@pytest.mark.parametrize(
    ("moment", "is_early"),
    [
        ("03-02T17:59:59", False),
        ("03-02T18:00", True),
        ("03-02T19:04:59", True),
        ("03-02T19:05", False),
        ("07-02T17:00", True),
        ("07-02T18:05", False),
    ],
)
def test_the_hour_follows_los_angeles_and_a_bare_date_has_none(moment, is_early):
    moment = datetime.fromisoformat(f"2026-{moment}")
    assert Clock().is_early(moment) == is_early
    assert not Clock.starting(date(2026, 3, 2)).is_early(moment)


@sqlite_only
class TestOnSqlite:
    @pytest.fixture(autouse=True)
    def _without_search_abroad(self, monkeypatch):
        """On the real store it reaches few apps in a day."""
        monkeypatch.setattr("steamstore.spiders.sweeps.agenda.ROTATION_PAGES", 0)

    @pytest.mark.slow
    def test_a_run_in_the_hour_says_what_is_due_and_the_next_asks_for_it(self, site):
        job = run(site, TODAY="2026-03-03T18:00")
        assert (job.ending, job.left, job.failure, job.observer) == ("early", {"price": 2}, None, [])
        # The audit's.
        assert site.sandbox.hits[DETAILS] == 1
        assert stored_prices(site)["app", 30, "DE"] == asked_prices(site, COUNTRIES)["app", 30, "DE"]
        assert run(site, TODAY="2026-03-03T19:05").ending is None
        assert stored_prices(site) == asked_prices(site, COUNTRIES)

    @pytest.mark.slow
    def test_a_run_that_outlasts_the_hour_goes_back_to_the_watched_prices(self, site):
        def hold_until_the_hour_is_over(request):
            time.sleep(2.3)
            return request.usual_reply()

        site.sandbox.override("/app/", hold_until_the_hour_is_over, times=1)
        site.sandbox.requests.clear()
        assert run(site, TODAY="2026-03-03T19:04:58").ending is None
        assert stored_prices(site) == asked_prices(site, COUNTRIES)

    def test_a_first_price_from_the_hour_is_asked_for_again_by_the_next_hourly_crawl(self, site):
        old = {"currency": "JPY", "initial": 99900, "final": 99900, "discount_percent": 0}
        behind = {str(each): {"success": True, "data": {"price_overview": old}} for each in (10, 20, 30)}
        site.sandbox.override(DETAILS, Reply.json(behind))
        site.crawl("prices", countries="JP", TODAY="2026-03-03T18:15")
        site.sandbox.hits.clear()
        site.crawl("prices", countries="JP", TODAY="2026-03-03T18:45")
        assert stored_prices(site)["app", 20, "JP"] == (99900, 99900)
        assert site.sandbox.hits[DETAILS] == 0
        site.sandbox.clear_overrides()
        site.crawl("prices", countries="JP", TODAY="2026-03-03T19:15")
        assert asked_prices(site, ["JP"]).items() <= stored_prices(site).items()
