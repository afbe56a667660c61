from contextlib import closing
from copy import copy
from dataclasses import replace
from datetime import date, datetime, time
from zipfile import ZipFile

import pytest

from steamstore.archive import replay as reparse
from steamstore.archive.feed.consumer import Consumer, reparse_list
from steamstore.archive.folders import Folders, zips_in
from steamstore.archive.replay import Replay, reparse_archive
from steamstore.archive.warc import encode
from steamstore.clock import Clock
from steamstore.config import Config
from steamstore.errors import SteamstoreError
from steamstore.items import Kind
from steamstore.sandbox.messages import Reply
from steamstore.steam import interpreter
from steamstore.steam.response import Purpose
from steamstore.storage.database import Database
from steamstore.storage.schema.history import current_prices, events, prices, reviews
from steamstore.storage.schema.products import app_details, apps
from steamstore.storage.schema.watching import notifications
from steamstore.watching.rules import Rule
from steamstore.watching.watches import add_watch
from tests.archive.keeping import archived
from tests.support.contents import assert_same, contents
from tests.support.crawl_fixtures import sqlite_only
from tests.support.findings import rows

SPIDERS = ("catalog", "prices", "apps", "bundles", "subs")


@pytest.fixture
def empty(tmp_path):
    with closing(Database.open(f"sqlite:///{tmp_path / 'empty.db'}")) as database:
        yield database


@pytest.fixture
def small(open_site):
    """Twenty plain apps, scanned with the archive on."""
    site = open_site(apps=20, plain=True)
    site.env["ARCHIVE"] = True
    site.crawl("apps", ids=",".join(map(str, range(10, 201, 10))))
    return site


def replayed(database, since=date.min, report=pytest.fail, **settings):
    config = Config.load({f"STEAMSTORE_{name}": value for name, value in settings.items()})
    replay = Replay(database, config, report)
    reparse_archive(replay, config, datetime.combine(since, time.min), lambda: None)
    return replay.tally


def consumed(database, server, lease=30):
    replay = Replay(database, Config.load(), pytest.fail)
    reparse_list(replay, Consumer(server, "pages", lease), lambda line: None, lambda: None)
    return replay.tally


@pytest.mark.slow
@sqlite_only
@pytest.mark.exhaustive
def test_recorded_pages_rebuild_the_database_with_the_store_stopped(site, replay, steamstore, empty):
    store = replay()
    site.env |= {"STORE_URL": store.url, "ARCHIVE": True}
    for spider in ("store", "apps", "bundles"):
        site.crawl(spider)
    store.stop()
    done = steamstore("reparse", DATABASE_URL=empty.engine.url, REDIS_URL="redis://127.0.0.1:1", check=True)
    assert "New observations" in done.stdout
    assert len(rows(empty, prices)) > 10
    assert_same(contents(empty), contents(site.database))


@pytest.mark.slow
@pytest.mark.parametrize("in_one_second", [False, True], ids=["real time", "one second"])
@pytest.mark.parametrize("uses_api", [False, True], ids=["store", "api"])
def test_pages_and_sweeps_rebuild_the_database_and_a_second_time_changes_nothing(
    open_site, empty, monkeypatch, uses_api, in_one_second
):
    if in_one_second:
        start = Clock().now()
        monkeypatch.setattr(Clock, "now", lambda clock: start + clock.offset)
    site = open_site(two_hosts=True)
    site.env |= {"ARCHIVE": True, "COUNTRIES": "US,DE", "API_OBEY_ROBOTS": not uses_api}
    for spiders in (SPIDERS, ("apps", "catalog")):
        for spider in spiders:
            site.crawl(spider)
        site.next_day()
    expected = contents(site.database)
    assert replayed(empty)["new"] > 100
    assert_same(contents(empty), expected)
    for database in (empty, site.database):
        tally = replayed(database)
        assert_same(contents(database), expected)
        assert tally["new"] == tally["corrected"] == 0


