"""The report in the terminal, on its page and as a file."""

from types import SimpleNamespace

import pytest
from playwright.sync_api import expect

from steamstore.storage.bulk import insert_dicts
from steamstore.storage.schema.crawling import crawl_days
from tests.support.browser_fixtures import assert_fits_every_width
from tests.support.crawl_fixtures import sqlite_only
from tests.support.findings import at
from tests.web.site import HOSTILE, attributes, client_of, serving, texts

pytestmark = [sqlite_only, pytest.mark.usefixtures("niche")]


@pytest.fixture
def client(niche):
    with client_of(niche) as opened:
        yield opened


def test_the_command_prints_each_part_and_labels_its_estimates(data_command):
    ran = data_command("market", "--main-tag", "puzzle", "--type", "game")
    for line in (
        "Median price\t$10.00 (of 6; the middle half: $10.00 to $10.00)",
        "Median gross revenue\t$390K–$1.1M (estimate, of 6 paid games)",
        "2024\t6\t3,000\t5,000\t6,000\t100%\t100%\t100%\t0%",
        "app/5\tGame 5\t5,000\t90%\t$650K–$1.8M",
        "No date\tapp/7\tGame 7\t\t0",
        "Simplified Chinese\t25%\t0%",
    ):
        assert line in ran.out.splitlines()
    assert "not validated" in ran.out
    assert "Median" not in data_command("market", "--ids", "1,2,3,4").out
    found = data_command("market", "--json").json
    assert (found["total"], found["games"], found["languages"][0]["share"]) == (8, 7, 0.5)
    assert data_command("market", "--main-tag", "puzle") == (
        *(0, ""),
        "No app has the tag 'puzle'. Did you mean Puzzle?\nNo product matches.\n",
    )


def test_the_page_opens_with_tags_to_pick_and_describes_games_unless_told_otherwise(client):
    opening = client.get("/market")
    assert attributes(opening, "#pick .chips a", "href")[0] == "/market?main_tag=Puzzle"
    assert texts(opening, "[name=type] [selected]") == ["Game"]
    games = client.get("/market?main_tag=Puzzle")
    assert texts(games, ".heading p")[0].startswith("7 matching")
    assert texts(games, "#revenue td")[:2] == ["6", "$390K–$1.1M"]
    assert "We have not validated it." in texts(games, "#revenue .method")[-1]
    assert "fewer than five" in texts(games, "#sale-lift p")[0]
    assert texts(games, "#ratings tr")[-1] == "90–100% 6 100%"
    without_type = attributes(games, "[aria-label='Filters in use'] a", "href")[0]
    assert texts(client.get(without_type), ".heading p")[0].startswith("8 matching")
    assert "Did you mean Puzzle?" in client.get("/market?main_tag=puzle").text


def test_what_is_left_out_has_its_true_reason_and_the_report_its_true_age(niche, client, data_command):
    few = client.get("/market?ids=1,2")
    assert (texts(few, "#languages .heading"), texts(few, "#ratings")) == (["Languages"], [])
    assert "stored price in BR" in texts(client.get("/market?type=game&country=BR"), ".notice")[0]
    assert "Left out" not in data_command("market", "--ids", 8, "-o", "-").out
    niche.write(
        insert_dicts, crawl_days, [{"queue": "catalog", "day": at(-50).date(), "started_at": at(-50)}]
    )
    assert "crawled 10 Jan 2026" in data_command("market", "-o", "-").out


def test_the_file_is_the_pages_report_and_needs_nothing_else(client, data_command, tmp_path):
    path = tmp_path / "report.html"
    assert data_command("market", "--main-tag", HOSTILE, "--output", path).code == 0
    written = SimpleNamespace(text=path.read_text(encoding="utf-8"))
    page = client.get("/market", params={"main_tag": HOSTILE})
    downloaded = client.get(attributes(page, "a.primary", "href")[0])
    assert downloaded.headers["content-disposition"].startswith('attachment; filename="market-script-window-')
    for file in (written, downloaded):
        assert texts(file, "main td") == texts(page, "main td") != []
        assert texts(file, "#leaders bdi")[0] == HOSTILE
        assert texts(file, "script, link, img, iframe, form, [src], [href]") == []


def test_a_file_is_not_replaced_by_a_report_of_nothing_and_never_replaces_the_database(
    niche, data_command, tmp_path
):
    path = tmp_path / "report.html"
    path.write_text("yesterday's")
    for options, words in (
        (("--tag", "puzle", "-o", path), "no product matches"),
        (("--json", "-o", path), "leave out --json"),
        (("-o", niche.engine.url.database), "the database itself"),
        (("-o", tmp_path / "none" / "report.html"), "cannot write"),
    ):
        ran = data_command("market", *options)
        assert (ran.code, words in ran.err) == (1, True), ran.err
    assert path.read_text() == "yesterday's"


@pytest.mark.services
def test_from_a_tag_to_a_file_that_opens_offline_and_prints_on_white(niche, open_page, tmp_path):
    with serving(niche) as url:
        page = open_page(url, color_scheme="dark")
        page.goto("/market")
        page.get_by_role("link", name="Puzzle").click()
        expect(page.locator("h1")).to_have_text("Market: Puzzle")
        assert_fits_every_width(page)
        page.get_by_label("Type").select_option("Any")
        page.get_by_role("button", name="Apply").click()
        expect(page.locator(".heading").first).to_contain_text("8 matching")
        with page.expect_download() as download:
            page.get_by_role("link", name="Download").click()
        download.value.save_as(path := tmp_path / "report.html")
        assert page.evaluate("window.ran") is None
    page = open_page(path.as_uri(), color_scheme="dark", offline=True)
    page.goto(path.as_uri())
    assert_fits_every_width(page)
    assert page.evaluate("window.ran") is None
    expect(page.locator("body")).to_have_css("background-color", "rgb(14, 19, 27)")
    page.emulate_media(media="print")
    expect(page.locator("body")).to_have_css("background-color", "rgb(255, 255, 255)")
