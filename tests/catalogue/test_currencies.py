"""Prices in one currency, wherever they are listed."""

import json
import os

import pytest

import steamstore
from steamstore.catalogue.currencies import Converter
from steamstore.errors import InputError
from steamstore.steam.countries import PRICE_REGIONS, currency_of
from steamstore.storage.bulk import insert_dicts
from steamstore.storage.schema.history import exchange_rates
from tests.support.crawl_fixtures import sqlite_only
from tests.support.findings import at, product, rows, scanned, store
from tests.web.site import attributes, client_of, serving, texts

PRICES = {"US": 2000, "DE": 2000, "JP": 150000, "CR": 900000, "AR": 1500}


def add_rates(database, day, dated=None, **rates):
    dates = {"fetched_on": at(day).date(), "rate_date": at(day if dated is None else dated).date()}
    rows = [dates | {"currency": code, "per_dollar": rate} for code, rate in rates.items()]
    database.write(insert_dicts, exchange_rates, rows)


def add_prices(database, prices):
    for code, price in prices.items():
        store(database, scanned(product(10, price, title="Moss", currency=currency_of(code)), country=code))


@pytest.fixture
def regions(database, data_config):
    add_prices(database, PRICES)
    add_rates(database, 0, EUR=0.5)
    add_rates(database, 3, EUR=0.8, SEK=10.0)
    add_rates(database, 3, dated=2, JPY=150.0)
    return database


@pytest.mark.parametrize(
    ("amount", "source", "target", "day", "expected", "dated"),
    [
        (2000, "EUR", "USD", 3, 2500, 3),
        (2000, "EUR", "USD", 2, 4000, 0),
        (2000, "EUR", "USD", -1, None, None),
        (2000, "EUR", "JPY", 3, 375000, 2),
        (100, "JPY", "USD", 9, 1, 2),
        (100, "JPY", "USD", 10, None, None),
        (100, "USD", "CRC", 3, None, None),
        (100, "CRC", "CRC", 3, 100, None),
        (0, "EUR", "USD", 3, 0, 3),
        (None, "EUR", "USD", 3, None, None),
    ],
)
def test_a_rate_serves_for_a_week(regions, amount, source, target, day, expected, dated):
    found = regions.read(Converter, target, at(day).date()).fields(amount, source)
    assert found["price_converted"] == expected
    assert found["rates_date"] == (None if dated is None else at(dated).date())


@sqlite_only
def test_tables_list_regions_cheapest_first(regions, data_command):
    for command, place in (("show", 0), ("compare", 2)):
        ran = data_command(command, 10)
        lines = [line.split("\t")[place:] for line in ran.out.splitlines()]
        assert [(row[0], *row[-2:]) for row in lines if row and row[0] in PRICES] == [
            ("JP", "≈ $10.00", "-50%"),
            ("AR", "", "-25%"),
            ("US", "", ""),
            ("DE", "≈ $25.00", "+25%"),
            ("CR", "", ""),
        ]
        assert f"rates of {at(2).date()} to {at(3).date()}" in ran.err
        assert "converts CRC into USD" in ran.err
    assert "≈ $25.00" in data_command("search", "--country", "DE").out
    assert "≈ ¥3,000" in data_command("search", "--currency", "jpy").out
    assert "Converted" not in data_command("search").out
    assert data_command("search", "--json").json[0]["price_converted"] is None
    assert data_command("show", 10, "--json", "--currency", "SEK").json["price_converted"] == 20000


@sqlite_only
def test_exports_and_notebooks_use_the_rate_of_their_day(regions, data_command):
    def exported(*options):
        asked = ("-f", "jsonl", "--country", "DE", "--currency", "USD", "--columns", "price_converted")
        return json.loads(data_command("export", *asked, *options).out)["price_converted"]

    assert (exported(), exported("--as-of", at(1).date()), exported("--history")) == (2500, 4000, 4000)
    assert exported("--as-of", "2999-01-01") == 2500
    with steamstore.open(os.environ["STEAMSTORE_DATABASE_URL"]) as opened:
        asked = {"country": "DE", "currency": "USD"}
        tables = (opened.apps(**asked), opened.apps(**asked, as_of=at(1)), opened.prices(**asked))
        assert [each["price_converted"].to_pylist() for each in tables] == [[2500], [4000], [4000]]
        with pytest.raises(InputError, match="'DE' is not a known currency; did you mean EUR"):
            opened.apps(currency="DE")


