"""What the pages say of prices, and what their controls do: in Chromium, at a phone's width."""

import re

import pytest
from playwright.sync_api import expect

from steamstore.frontier.connection import Server
from steamstore.frontier.fleet import Fleet
from steamstore.items import Kind, Status
from steamstore.web.access import COOKIE
from tests.support.browser_fixtures import PHONE, assert_fits_every_width
from tests.support.findings import app, at, offer, product, scanned, store, swept
from tests.web.site import TODAY, WORKER, serving

pytestmark = pytest.mark.services


@pytest.fixture
def sales(database):
    def on_sale(app_id, title, ends):
        return product(app_id, offers=[offer(app_id + 1, 400, 1000, sale_ends_at=ends)], title=title)

    history = [
        *(scanned(product(app_id, 1000), at(0)) for app_id in (10, 20, 40)),
        scanned(product(10, 100_000, currency="JPY"), at(0, 1), country="JP"),
        scanned(app(40), at(5), Status.REMOVED),
        scanned(app(50), at(5), Status.REMOVED),
        swept([product(40, 100, 1000)], at(10)),
        scanned(product(40, 1000), at(20)),
        scanned(on_sale(20, "Ended", at(TODAY - 1)), at(TODAY - 5)),
        scanned(product(11, 400, 1000, kind=Kind.SUB, title="Running", app_ids=[10]), at(TODAY)),
        scanned(on_sale(10, "Running", at(TODAY + 2, 5 * 3600)), at(TODAY)),
        scanned(on_sale(30, "First Sight", None), at(TODAY)),
        scanned(product(5, 1200, kind=Kind.BUNDLE, title="Pack", app_ids=[10, 20]), at(TODAY)),
    ]
    for findings in history:
        store(database, findings, now=at(TODAY))
    return database


def row(page, title):
    """Only what a reader sees of it."""
    return " ".join(page.get_by_role("row").filter(has_text=title).inner_text().split())


def test_prices_are_shown_as_they_stand(sales, open_page):
    with serving(sales) as url:
        page = open_page(url, **PHONE)
        page.goto("/deals")
        assert row(page, "Running") == "Running App New low Ends 12 Apr, 17:00 UTC −60% $4.00"
        assert row(page, "First Sight") == "First Sight App −60% $4.00"
        expect(page.locator(".product a")).to_have_count(2)
        assert_fits_every_width(page)

        page.goto("/?sort=title")
        expect(page.locator(".product a")).to_have_text(
            ["Ended", "First Sight", "Game 40", "Pack", "Running"]
        )
        assert row(page, "Ended") == "Ended App Sale ended 9 Apr 2026, 12:00 UTC Price 5 days old $10.00"

        page.goto("/app/20")
        expect(page.locator(".tiles > div").first).to_have_text(
            re.compile(r"\$10.00\s*Sale ended.*5 days old", re.S)
        )
        assert "$10.00" in row(page, "United States")
        expect(page.get_by_text(re.compile("Lowest now|Lowest so far|New low|Matches low"))).to_have_count(0)
        page.goto("/app/10")
        expect(page.locator(".tiles")).to_contain_text("Sale until 12 Apr 2026, 17:00 UTC")
        expect(page.locator(".product a")).to_have_text(["Pack"])
        expect(page.get_by_text("* Compares its price now with its apps' prices now")).to_be_visible()
        page.goto("/bundle/5")
        expect(page.locator(".tiles > div").last).to_contain_text(
            re.compile(r"\$2.00 \(14%\)\s*Compares its price now")
        )
        page.goto("/app/40")
        expect(page.locator("#history .value")).to_have_text(
            ["$10.00", "Removed from the store", "$1.00 (−90%)", "$10.00"]
        )


