"""The dashboard in headless Chromium."""

import httpx
import pytest
from playwright.sync_api import expect

from tests.support.browser_fixtures import assert_fits_every_width
from tests.support.crawl_fixtures import sqlite_only
from tests.support.findings import app, at, failed, store
from tests.web.site import HOSTILE, PAGES, TODAY, serving

pytestmark = pytest.mark.services


@pytest.fixture
def url(filled):
    with serving(filled) as address:
        yield address


def readout(page):
    return page.locator("#history .value:visible")


def test_search_open_switch_country_and_watch(url, open_page):
    page = open_page(url)
    page.goto("/")
    page.keyboard.press("/")
    page.keyboard.type("lantern cafe\n")
    expect(page).to_have_url("/?q=lantern+cafe")
    page.get_by_role("link", name="Lantern™ Café").click()
    expect(readout(page)).to_have_text("$12.00 (−40%)")

    page.get_by_role("link", name="DE", exact=True).click()
    expect(readout(page)).to_have_text("18,00€")
    page.get_by_label("Price at most").fill("9,99")
    page.get_by_role("button", name="Watch", exact=True).click()
    expect(page.get_by_role("status")).to_contain_text("Watching for 9,99€ or less")

    page.get_by_role("link", name="Watch list").click()
    expect(page.locator("tbody tr")).to_contain_text("Germany")
    page.get_by_role("button", name="Stop watching Lantern™ Café in DE").click()
    expect(page.get_by_text("You are not watching anything")).to_be_visible()


@sqlite_only
def test_filters_suggest_names_and_leave_a_short_address(url, open_page):
    page = open_page(url)
    page.goto("/")
    page.get_by_label("Tag").first.fill("puzzle")
    expect(page.locator("#tag-names option")).to_have_count(3)
    page.get_by_label("Up to (USD)").fill("10")
    page.get_by_role("button", name="Apply").click()
    expect(page).to_have_url("/?max_price=10&tag=puzzle")
    expect(page.locator(".product a")).to_have_text(["灯笼传说"])


@sqlite_only
def test_the_chart_answers_pointer_and_keyboard(url, open_page):
    page = open_page(url)
    page.goto("/app/10")
    page.locator("#history .step").last.focus()
    page.keyboard.press("ArrowLeft")
    page.keyboard.press("ArrowLeft")
    expect(readout(page)).to_have_text("$5.00 (−75%)")
    page.locator("#history .step rect").first.hover()
    expect(readout(page)).to_have_text("$20.00")


@sqlite_only
def test_hostile_titles_stay_text_and_no_page_overflows(url, open_page):
    httpx.post(f"{url}/api/watches", json={"product": 66, "below": "1234.56"}).raise_for_status()
    page = open_page(url)
    for path in PAGES:
        page.goto(path)
        assert page.evaluate("() => window.ran") is None, path
        assert_fits_every_width(page)
    for path in ("/", "/deals", "/changes", "/watches", "/crawl", "/app/66", "/sub/11"):
        page.goto(path)
        expect(page.get_by_text(HOSTILE, exact=True).first).to_be_visible()


@sqlite_only
def test_a_broken_banner_leaves_the_placeholder(url, open_page):
    page = open_page(url)
    page.goto("/app/50")
    expect(page.locator(".hero img")).to_have_count(0)
    expect(page.locator(".hero .banner svg")).to_be_visible()
    page.goto("/app/10")
    expect(page.locator(".hero img")).to_have_js_property("naturalWidth", 460)


@sqlite_only
def test_the_theme_follows_the_system_until_it_is_switched(url, open_page):
    page = open_page(url, color_scheme="dark")
    page.goto("/")
    expect(page.locator("header")).to_have_css("background-color", "rgb(23, 30, 41)")
    page.get_by_role("button", name="Switch between light and dark").click()
    page.goto("/deals")
    expect(page.locator("header")).to_have_css("background-color", "rgb(255, 255, 255)")


@sqlite_only
def test_the_crawl_page_follows_the_crawl(filled, open_page):
    with serving(filled) as url:
        page = open_page(url)
        page.clock.install()
        page.goto("/crawl")
        store(filled, failed(app(20), at(TODAY), "the page was cut short"))
        page.clock.fast_forward(3000)
        expect(page.get_by_text("the page was cut short")).to_be_visible()
    page.clock.fast_forward(3000)
    expect(page.get_by_text("The server does not answer")).to_be_visible()


@sqlite_only
def test_a_jobs_page_shows_its_end(url, open_page):
    page = open_page(url)
    page.clock.install()
    page.goto("/jobs/1")
    httpx.post(f"{url}/api/jobs/1/cancel").raise_for_status()
    page.clock.fast_forward(3000)
    expect(page.get_by_role("heading", level=1)).to_have_text("Job 1 Cancelled")
    expect(page.get_by_text("The server does not answer")).to_be_hidden()
    expect(page.locator("[data-live]")).to_have_attribute("data-live", "0")


@sqlite_only
def test_signing_in_and_watching_without_script(filled, open_page):
    with serving(filled, TOKEN="long-secret") as url:
        page = open_page(url, java_script_enabled=False)
        page.goto("/watches")
        page.get_by_label("Token").fill("long-secret")
        page.keyboard.press("Enter")
        page.get_by_label("Product").fill("bundle/5")
        page.keyboard.press("Enter")
        expect(page.locator(".product a")).to_have_text(["Lantern Pack"])