@sqlite_only
def test_the_api_and_pages_convert(regions):
    with client_of(regions, TODAY=at(3).isoformat()) as client:
        assert client.get("/api/apps?currency=eur").json()["items"][0]["price_converted"] == 1600
        assert client.get("/api/apps/10?currency=EUR").json()["price_converted"] == 1600
        history = client.get("/api/apps/10/prices?country=US&currency=EUR").json()
        assert history["items"][0]["price_converted"] == 1000
        [compared] = client.get("/api/compare?product=10&currency=EUR").json()["items"]
        assert [each["difference_percent"] for each in compared["prices"]] == [None, 25, -25, None, -50]
        page = client.get("/app/10?currency=EUR")
        assert texts(page, "#regions .converted") == ["≈ 8,00€", "≈ 12,00€", "≈ 16,00€"]
        assert "Differences are from United States." in page.text
        assert "/deals?currency=EUR" in attributes(page, "header a", "href")
        assert texts(client.get("/compare?product=10"), "#prices .converted") == ["≈ $10.00", "≈ $25.00"]
        assert texts(client.get("/?country=JP"), ".converted") == ["≈ $10.00"]
        assert attributes(client.get("/?currency=EUR"), "input[name=currency]", "value") == ["EUR", "EUR"]


@sqlite_only
def test_an_unknown_currency_is_refused_by_name(regions, data_command):
    for command in ("search", "deals", "show 10", "compare 10", "similar 10", "export", "export --history"):
        ran = data_command(*command.split(), "--currency", "XYZ")
        assert (bool(ran.code), ran.out) == (True, ""), command
        assert "'XYZ' is not a known currency" in ran.err
    paths = ("/api/apps", "/api/apps/10", "/api/apps/10/prices", "/api/deals", "/api/compare")
    with client_of(regions) as client:
        for path in (*paths, "/", "/app/10", "/compare", "/similar/10"):
            reply = client.get(path, params={"currency": "XYZ", "product": 10})
            assert (reply.status_code, "XYZ" in reply.text) == (422, True), path


@sqlite_only
def test_rates_survive_a_backup(regions, data_command, tmp_path):
    def stored():
        return rows(regions, exchange_rates, *exchange_rates.c.keys())

    before, file = stored(), tmp_path / "copy.zip"
    assert data_command("backup", file).code == 0
    add_rates(regions, 4, EUR=0.123456789)
    assert data_command("restore", file, "--force").code == 0
    assert (stored(), len(before)) == (before, 4)


@pytest.mark.services
@sqlite_only
def test_every_region_can_be_chosen_on_a_phone(database, open_page):
    add_prices(database, {code: 100_000 + 7_000 * n for n, code in enumerate(PRICE_REGIONS)})
    add_rates(database, 0, **dict.fromkeys(set(map(currency_of, PRICE_REGIONS)) - {"USD", "CRC"}, 3.0))
    with serving(database, COUNTRIES="all", TODAY=at(1).isoformat()) as url:
        page = open_page(url, viewport={"width": 360, "height": 740})
        for path in ("/", "/app/10"):
            page.goto(path)
            page.locator(".menu summary", has_text="Country").click()
            menu = page.get_by_role("navigation", name="Country")
            box = menu.bounding_box()
            assert 0 <= box["x"] <= 360 - box["width"]
            assert menu.get_by_role("link").count() == 41
            menu.get_by_role("link", name="Vietnam").click()
            page.wait_for_url("**country=VN*")
        page.locator(".menu summary", has_text="Currency").click()
        page.get_by_role("link", name="EUR", exact=True).click()
        page.wait_for_url("**country=VN&currency=EUR*")
        assert page.locator("#regions .converted").first.inner_text().endswith("€")
