"""What the countries after the first are asked about where the full sweeps do not fit."""

from dataclasses import replace

import pytest

from steamstore.config import Config
from steamstore.items import Kind, Listing
from steamstore.spiders.sweeps.agenda import Agenda, Allowance, SweepPart
from steamstore.spiders.sweeps.due_prices import DuePrices
from steamstore.storage.schema.history import current_prices
from tests.support.findings import app, at, offer, product, rows, scanned, store, swept

FOLLOWING = Allowance(follows_first=True, walks_sales=False)


def sweep(database, day, country, *products):
    # The first country is swept first.
    when = at(day, 1 if country == "US" else 60)
    store(database, swept(products, when, country), now=when)


def everywhere(database, day, *products):
    for country in ("US", "DE"):
        sweep(database, day, country, *products)


def due(day, kind=Kind.APP):
    return DuePrices(kind, "DE", at(day).date(), "US", follows_first=True, sales_ended_by=at(day))


def asked(database, day, kind=Kind.APP):
    return database.read(due(day, kind).about_sales)


def agenda(database, day, allowance, part=SweepPart.ALL):
    config = Config.load({"STEAMSTORE_COUNTRIES": "US,DE", "STEAMSTORE_TODAY": str(at(day).date())})
    return Agenda(
        database=database,
        config=config,
        day=at(day).date(),
        uses_api=False,
        countries=config.countries,
        part=part,
        allowance=lambda _: allowance,
    )


def test_only_what_changed_at_home_is_asked_about_and_the_rest_keeps_its_age(database):
    everywhere(
        database, 0, product(10), product(20, 499, 999), product(30, 499, 999), product(40), product(50)
    )
    changed = [product(10, 499, 999), product(20), product(40, 1499)]
    sweep(database, 1, "US", *changed, product(30, 499, 999), product(50))
    assert asked(database, 1) == [10, 20, 40]
    assert asked(database, 3) == [10, 20, 40]
    sweep(database, 3, "DE", *changed)
    assert asked(database, 4) == []
    ages = dict(rows(database, current_prices, "product_id", "seen_at", country="DE", kind="app"))
    assert ages == dict.fromkeys((10, 20, 40), at(3, 60)) | dict.fromkeys((30, 50), at(0, 60))


def test_a_new_country_is_asked_first_about_the_sales(database):
    sweep(database, 0, "US", product(10), product(20, 499, 999))
    assert asked(database, 0) == [20]


def test_an_app_that_is_withdrawn_at_home_is_asked_about_once(database):
    everywhere(database, 0, product(10), product(20))
    sweep(database, 1, "US", Listing(key=app(10)), product(20))
    assert asked(database, 1) == [10]
    sweep(database, 1, "DE", product(10))
    sweep(database, 2, "US", Listing(key=app(10)))
    assert asked(database, 2) == []


def test_an_app_that_is_not_sold_abroad_waits_for_its_turn(database):
    sweep(database, 0, "US", product(10, 499, 999))
    sweep(database, 0, "DE", Listing(key=app(10)))
    sweep(database, 1, "US", product(10))
    assert asked(database, 1) == []
    assert database.read(due(1).stalest, 5) == [10]


def test_a_sale_in_one_country_alone_is_asked_about_when_it_should_have_ended(database):
    sweep(database, 0, "US", product(10))
    sweep(database, 0, "DE", product(10, offers=[offer(11, 499, 999, sale_ends_at=at(2))]))
    assert [asked(database, day) for day in (1, 2)] == [[], [10]]


@pytest.mark.parametrize(("regular", "expected"), [(999, []), (1299, [11])], ids=["same", "another"])
def test_an_own_sub_costs_no_request_while_its_app_says_the_same(database, regular, expected):
    sub = product(11, kind=Kind.SUB, app_ids=[10], offers=[offer(11, regular)])
    everywhere(database, 0, sub, product(10))
    store(database, scanned(product(10), at(0, 90)))
    everywhere(database, 1, product(10, 499, 999))
    assert asked(database, 1, Kind.SUB) == expected
    assert database.read(due(30, Kind.SUB).stalest, 5) == expected
    assert database.read(replace(due(30, Kind.SUB), follows_first=False).stalest, 5) == [11]


def test_a_sub_of_several_apps_is_asked_about_when_one_has_changed(database):
    packs = [product(each, kind=Kind.SUB, app_ids=[10 * each, 30]) for each in (1, 2)]
    everywhere(database, 0, product(10), product(20), product(30), *packs)
    everywhere(database, 1, product(10, 499, 999))
    assert asked(database, 1, Kind.SUB) == [1]


def test_the_lists_of_sales_abroad_are_walked_only_if_the_plan_allows(database):
    for allowance, countries in ((Allowance(), {"US", "DE"}), (FOLLOWING, {"US"})):
        pages = agenda(database, 0, allowance, SweepPart.SALES).catalogue_left()
        assert {page.country for page in pages} == countries


@pytest.mark.parametrize(("requests", "routine"), [(0, 0), (2, 100), (3, 200)])
def test_a_cap_stops_the_round_abroad_but_never_the_changes(database, requests, routine):
    apps = [product(10 * each) for each in range(1, 351)]
    everywhere(database, 0, *apps)
    apps[-1] = product(apps[-1].id, 499, 999)
    by_id, asked_in = {each.id: each for each in apps}, {"US": [], "DE": []}
    for _ in ("a run", "the next"):
        today = agenda(database, 1, FOLLOWING._replace(requests=requests))
        for batch in (batch for step in today.prices() for batch in step if batch.kind == Kind.APP):
            asked_in[batch.country] += batch.ids
            sweep(database, 1, batch.country, *map(by_id.get, batch.ids))
        assert not any(source.name == "appdetails" for source in today.prices_left())
    assert asked_in["US"] == list(by_id)
    assert asked_in["DE"] == [apps[-1].id, *list(by_id)[:routine]]
