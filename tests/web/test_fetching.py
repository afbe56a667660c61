"""The buttons that fetch reviews."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from playwright.sync_api import expect

from steamstore.sandbox.messages import Reply
from steamstore.web.submissions import MOST_SUBMISSIONS
from tests.spiders.demand.support import ENDLESS, GAME, with_reviews
from tests.support.browser_fixtures import PHONE, assert_fits_every_width
from tests.support.crawl_fixtures import sqlite_only
from tests.web.site import client_of, fill, serving, texts

pytestmark = sqlite_only


@pytest.fixture
def client(site):
    fill(site.database)
    with client_of(site.database, **site.env) as opened:
        yield opened


def fetch(client, *apps, headers=None, **form):
    form = {"app": list(apps), "what": "history", "target": "/app/10"} | form
    return client.post("/reviews/fetch", data=form, headers=headers)


def added(client):
    return client.get("/api/jobs").json()["total"] - 1


def test_a_request_waits_for_a_worker_and_can_be_stopped(client):
    for _ in range(2):
        page = fetch(client, 10, 20, 10)
    assert added(client) == 2
    assert texts(page, "#review-months .fetch-state a") == ["Waiting for a worker"]
    assert texts(page, "#review-months .notice")[0].startswith("No worker is running for jobs.")
    page = client.post("/jobs/2/cancel", data={"target": "/compare?product=10,20"})
    assert texts(page, "#fetched td")[::2] == ["Not fetched yet", "Waiting for a worker Stop"]


def test_a_failure_is_shown_where_the_button_is(client, site):
    site.sandbox.override("/robots.txt", Reply(body="User-agent: *\nDisallow: /ajaxappreviews/"))
    fetch(client, 10, what="texts")
    site.crawl("jobs")
    for path in ("/app/10", "/reviews/10", "/compare?product=10"):
        [said] = texts(client.get(path), ".fetch-state .bad")
        assert ("The last fetch failed" in said, "robots.txt" in said) == (True, True), said


def test_the_form_is_guarded_like_any_other_write(client, site):
    assert fetch(client, 10, headers={"Sec-Fetch-Site": "cross-site"}).status_code == 403
    with client_of(site.database, **site.env, TOKEN="a-long-enough-secret-for-a-test") as locked:
        assert fetch(locked, 10).status_code == 401
    assert fetch(client, 10, 9).status_code == 404
    for apps, form in [
        ((), {}),
        ((0,), {}),
        (range(1, 14), {}),
        ((10,), {"what": "all"}),
        ((10,), {"count": 0}),
    ]:
        assert fetch(client, *apps, **form).status_code == 422, (apps, form)
    assert added(client) == 0
    assert fetch(client, 10, target="//localhost:1/").url == "http://localhost:8000/"
    for _ in range(MOST_SUBMISSIONS):
        client.app.state.submission_limit.count()
    assert (fetch(client, 20).status_code, added(client)) == (429, 1)


def test_a_click_s_jobs_all_count_against_the_limit(client):
    client.app.state.submission_limit.admit(MOST_SUBMISSIONS - 3)
    assert (fetch(client, 10, 20, 10).status_code, added(client)) == (200, 2)
    assert (fetch(client, 10, 20, what="texts").status_code, added(client)) == (429, 2)


@pytest.mark.services
def test_in_a_browser_the_pages_fill_in_as_a_worker_fetches(site, open_page):
    def crawl(spider, **options):
        # Playwright has this thread's event loop.
        with ThreadPoolExecutor() as pool:
            pool.submit(site.crawl, spider, **options).result()

    for app_id in (GAME, ENDLESS):
        with_reviews(site, app_id, 150)
    crawl("catalog")
    with serving(site.database, **site.env) as url:
        compared, reviews = open_page(url, **PHONE), open_page(url)
        compared.goto(f"/compare?product={GAME},{ENDLESS}")
        compared.get_by_role("button", name="Fetch review histories").click()
        expect(compared.locator("#reviews")).to_contain_text("No worker is running")
        reviews.goto(f"/reviews/{GAME}")
        reviews.get_by_role("button", name="Fetch review texts").click()
        expect(reviews.locator("main")).to_contain_text("Waiting for a worker")
        compared.get_by_label("How many review texts").select_option("100")
        crawl("jobs")

        expect(compared.locator("#reviews .chart")).to_be_visible()
        expect(compared.get_by_label("How many review texts")).to_have_value("100")
        compared.locator(".side-by-side tr").last.scroll_into_view_if_needed()
        expect(compared.locator(".side-by-side thead a").first).to_be_in_viewport()
        assert_fits_every_width(compared)

        reviews.get_by_label("Words").fill("<b>second")
        reviews.get_by_label("Order").select_option("helpful")
        reviews.get_by_role("button", name="Search").click()
        reviews.wait_for_url("**sort=helpful")
        assert set(reviews.locator(".review-texts p").all_text_contents()) == {
            "Crashes at the <b>second</b> level."
        }
        assert_fits_every_width(reviews)
