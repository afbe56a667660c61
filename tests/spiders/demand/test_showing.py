import json
from dataclasses import replace
from datetime import date

import pytest
from playwright.sync_api import expect

from steamstore.items import (
    Findings,
    PlayerCount,
    Ranking,
    Review,
    ReviewDay,
    ReviewHistory,
    ReviewMonth,
    ReviewPage,
    StoreChart,
)
from steamstore.operations.runs.data_origin import claim_database
from steamstore.sandbox.messages import Reply
from tests.spiders.demand.support import GAME, stored
from tests.support.browser_fixtures import assert_fits_every_width
from tests.support.crawl_fixtures import sqlite_only
from tests.support.findings import app, at, store
from tests.web.site import HOSTILE, attributes, client_of, configure, fill, serving, texts

REVIEW = Review(
    id=1,
    written_at=at(1),
    edited_at=at(1),
    language="english",
    is_positive=True,
    votes_up=2,
    votes_funny=0,
    minutes_played=90,
    is_steam_purchase=True,
    is_free_copy=False,
    is_early_access=False,
    text=HOSTILE,
)


@pytest.fixture
def filled(database):
    fill(database)
    months = [ReviewMonth(date(2025, 11, 1), 90, 10), ReviewMonth(date(2026, 1, 1), 3, 1)]
    reviews = [replace(REVIEW, id=number, is_positive=number > 2) for number in range(1, 31)]
    charts = {30: [20, 10], 31: [20], 32: [10, 20]}
    demand = [
        ReviewHistory(app_id=10, seen_at=at(30), months=months, days=[ReviewDay(date(2026, 1, 9), 3, 1)]),
        ReviewPage(app_id=10, seen_at=at(30), reviews=reviews, next_cursor=None),
        *(PlayerCount(app_id=10, seen_at=at(day), players=day * 100) for day in charts),
        *(
            Ranking(
                chart=StoreChart.TOP_SELLERS,
                country="US",
                day=at(day).date(),
                first_rank=1,
                keys=[*map(app, ids)],
            )
            for day, ids in charts.items()
        ),
        # As `reparse` would bring it: too old to replace the first.
        ReviewHistory(
            app_id=10,
            seen_at=at(29),
            months=months[:1],
            days=[ReviewDay(date(2026, 1, day), 1, 0) for day in (8, 9)],
        ),
    ]
    store(database, Findings(demand=demand), now=at(32))
    return database


def test_the_api_gives_the_histories_and_pages_of_reviews(filled):
    client = client_of(filled)
    found = client.get("/api/apps/10/demand").json()
    assert found["review_months"][-1] == {"month": "2026-01-01", "up": 3, "down": 1}
    assert found["review_days"] == [
        {"day": "2026-01-08", "up": 1, "down": 0},
        {"day": "2026-01-09", "up": 3, "down": 1},
    ]
    assert [each["rank"] for each in found["ranks"]] == [2, 1]
    assert (found["players"][-1]["players"], found["review_text_count"]) == (3200, 30)
    negative = client.get("/api/apps/10/reviews?positive=false&language=English&per_page=1").json()
    assert (negative["total"], [each["id"] for each in negative["items"]]) == (2, [2])
    assert client.get("/api/apps/30/demand").json()["review_months"] == []
    for path in ("/api/apps/999/demand", "/api/apps/999/reviews", "/reviews/999"):
        assert client.get(path).status_code == 404


