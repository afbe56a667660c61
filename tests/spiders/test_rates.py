"""Fetching the exchange rates."""

import asyncio
import json
from datetime import timedelta

import pytest
from scrapy.crawler import Crawler

from steamstore.config import Config, demo_overrides
from steamstore.errors import InputError, SteamstoreError
from steamstore.operations.daily.crawls import project_settings
from steamstore.sandbox import Sandbox
from steamstore.sandbox.messages import Reply
from steamstore.spiders.rates import RatesSpider, read_rates
from steamstore.storage.schema.history import exchange_rates
from steamstore.worker.context import CrawlContext
from tests.support.crawl_fixtures import DAY, sqlite_only
from tests.support.findings import product, rows, scanned, store

LOCAL, OTHER = "http://127.0.0.1:9", "http://127.0.0.1:8"


def fetch(site, **settings):
    settings = {
        f"STEAMSTORE_{name}": value for name, value in (site.env | {"RATES_URL": ""} | settings).items()
    }
    crawler = Crawler(RatesSpider, project_settings(settings))
    asyncio.run(crawler.crawl_async())
    assert CrawlContext.of(crawler).error is None
    return rows(site.database, exchange_rates, "fetched_on", "currency", "rate_date")


def price_in(site, country, currency):
    store(site.database, scanned(product(10, 999, currency=currency), country=country))


def test_the_origin_follows_the_store_and_the_demo_has_no_other():
    def origin(base=None, **settings):
        given = {"STORE_URL": "", "RATES_URL": ""} | settings
        return Config.load(
            (base or {}) | {f"STEAMSTORE_{name}": each for name, each in given.items()}
        ).rates_url

    assert origin() == "https://api.frankfurter.dev"
    assert origin(STORE_URL=LOCAL) == LOCAL
    assert origin(STORE_URL=LOCAL, RATES_URL=OTHER) == OTHER
    assert origin(STORE_URL=LOCAL, RATES_URL="Off") == ""
    assert origin(demo_overrides(), STORE_URL=LOCAL, RATES_URL=OTHER) == LOCAL
    assert origin(demo_overrides(), RATES_URL=OTHER) == origin(demo_overrides()) == ""
    with pytest.raises(InputError, match="STEAMSTORE_RATES_URL"):
        origin(RATES_URL="of")


def test_rates_are_fetched_once_a_day_when_two_currencies_are_stored(open_site):
    site = open_site()
    price_in(site, "US", "USD")
    price_in(site, "AR", "USD")
    assert fetch(site) == []
    price_in(site, "DE", "EUR")
    assert fetch(site, RATES_URL="off") == []
    assert not site.sandbox.hits

    first = fetch(site)
    dates = {currency: day for _, currency, day in first}
    assert len(dates) == 35
    assert (dates["EUR"], dates["GBP"], dates["KZT"]) == (DAY, DAY - timedelta(1), DAY - timedelta(10))
    assert fetch(site) == first
    assert site.sandbox.hits == {"/robots.txt": 1, "/v2/rates": 1}
    site.next_day()
    assert len(fetch(site)) == 70


@sqlite_only
@pytest.mark.parametrize(
    ("path", "reply", "reason"),
    [
        ("/robots.txt", Reply(200, "User-agent: *\nDisallow: /v2/"), "forbidden by robots.txt"),
        ("/v2/rates", Reply(503), "HTTP 503"),
        ("/v2/rates", Reply(429), "HTTP 429"),
        ("/v2/rates", Reply.redirect("/legal"), "HTTP 302"),
        ("/v2/rates", Reply(200, "<html>"), "not JSON"),
    ],
)
def test_a_failure_is_a_warning(open_site, caplog, path, reply, reason):
    site = open_site()
    price_in(site, "US", "USD")
    price_in(site, "DE", "EUR")
    with Sandbox(apps=30, today=DAY) as host:
        host.override(path, reply)
        assert fetch(site, RATES_URL=host.url) == []
    assert reason in caplog.text
    assert not site.sandbox.hits


def test_entries_that_make_no_sense_are_left_out():
    good = {"date": DAY.isoformat(), "base": "USD", "quote": "EUR", "rate": 0.9}
    faults = {
        "rate": [0, -1, None, "1.2", True, float("nan"), float("inf"), 10**400],
        "date": ["soon", None, "2099-01-01"],
        "quote": ["USD", "euro", 7, None],
        "base": ["EUR"],
    }
    bad = [good | {"quote": "GBP", name: value} for name, values in faults.items() for value in values]
    older = good | {"date": "2026-01-01", "rate": 2}
    assert read_rates(json.dumps([good, older, *bad, 5, [], {}]).encode(), DAY) == [
        {"fetched_on": DAY, "currency": "EUR", "rate_date": DAY, "per_dollar": 0.9}
    ]
    for reply in (bad, [], {"message": "not found"}):
        with pytest.raises(SteamstoreError, match="no rates"):
            read_rates(json.dumps(reply).encode(), DAY)