@pytest.mark.slow
@sqlite_only
@pytest.mark.exhaustive
def test_the_parser_was_wrong_for_a_week(site, empty, monkeypatch):
    # The guard would have caught so coarse a fault.
    site.env |= {"ARCHIVE": True, "GUARD_SHARE": 1}
    read_page = interpreter.read_page
    ids = ",".join(str(key.id) for key in site.sandbox.products if key.kind is Kind.APP)
    game = site.sandbox.products[site.sandbox.cases["ordinary"]]

    def misread(document, **context):
        """It misses sales, takes the footer for a genre, and drops a digit of the review count."""
        reading = read_page(document, **context)
        if product := reading.product:
            product.price_final = product.price_regular and product.price_regular // 10
            product.genres, product.title = [*product.genres, "Privacy Policy"], f"{product.title} on Steam"
            product.review_count = product.review_count and product.review_count // 10
            product.metacritic = product.metacritic or 40
        return reading

    for day, percent_off in enumerate((0, 0, 0, 50, 50, 0, 0, 25, 25)):
        monkeypatch.setattr(interpreter, "read_page", misread if 1 <= day <= 7 else read_page)
        game.fix_price(2000, percent_off=percent_off)
        site.crawl("apps", ids=ids)
        site.next_day()

    def finals():
        return rows(site.database, prices, "final", kind="app", product_id=game.key.id)

    for database in (site.database, empty):
        database.write(add_watch, game.key, "US", Rule(), datetime(2026, 1, 1))
    assert finals() == [2000, 200, 1500]
    assert replayed(site.database)["corrected"] > 100
    assert finals() == [2000, 1000, 2000, 1500]
    assert rows(site.database, current_prices, "lowest", kind="app", product_id=game.key.id) == [1000]
    replayed(empty)
    assert rows(site.database, notifications) == rows(empty, notifications) == []
    assert_same(contents(site.database), contents(empty))
    assert not replayed(site.database)["corrected"]


@sqlite_only
def test_an_outage_that_the_guard_held_back_stays_held_back(small, empty):
    small.next_day()
    small.sandbox.override("/app/", Reply(302, b"", {"Location": "/"}))
    small.crawl("apps", fails=True)
    for database in (small.database, empty):
        assert replayed(database)["held_back"] >= 10
        assert rows(database, apps, "is_active") == [True] * 20
        assert rows(database, events) == []
    replayed(empty, GUARD_SHARE=1)
    assert rows(empty, apps, "is_active").count(False) >= 10


@sqlite_only
def test_a_true_removal_and_return_are_replayed_in_order(small, empty):
    for is_removed in (True, False):
        small.next_day()
        next(iter(small.sandbox.products.values())).removed = is_removed
        small.crawl("apps")
    replayed(empty)
    assert rows(empty, events, "event") == ["removed", "returned"]
    assert_same(contents(empty), contents(small.database))


@sqlite_only
def test_since_leaves_out_earlier_pages(small, empty):
    small.next_day()
    small.crawl("apps", ids="10,20")
    assert replayed(empty, since=small.sandbox.today)["pages"] == 2
    assert rows(empty, apps, "id") == [10, 20]


@sqlite_only
def test_a_parser_that_raises_and_a_refused_result_spoil_only_their_pages(small, empty, monkeypatch):
    findings_in = reparse.findings_in

    def faulty(page, config):
        findings = findings_in(page, config)
        if page.asked[0].id == 10:
            raise KeyError("bug")
        if page.asked[0].id == 20:
            findings.scans[0].product.metacritic = 2**80
        return findings

    monkeypatch.setattr(reparse, "findings_in", faulty)
    faults = []
    replayed(empty, report=faults.append)
    assert sorted("/app/10/" in fault and "a parser failed" in fault for fault in faults) == [False, True]
    assert rows(empty, apps, "id", status="ok") == list(range(30, 201, 10))


@sqlite_only
def test_the_commands_report_a_corrupt_zip_and_prune(small, steamstore, empty, tmp_path):
    folder = Folders(tmp_path).zips
    (folder / "1700000000000.zip").write_bytes(b"PK, or so it says")
    done = steamstore("reparse", "--since", "2020", DATABASE_URL=empty.engine.url)
    assert done.returncode == 1
    assert done.stderr.startswith("1700000000000.zip: it is corrupt")
    assert "Pages reparsed: 20" in done.stdout
    assert len(rows(empty, prices)) == 20
    pruned = steamstore("archive", "prune", "--days", "1", TODAY=small.env["TODAY"], check=True)
    assert pruned.stdout.startswith("Zips removed: 1 ")
    assert len(zips_in(folder)) == 1


