from collections import Counter
from datetime import datetime, timedelta

import pytest
from sqlalchemy import select

from steamstore.archive.folders import Folders
from steamstore.archive.reader import pages_in_order
from steamstore.items import StoreChart
from steamstore.middlewares import api_cap
from steamstore.sandbox import faults
from steamstore.sandbox.messages import Reply
from steamstore.sandbox.reviews import player_count, ranked
from steamstore.storage.schema.demand import player_counts, ranks, review_days, review_months, review_texts
from steamstore.storage.writes.demand import Download, note_download
from steamstore.watching.rules import Rule
from steamstore.watching.watches import add_watch
from tests.operations.daily.test_job import run
from tests.spiders.demand.support import (
    DLC,
    GAME,
    PLAYERS_PATH,
    REVIEWS_PATH,
    UNRELEASED,
    cursors,
    stored,
    stored_ids,
    true_ids,
    with_reviews,
)
from tests.support.crawl_fixtures import DAY, sqlite_only
from tests.support.findings import app, rows

SMALL = 1050
TABLES = (review_months, review_days, ranks, player_counts, review_texts)


def histograms(site):
    paths = (each.path for each in site.sandbox.requests if each.path.startswith("/appreviewhistogram/"))
    return [int(path.rpartition("/")[2]) for path in paths]


def charts_asked(site):
    searches = (each.query for each in site.sandbox.requests if each.path.startswith("/search/"))
    return Counter(query["filter"] for query in searches if "filter" in query)


@sqlite_only
@pytest.mark.slow
def test_the_daily_run_keeps_the_histories_and_ranks_and_leaves_the_api_host_alone(site):
    sandbox = site.sandbox
    site.database.write(add_watch, app(SMALL), "US", Rule(), datetime(2026, 1, 1))
    assert run(site).observer == []
    assert sandbox.api_hits.keys() == {"/robots.txt"}
    assert charts_asked(site) == {"topsellers": 1, "popularwishlist": 1}
    assert histograms(site)[0] == SMALL
    assert GAME in histograms(site)
    assert DLC not in histograms(site)
    months = stored(site, GAME).review_months
    assert sum(each.up + each.down for each in months) == sandbox.reviews(app(GAME)).total
    assert months[0].month == sandbox.release_date(app(GAME)).replace(day=1)
    [best, *_] = ranked(sandbox, sandbox.in_catalogue("US"), "topsellers", "US")
    assert [(each.chart, each.day, each.rank) for each in stored(site, best.key.id).ranks] == [
        (StoreChart.TOP_SELLERS, DAY, 1)
    ]
    assert stored_ids(site, GAME) == true_ids(site, GAME)[-100:]
    assert [each.chart for each in stored(site, UNRELEASED).ranks] == [StoreChart.MOST_WISHLISTED]

    site.next_day()
    sandbox.requests.clear()
    site.crawl("demand")
    assert histograms(site) == [SMALL]
    assert cursors(site) == ["*"]
    assert len(stored(site, UNRELEASED).ranks) == 2
    days = [each.day for each in stored(site, SMALL).review_days]
    assert days == [DAY + timedelta(offset) for offset in range(-29, 2)]


@sqlite_only
@pytest.mark.parametrize(
    "reply", [Reply.json({"success": 2}), Reply(404), Reply.redirect("/")], ids=["success 2", "404", "302"]
)
def test_unknown_apps_are_no_fault_but_a_route_that_knows_none_is(open_site, reply):
    site = open_site(apps=12, plain=True, two_hosts=False)
    for product in site.sandbox.products.values():
        product.review_count = 5000
    site.crawl("catalog")
    listed = sorted(key.id for key, product in site.sandbox.products.items() if product.is_app)
    unknown, known = {1, 2, 3, 4, *listed[:4]}, set(listed[4:])
    for app_id in unknown:
        site.database.write(add_watch, app(app_id), "US", Rule(), datetime(2026, 1, 1))

    def answer(request):
        return reply if int(request.query.get("appid") or request.path.split("/")[-1]) in unknown else None

    for path in ("/appreviewhistogram/", REVIEWS_PATH, PLAYERS_PATH):
        site.sandbox.override(path, answer)
    assert site.crawl("demand").faults == {}
    for table in (review_months, review_texts, player_counts):
        assert (
            set(site.database.read(lambda db, table=table: db.scalars(select(table.c.app_id)).all())) == known
        )

    unknown |= known
    site.next_day()
    assert site.crawl("demand").faults.keys() == {"histogram", "reviews", "players"}


@sqlite_only
def test_what_robots_txt_forbids_is_no_fault(site):
    rules = Reply(200, f"User-agent: *\nDisallow: {REVIEWS_PATH}\nDisallow: {PLAYERS_PATH}\n")
    site.sandbox.override("/robots.txt", rules)
    spider = site.crawl("demand", ids=GAME)
    assert (spider.faults, spider.forbidden.keys()) == ({}, {"reviews", "players"})
    assert cursors(site) == []