def test_the_controls_do_what_they_show(sales, open_page):
    with serving(sales, TOKEN="long-secret") as url:
        page = open_page(url, **PHONE)
        page.goto("/?max_price=40&q=running")
        page.get_by_label("Token").fill("long-secret")
        page.keyboard.press("Enter")
        expect(page).to_have_url("/?max_price=40&q=running")

        page.get_by_text("Filter and sort").click()
        page.get_by_label("At its lowest").check()
        page.get_by_label("Up to (USD)").fill("5")
        page.get_by_role("button", name="Apply").click()
        expect(page.get_by_label("Filters in use").locator("a")).to_have_text(
            ["Title: running", "Up to 5 USD", "At its lowest"]
        )
        page.go_back()
        expect(page.get_by_label("Up to (USD)")).to_have_value("40")
        expect(page.get_by_label("At its lowest")).not_to_be_checked()
        page.get_by_role("link", name="JP", exact=True).click()
        expect(page).to_have_url("/?q=running&country=JP")

        page.goto("/deals?page=two&tag=Cozy")
        expect(page.get_by_role("alert")).to_have_text(
            "The “page” in this address must be a whole number, not “two”."
        )
        page.get_by_role("link", name="Go on without it").click()
        expect(page).to_have_url("/deals?tag=Cozy")

        page.goto("/app/10")
        page.get_by_label("Price at most").fill("2.50")
        page.get_by_role("button", name="Watch", exact=True).click()
        expect(page.get_by_label("Price at most")).to_have_value("2.50")

        page.get_by_role("button", name="Sign out").click()
        expect(page).to_have_url("/sign-in")
        page.go_back()
        expect(page.get_by_role("heading", level=1)).to_have_text("Sign in")


def test_live_pages_follow_the_first_crawl_and_the_sign_in(database, redis_url, open_page):
    with serving(database, TOKEN="long-secret", REDIS_URL=redis_url) as url, Server.at(redis_url) as server:
        page = open_page(url, **PHONE)
        page.clock.install()
        page.request.post("/sign-in", form={"token": "long-secret"})
        page.goto("/")
        expect(page.get_by_text("STEAMSTORE_DATA_DIR= steamstore up --demo")).to_be_visible()
        Fleet(server).report("shelf-1", WORKER, 60)
        page.clock.fast_forward(3000)
        expect(page.get_by_role("status")).to_contain_text("Running · 1,234 requests so far")
        store(database, scanned(product(10), at(TODAY)), now=at(TODAY))
        page.clock.fast_forward(3000)
        expect(page.locator(".product a")).to_have_text(["Game 10"])

        page.goto("/jobs")
        page.get_by_role("textbox", name="Seed").fill("/genre/Indie/")
        page.get_by_role("button", name="Crawl").click()
        expect(page.get_by_text("No worker is running for jobs")).to_be_visible()
        page.get_by_role("button", name="Cancel").click()
        expect(page.get_by_role("heading", level=1)).to_have_text("Job 1 Cancelled")
        page.get_by_role("button", name="Retry").dblclick()
        expect(page.get_by_role("heading", level=1)).to_have_text("Job 1 New")

        page.goto("/crawl")
        page.context.clear_cookies(name=COOKIE)
        page.clock.fast_forward(3000)
        expect(page.get_by_role("alert")).to_contain_text("Your sign-in has expired")
        page.get_by_role("link", name="Sign in again").click()
        expect(page.locator("[name=target]")).to_have_value("/crawl")


def test_signing_out_ends_the_session_and_signing_in_leads_to_a_page(database, open_page):
    with serving(database, TOKEN="long-secret") as url:
        page = open_page(url, **PHONE)
        # Where a browser is left by a form that was refused.
        page.goto("/watches/import")
        page.get_by_label("Token").fill("long-secret")
        page.keyboard.press("Enter")
        expect(page).to_have_url("/watches")
        copied = page.context.cookies()
        page.get_by_role("button", name="Sign out").click()
        expect(page).to_have_url("/sign-in")
        page.context.add_cookies(copied)
        page.goto("/watches")
        expect(page.get_by_role("heading", level=1)).to_have_text("Sign in")