@sqlite_only
class TestList:
    @pytest.fixture
    def entries(self, small, tmp_path):
        with ZipFile(zips_in(Folders(tmp_path).zips)[0]) as archive:
            return [archive.read(name) for name in archive.namelist()]

    def test_our_pages_are_stored_and_the_rest_set_aside(self, small, entries, empty, steamstore, tmp_path):
        foreign = replace(archived(tmp_path)[0], purpose=Purpose.FOREIGN, asked=[])
        foreign.body = foreign.body.replace(b"Game", b"Fake")
        strays = [b"<order/>", b"", entries[0][:-50]]
        small.redis.rpush("pages", strays[0], *entries, *strays[1:], encode(foreign))
        done = steamstore("reparse", "--list", "pages", **small.env | {"DATABASE_URL": empty.engine.url})
        assert (done.returncode, done.stderr) == (0, "")
        assert "set aside on the list pages:aside: 3" in done.stdout
        assert_same(contents(empty), contents(small.database))
        assert small.redis.lrange("pages:aside", 0, -1) == strays
        assert small.redis.keys("steamstore:list:*") + small.redis.keys("pages") == []

    def test_the_entries_of_a_dead_consumer_are_recovered(self, small, entries, empty):
        small.redis.rpush("pages", *entries)
        dead = Consumer(small.redis, "pages", 0.5)
        assert dead.begin()
        assert len(dead.take(8)) == 8
        dead.settle({1: True, 3: True})
        assert consumed(empty, small.redis)["pages"] == 18
        with pytest.raises(SteamstoreError, match="lease"):
            dead.settle({0: True})

    def test_an_outage_is_set_aside(self, small, empty, tmp_path):
        small.next_day()
        small.sandbox.override("/app/", Reply(302, b"", {"Location": "/"}))
        small.crawl("apps", fails=True)
        small.redis.rpush("pages", *map(encode, archived(tmp_path)))
        tally = consumed(empty, small.redis)
        assert small.redis.llen("pages:aside") == tally["pages"] - 20 >= 10
        assert rows(empty, apps, "is_active") == [True] * 20

    def test_a_reply_that_was_lost_settles_nothing(self, server, database_url):
        server.rpush("pages", "first", "second")
        consumer = Consumer(server, "pages", 30)
        assert consumer.begin()
        copy(consumer).take(1)
        with pytest.raises(SteamstoreError, match="run again"):
            consumer.take(1)
        consumer.leave()
        assert server.lrange("pages", 0, -1) == [b"first", b"second"]

    def test_entries_outlast_a_database_that_goes_away(self, small, entries, empty, tmp_path):
        small.redis.rpush("pages", *entries)
        with pytest.raises(SteamstoreError, match="cannot use the database"):
            consumed(Database(f"sqlite:///{tmp_path}"), small.redis)
        assert small.redis.lrange("pages", 0, -1) == entries
        assert consumed(empty, small.redis)["new"] == 20


@sqlite_only
@pytest.mark.parametrize("mended_by", ["the next read", "reparse"])
def test_an_english_headline_stored_as_the_total_is_put_right(open_site, monkeypatch, mended_by):
    site = open_site(apps=1, plain=True)
    site.env["ARCHIVE"] = True
    (game,) = site.sandbox.products.values()
    game.review_count, game.review_percent, game.rhythm.reviews_per_day = 10_000, 78, 0
    read_page = interpreter.read_page

    def misread(document, **context):
        reading = read_page(document, **context)
        english = {"review_count": 3500, "review_percent": 81, "review_summary": "Very Positive"}
        return replace(reading, product=replace(reading.product, **english, review_languages={}))

    with monkeypatch.context() as patched:
        patched.setattr(interpreter, "read_page", misread)
        site.crawl("apps", ids="10")
    with site.database.transaction() as connection:
        # As an older page gave it. Today's pages do not, which is no reason to lose it.
        connection.execute(apps.update().values(achievement_count=30))
    if mended_by == "reparse":
        replayed(site.database)
        assert rows(site.database, reviews, "review_count") == [10_000]
    else:
        site.next_day()
        site.crawl("apps", ids="10")
    names = ("review_count", "review_percent", "review_summary", "achievement_count")
    assert rows(site.database, apps, *names) == [(10_000, 78, "Mostly Positive", 30)]
    assert rows(site.database, app_details, "review_languages") == [
        '{"schinese":4000,"english":3500,"german":1000}'
    ]
