"""The pages in headless Chromium."""

import pytest
from playwright.sync_api import expect

from tests.support.browser_fixtures import PHONE, assert_fits_every_width
from tests.support.crawl_fixtures import sqlite_only
from tests.web.site import serving

pytestmark = [pytest.mark.services, sqlite_only]


@pytest.fixture
def page(reviewed, open_page):
    with serving(reviewed) as url:
        yield open_page(url)


def test_from_a_game_to_its_competitors_and_its_market(page):
    page.goto("/app/10")
    page.get_by_role("link", name="Similar games").click()
    expect(page.locator("#nearest tbody")).to_contain_text("Shares Puzzle")
    page.get_by_role("button", name="Compare with the ticked games").click()
    readout = page.locator("#reviews .value:visible")
    expect(readout).to_have_text("1,000")
    page.locator(".step").first.focus()
    page.keyboard.press("End")
    expect(readout).to_have_text("45")

    page.get_by_label("Product to add").fill("lantern pack")
    page.keyboard.press("Enter")
    page.get_by_role("link", name="Add Lantern Pack").click()
    page.locator(".chips").get_by_role("link", name="灯笼传说").click()
    expect(page.locator(".side-by-side thead th")).to_have_text(["Lantern™ Café", "Lantern Pack"])

    page.goto("/similar/10")
    page.get_by_role("link", name="Puzzle", exact=True).click()
    expect(page.locator(".heading").first).to_contain_text("2 matching")
    page.locator("#releases .step rect").first.hover()
    expect(page.locator("#releases .value:visible")).to_have_text("1 release")
    assert len({page.get_by_label(name).bounding_box()["y"] for name in ("From (USD)", "Up to (USD)")}) == 1
    page.get_by_label("Min. reviews").fill("100")
    page.get_by_role("button", name="Apply").click()
    expect(page.locator(".heading").first).to_contain_text("1 matching")


def test_on_a_phone_the_list_keeps_its_figures_and_ticks_outlast_an_order_and_back(page):
    page.set_viewport_size(PHONE["viewport"])
    page.goto("/similar?like=Cozy&like=Puzzle")
    expect(page.locator("#nearest thead th:visible")).to_have_text(["Compare", "Game", "Reviews", "Price"])
    box = page.get_by_label("Compare 灯笼传说")
    box.uncheck()
    page.get_by_role("navigation", name="Order").get_by_role("link", name="Price").click()
    page.wait_for_url("**sort=price**")
    expect(box).not_to_be_checked()
    box.check()
    page.get_by_role("button", name="Compare the ticked games").click()
    expect(page.locator(".side-by-side thead th")).to_have_count(2)
    page.go_back()
    expect(box).to_be_checked()


def test_pages_fit_every_width_and_run_no_stored_script(page):
    for path in ("/similar/10", "/similar/66", "/compare", "/compare?product=10,66"):
        page.goto(path)
        assert_fits_every_width(page)
        assert page.evaluate("window.ran") is None
