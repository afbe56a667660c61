"""Headless Chromium, for the dashboard's pages."""

import os
from urllib.parse import urlsplit

import pytest

from tests.support import install

FLAGS = [
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"),
    *("--disable-component-update", "--disable-sync"),
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
PHONE = {"viewport": {"width": 360, "height": 740}}


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=20_000)
    try:
        path = install.chromium()
    except FileNotFoundError as error:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(str(error))
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=FLAGS)


@pytest.fixture
def open_page(browser):
    """Opens a page that reaches only the given server, and fails the test on a script or policy error."""
    contexts, faults = [], []

    def opened(url, **options):
        contexts.append(context := browser.new_context(base_url=url, **options))
        context.route(
            lambda address: urlsplit(address).netloc != urlsplit(url).netloc, lambda route: route.abort()
        )
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
        return page

    yield opened
    for context in contexts:
        context.close()
    assert not faults


def assert_fits_every_width(page):
    """Cards clip what sticks out, so the page's own width would not show it."""
    sticking_out = """() => {
        document.querySelectorAll("details").forEach((each) => (each.open = true));
        const edge = (each) => each.getBoundingClientRect().right;
        const parts = [...document.querySelectorAll(".card :is(table, form, nav, dd, text)")];
        const fixed = parts.filter((each) => !each.closest(".scrolls"));
        const wide = fixed.filter((each) => edge(each) > edge(each.closest(".card")));
        return wide.map((each) => each.textContent);
    }"""
    for width in (1200, 1120, 800, 360):
        page.set_viewport_size({"width": width, "height": 740})
        assert page.evaluate(sticking_out) == [], (page.url, width)
        assert page.evaluate("() => document.documentElement.scrollWidth") == width, (page.url, width)
