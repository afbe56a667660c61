import time

import pytest
from scrapy.exceptions import DropItem

from steamstore import settings as project
from steamstore.guard.guard import GuardError
from steamstore.guard.state import failing_fields
from steamstore.items import Findings
from steamstore.pipelines import sql
from steamstore.sandbox import faults
from steamstore.sandbox.messages import Reply
from steamstore.spiders.apps import AppsSpider
from steamstore.steam import interpreter
from steamstore.storage.schema.history import prices
from steamstore.storage.schema.products import apps
from tests.support.crawl_fixtures import sqlite_only
from tests.support.findings import rows, store

pytestmark = sqlite_only


@pytest.fixture
def site(open_site):
    """A catalogue that was read yesterday."""
    site = open_site(apps=200, plain=True)
    store(site.database, Findings(discovered=list(site.sandbox.products)))
    site.crawl("apps")
    site.next_day()
    return site


def remove(site, keys):
    for key in keys:
        site.sandbox.products[key].removed = True


def without_purchase_area(request):
    page = request.usual_reply().content.decode()
    for name in ("game_area_purchase", "game_purchase", "discount_", 'itemprop="price', "data-price"):
        page = page.replace(name, "renamed" + name[-6:].strip("_"))
    return Reply(200, page)


@pytest.mark.parametrize(
    "answer",
    [
        Reply.redirect("/"),
        Reply.redirect("/maintenance/"),
        faults.site_error(),
        Reply(200, "<html>New look</html>"),
    ],
    ids=["removed", "redirected", "error page", "redesign"],
)
def test_an_outage_or_redesign_stops_the_worker_and_changes_nothing(site, tmp_path, answer, monkeypatch):
    before = rows(site.database, apps), rows(site.database, prices)
    # The store stalls after 60 pages, so they must be enough, however slowly they are committed.
    site.sandbox.override("/app/", faults.Held())
    site.sandbox.override("/app/", answer, times=60)
    monkeypatch.setattr(sql, "LINGER_SECONDS", 600)
    error = site.crawl("apps", fails=True).error
    assert isinstance(error, GuardError)
    assert (rows(site.database, apps), rows(site.database, prices)) == before
    assert len(site.page_hits()) < 100
    folder = tmp_path / "samples" / site.env["TODAY"]
    assert str(folder) in str(error)
    assert len(list(folder.glob("app-*.html"))) == 5


def test_pages_that_lose_their_prices_are_stored_without_them(site):
    before = rows(site.database, prices)
    site.sandbox.override("/app/", without_purchase_area)
    site.crawl("apps")
    assert rows(site.database, prices) == before
    assert set(rows(site.database, apps, "last_scanned_on")) == {site.sandbox.today}
    assert [(each["source"], each["field"]) for each in site.database.read(failing_fields)] == [
        ("page", "price")
    ]


def test_a_parser_that_raises_on_every_page_stops_the_worker(site, monkeypatch):
    monkeypatch.setattr(interpreter, "read_page", lambda *_, **__: {}["a bug"])
    assert isinstance(site.crawl("apps", fails=True).error, GuardError)


class DropAll:
    def process_item(self, item):
        raise DropItem("unwanted")


def test_products_that_a_pipeline_drops_still_count_as_pages_that_read_well(site):
    remove(site, list(site.sandbox.products)[::10])
    site.crawl("apps", settings={"ITEM_PIPELINES": {**project.ITEM_PIPELINES, DropAll: 50}})
    assert len(rows(site.database, apps, is_active=False)) == 20


def test_an_outage_in_mid_scan_lets_not_even_its_first_pages_through(site):
    remove(site, list(site.sandbox.products)[120:])
    site.crawl("store", due="true", fails=True)
    assert set(rows(site.database, apps, "is_active")) == {True}


def test_bad_news_is_not_let_through_while_the_database_is_behind(site, monkeypatch):
    class Lagging(AppsSpider):
        most_held = 30

    def commit_late(*arguments, commit=sql.commit):
        time.sleep(0.2)
        return commit(*arguments)

    monkeypatch.setattr(sql, "commit", commit_late)
    # The worker is full, of results that wait for the database, when the first removals are in.
    remove(site, list(site.sandbox.products)[25:])
    site.crawl(Lagging, fails=True)
    assert set(rows(site.database, apps, "is_active")) == {True}


def test_ordinary_removals_go_through(site):
    remove(site, list(site.sandbox.products)[::10])
    site.crawl("apps")
    assert len(rows(site.database, apps, is_active=False)) == 20


def test_a_real_run_of_removals_stops_only_the_first_worker(site):
    remove(site, list(site.sandbox.products)[:14])
    site.crawl("apps", fails=True, settings={"CONCURRENT_REQUESTS": 2})
    site.crawl("apps")
    assert len(rows(site.database, apps, is_active=False)) == 14


def test_the_operator_can_let_a_real_change_through(site):
    remove(site, site.sandbox.products)
    site.crawl("apps", GUARD_SHARE=1)
    assert set(rows(site.database, apps, "is_active")) == {False}


@pytest.mark.slow
def test_removals_that_the_batch_endpoints_confirm_raise_no_alarm(site):
    site.crawl("catalog")
    site.next_day()
    remove(site, list(site.sandbox.products)[:120])
    for name in ("catalog", "prices", "apps"):
        site.crawl(name)
    assert len(rows(site.database, apps, is_active=False)) == 120