def test_an_apps_page_draws_what_is_known_and_says_what_would_fetch_the_rest(filled):
    client = client_of(filled)
    page = client.get("/app/10")
    months = ["100 reviews, 90% positive", "0 reviews", "4 reviews, 75% positive"]
    assert texts(page, "#review-months .value") == months
    assert texts(page, ".ranks .value") == ["#2", "Not in the chart", "#1"]
    assert (
        attributes(page, ":is(#players, #review-texts) .heading a", "href")
        == ["https://steampowered.com"] * 2
    )
    # The prices, the counts of reviews, the ranks and the players; then the history and the texts.
    assert len(texts(page, ".fetched")) == 4
    assert texts(page, ".fetch-state") == ["Fetched 31 Mar 2026, 12:00 UTC"] * 2
    assert texts(page, "#demand-hint") == []
    assert "STEAMSTORE_API_OBEY_ROBOTS=false" in texts(client.get("/app/30"), "#demand-hint code")
    turned_on = client_of(filled, API_OBEY_ROBOTS="false").get("/app/30")
    assert texts(turned_on, "#demand-hint") == []
    assert texts(turned_on, ".fetch button") == ["Fetch review history", "Fetch review texts"]
    assert texts(client.get("/bundle/5"), "#demand-hint") == []


def test_the_demo_advises_no_command_that_would_ask_steam(filled):
    client = client_of(filled)
    client.app.state.is_demo = True
    for path in ("/app/30", "/reviews/30", "/compare?product=30"):
        page = client.get(path).text
        assert ("Fetch review texts" in page, "steamstore demand" in page) == (True, False), path


@pytest.mark.services
@sqlite_only
def test_in_a_browser_reviews_stay_text_and_fit(filled, open_page):
    with serving(filled) as url:
        page = open_page(url)
        page.goto("/app/10")
        for chart, newest, oldest in (
            ("#review-months", "4 reviews, 75% positive", "100 reviews, 90% positive"),
            (".ranks", "#1", "#2"),
            ("#players", "3,200 players", "3,000 players"),
        ):
            expect(page.locator(f"{chart} .value:visible")).to_have_text(newest)
            page.locator(f"{chart} .step").last.press("Home")
            expect(page.locator(f"{chart} .value:visible")).to_have_text(oldest)
        assert_fits_every_width(page)
        page.get_by_role("link", name="Read 30 stored reviews").click()
        page.get_by_role("link", name="Next").click()
        page.wait_for_url("**page=2")
        assert page.locator(".review-texts p").all_text_contents() == [HOSTILE] * 5
        page.get_by_role("link", name="Negative").click()
        page.wait_for_url("**positive=false")
        assert page.locator(".review-texts li").count() == 2
        assert page.evaluate("window.ran") is None
        assert_fits_every_width(page)


@sqlite_only
def test_the_command_fetches_what_it_may_and_says_what_is_off(site, steamstore):
    steamstore.env = site.env
    shown = steamstore("demand", f"app/{GAME}", check=True)
    month = stored(site, GAME).review_months[0]
    assert f"{month.month:%Y-%m}\t{month.up + month.down}\t{month.up}\t{month.down}" in shown.stdout
    assert "Top sellers\tUS" in shown.stdout
    assert "STEAMSTORE_API_OBEY_ROBOTS=false" in shown.stderr
    assert stored(site, GAME).review_text_count == 100
    assert "Steam has no reviews for app 7." in steamstore("demand", 7, "--reviews", check=True).stderr
    site.sandbox.override("/ajaxappreviews/", Reply(400))
    refused = steamstore("demand", GAME, "--reviews")
    assert (refused.returncode, "cannot fetch reviews" in refused.stderr) == (1, True)
    assert set(site.sandbox.api_hits) == {"/robots.txt"}
    site.sandbox.hits.clear()
    [record] = json.loads(steamstore("demand", GAME, "--no-fetch", "--json", check=True).stdout)["items"]
    assert record["title"] == site.sandbox.products[app(GAME)].title
    assert "is not an app" in steamstore("demand", "bundle/5").stderr
    assert site.sandbox.hits == {}


@sqlite_only
def test_the_command_fetches_nothing_into_the_demos_database(site, steamstore):
    site.database.write(claim_database, configure(DEMO="true"))
    fill(site.database)
    steamstore.env = site.env
    assert "would mix" in steamstore("demand", GAME).stderr
    assert site.sandbox.hits == {}
