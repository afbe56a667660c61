"""Leases, reports and dates, when a part of the worker is slow or fails."""

from datetime import timedelta

import pytest
from scrapy import signals

from steamstore.clock import Clock
from steamstore.frontier.fleet import Fleet
from steamstore.frontier.reservations import Reservations
from steamstore.sandbox import faults
from steamstore.sandbox.messages import Reply
from steamstore.spiders.apps import AppsSpider
from steamstore.storage.schema.products import apps
from tests.archive.keeping import archived
from tests.support.crawl_fixtures import sqlite_only
from tests.support.findings import rows
from tests.support.waiting import wait_until

pytestmark = sqlite_only


@pytest.fixture
def site(open_site):
    return open_site(apps=3, plain=True)


def fail(*_):
    raise ValueError("a bug")


def test_a_worker_that_cannot_renew_stops_and_returns_its_work(site, monkeypatch):
    monkeypatch.setattr(Reservations, "renew", fail)
    site.sandbox.override("/app/", held := faults.Held())
    assert "a bug" in str(site.crawl("apps", ids=10, LEASE_SECONDS=0.5, fails=True).error)
    held.release()
    assert not list(site.redis.scan_iter("steamstore:reserved:*"))


def test_the_heartbeat_outlives_an_error(site, monkeypatch, caplog):
    report, reports = Fleet.report, []

    def fail_once(fleet, worker, fields, seconds):
        reports.append(fields)
        (report if len(reports) > 1 else fail)(fleet, worker, fields, seconds)

    def answer_once_reported(_):
        wait_until(lambda: any(each["state"] == "working" for each in reports[1:]))

    monkeypatch.setattr(Fleet, "report", fail_once)
    site.sandbox.override("/app/", answer_once_reported)
    site.crawl("apps", ids=10, LEASE_SECONDS=0.5, RATE=50)
    assert ("working", 50) in {(each["state"], each["configured_rate"]) for each in reports[1:]}
    assert caplog.text.count("missing from the status: a bug") == 1


@pytest.mark.parametrize("archive", [False, True])
def test_an_answer_is_dated_when_it_was_asked_for(site, monkeypatch, tmp_path, archive):
    now, asked = Clock.now, []

    def sleep_for_a_minute(_):
        asked.append(now(spiders[0].config.clock))
        monkeypatch.setattr(Clock, "now", lambda clock: now(clock) + timedelta(minutes=1))

    class Sleeper(AppsSpider):
        def prepare(self):
            spiders.append(self)
            super().prepare()

    spiders = []
    site.sandbox.override("/app/", sleep_for_a_minute)
    site.crawl(Sleeper, ids=10, ARCHIVE=archive)
    [scanned_at] = rows(site.database, apps, "scanned_at")
    assert scanned_at <= asked[0]
    assert [page.fetched_at for page in archived(tmp_path)] == [scanned_at] * archive


def test_a_start_page_that_is_only_a_notice_is_tried_again_by_the_next_run(site):
    site.sandbox.override("/genre/Indie/", Reply(200, "<html><body>Back soon</body></html>"))
    assert "has no links" in str(site.crawl("store", start="/genre/Indie/", fails=True).error)
    site.sandbox.clear_overrides()
    site.crawl("store", start="/genre/Indie/", limit=1)
    assert rows(site.database, apps)


@pytest.mark.parametrize("moment", ["spider_opened", "engine_started", "spider_closed"])
@pytest.mark.timeout(60)
def test_a_stop_that_comes_as_the_crawl_opens_or_closes_ends_it(site, moment):
    class Interrupted(AppsSpider):
        def configure(self):
            super().configure()
            self.crawler.signals.connect(self.interrupt, getattr(signals, moment))

        def interrupt(self):
            self.crawler.crawling = False

    assert not site.crawl(Interrupted).crawler.engine.running