@sqlite_only
def test_long_downloads_starve_neither_charts_nor_histories(open_site):
    site = open_site(apps=40, plain=True)
    for key, product in site.sandbox.products.items():
        product.review_count = 5000
        if product.is_app:
            site.database.write(note_download, key.id, Download())
    site.crawl("catalog")
    site.sandbox.requests.clear()
    site.crawl("demand", limit=30)
    assert charts_asked(site)["popularwishlist"] == 1
    assert len(histograms(site)) >= 15
    assert len(cursors(site)) >= 5


@sqlite_only
@pytest.mark.parametrize(
    "reply", [Reply(404), Reply(403), Reply(503), faults.maintenance()], ids=["404", "403", "503", "html"]
)
def test_a_route_that_fails_is_soon_left_out_and_troubles_nobody(open_site, reply, caplog):
    site = open_site(apps=12, plain=True, two_hosts=False)
    for product in site.sandbox.products.values():
        product.review_count = 5000
    site.sandbox.override("/appreviewhistogram/", reply)
    job = run(site)
    assert (job.ending, job.failure, job.observer) == (None, None, [])
    assert [record.message for record in caplog.records if record.levelname != "INFO"] == []
    assert 3 <= len(histograms(site)) <= 6
    assert len(rows(site.database, player_counts, "app_id")) == 12


@sqlite_only
def test_a_refusal_ends_the_crawl_and_the_next_run_goes_on(site):
    site.database.write(add_watch, app(SMALL), "US", Rule(), datetime(2026, 1, 1))
    site.sandbox.override("/appreviewhistogram/", faults.too_many_requests(3600), times=1)
    site.crawl("demand")
    assert histograms(site) == [SMALL]
    site.crawl("demand", EGRESS="another")
    assert stored(site, SMALL).review_months


@sqlite_only
@pytest.mark.slow
def test_it_takes_three_in_a_hundred_of_a_limit_after_the_sweeps(site):
    site.skip_audit()
    run(site, limit=100)
    paths = [each.path for each in site.sandbox.requests]
    assert len(histograms(site)) + charts_asked(site)["popularwishlist"] == 3
    first = paths.index(f"/appreviewhistogram/{histograms(site)[0]}")
    assert paths.index("/api/appdetails") < first < paths.index(next(iter(site.page_hits())))


@sqlite_only
@pytest.mark.slow
def test_watched_and_popular_apps_get_the_newest_reviews_and_with_the_api_host_players(site):
    with_reviews(site, SMALL, 250)
    site.database.write(add_watch, app(SMALL), "US", Rule(), datetime(2026, 1, 1))
    site.database.write(add_watch, app(DLC), "US", Rule(), datetime(2026, 1, 1))
    site.crawl("catalog")
    spider = site.crawl("demand", API_OBEY_ROBOTS=False)
    assert spider.faults == {}
    assert [each.players for each in stored(site, GAME).players] == [player_count(site.sandbox, GAME)]
    assert stored(site, DLC).players == []
    assert stored_ids(site, SMALL) == true_ids(site, SMALL)[-100:]
    assert stored_ids(site, GAME) == true_ids(site, GAME)[-100:]
    site.sandbox.requests.clear()
    site.crawl("demand", API_OBEY_ROBOTS=False)
    assert site.sandbox.requests == []


@sqlite_only
def test_the_cap_on_the_api_host_holds_for_all_workers_together(site, monkeypatch):
    monkeypatch.setattr(api_cap, "API_CALLS_A_DAY", 3)
    options = {"ids": "1000,1010", "skip": "reviews,search", "API_OBEY_ROBOTS": False}
    assert site.crawl("demand", **options).faults == {}
    assert "cap" in site.crawl("demand", EGRESS="another", **options).faults["players"]
    assert site.sandbox.api_hits == {PLAYERS_PATH: 3}
    site.next_day()
    assert site.crawl("demand", **options).faults == {}


@sqlite_only
def test_the_archive_names_no_author_and_rebuilds_every_table(site, steamstore, tmp_path):
    with_reviews(site, GAME, 150)
    folder = tmp_path / "data"
    site.crawl("demand", ids=GAME, API_OBEY_ROBOTS=False, ARCHIVE=True, DATA_DIR=str(folder))
    pages = list(pages_in_order(Folders(folder).zips, pytest.fail))
    assert sum(page.purpose == "reviews" for page in pages) == len(cursors(site))
    assert not any(b"steamid" in page.body or b"7656120" in page.body for page in pages)
    before = [rows(site.database, table, *table.c.keys()) for table in TABLES]
    assert all(before)
    assert "7656120" not in repr(before)
    site.database.write(lambda connection: [connection.execute(table.delete()) for table in TABLES])
    steamstore.env = site.env | {"DATA_DIR": folder}
    steamstore("reparse", check=True)
    assert [rows(site.database, table, *table.c.keys()) for table in TABLES] == before
