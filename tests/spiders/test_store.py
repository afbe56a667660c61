import json
from contextlib import closing

import pytest
from scrapy import Request
from scrapy_redis import dupefilter, queue, scheduler

from steamstore.errors import InputError
from steamstore.items import NEVER, Findings, Kind, ProductKey, Status
from steamstore.sandbox import faults
from steamstore.sandbox.messages import Reply
from steamstore.spiders.store import StoreSpider
from steamstore.storage.database import Database
from steamstore.storage.schema.products import PRODUCTS, apps
from steamstore.watching.rules import Rule
from steamstore.watching.watches import add_watch
from tests.support.crawl_fixtures import DAY, sqlite_only
from tests.support.findings import at, rows, store


def page(*paths):
    return Reply(
        200, "<html><body>{}</body></html>".format("".join(f'<a href="{path}">x</a>' for path in paths))
    )


def search_reply(*ids):
    found = "".join(
        f'<a class="search_result_row" data-ds-itemkey="App_{each}" href="/app/{each}/"></a>' for each in ids
    )
    return Reply(200, json.dumps({"success": 1, "results_html": found, "total_count": 9999}))


def test_exploring_registers_unknown_rows_once_a_day(site):
    spider = site.crawl("store")
    for kind, table in PRODUCTS.items():
        assert set(rows(site.database, table, "title", "last_scanned_on")) == {("Unknown", NEVER)}, kind
    linked = {
        key.id for key in site.sandbox.readable(Kind.APP, "US") if not site.sandbox.products[key].unlinked
    }
    assert linked <= set(rows(site.database, apps, "id"))
    assert set(site.page_hits().values()) == {1}
    assert not any(path.startswith("/legal") for path in site.sandbox.hits)
    assert spider.crawler.stats.get_value("links/ignored/legal") > 0

    first_day = site.sandbox.hits.copy()
    site.crawl("store")
    assert site.sandbox.hits == first_day
    site.next_day()
    site.crawl("store")
    assert site.sandbox.hits["/"] == 1


def test_scanning_while_exploring_leaves_the_scanners_nothing(site):
    done = site.sandbox.cases["ordinary"]
    site.crawl("apps", ids=done.id)
    site.crawl("bundles")
    site.crawl("subs")
    site.crawl("store", scan="true")
    for name in ("apps", "bundles", "subs"):
        assert site.crawl(name).worker.quota.taken == 0
    assert set(site.page_hits().values()) == {1}
    for kind, table in PRODUCTS.items():
        for product_id, status in rows(site.database, table, "id", "status"):
            assert status == site.sandbox.status((kind, product_id), "US") != Status.NEW


@sqlite_only
class TestOnSqlite:
    def test_it_subclasses_scrapy_redis_and_resumes(self, site):
        spider = site.crawl("store", limit=7)
        assert isinstance(spider.scheduler, scheduler.Scheduler)
        assert isinstance(spider.scheduler.queue, queue.Base)
        assert isinstance(spider.scheduler.df, dupefilter.RFPDupeFilter)
        assert spider.scheduler.df.request_seen(Request(site.sandbox.url + "/"))
        assert not spider.scheduler.df.request_seen(Request(site.sandbox.url + "/legal/"))
        assert site.sandbox.hits.total() - site.sandbox.hits["/robots.txt"] == 7
        site.crawl("store")
        assert site.sandbox.hits["/"] == 1
        assert set(site.page_hits().values()) == {1}

    def test_every_request_is_polite(self, site):
        site.sandbox.override("/robots.txt", Reply(200, "User-agent: steamstore\nDisallow: /bundle/\n"))
        site.crawl("store", COUNTRIES="de,US")
        assert site.sandbox.requests[0].path == "/robots.txt"
        assert not any(
            path.startswith(("/bundle/", "/agecheck/app/" + str(site.sandbox.cases["mature"].id)))
            for path in site.sandbox.hits
        )
        for request in site.sandbox.requests[1:]:
            assert request.headers["User-Agent"].startswith("steamstore/")
            assert (request.query["cc"].upper(), request.query["l"]) == ("DE", "english")
            assert {"birthtime", "wants_mature_content"} <= request.cookies.keys()

    def test_listings_and_new_products_go_before_scanned_ones(self, open_site):
        site = open_site(apps=3, plain=True)
        site.crawl("apps", ids=10)
        site.next_day()
        site.sandbox.override("/sale/a/", page("/app/10/", "/app/20/", "/sale/b/"))
        site.crawl("store", start="/sale/a/", limit=3)
        assert site.sandbox.hits.keys() == {"/robots.txt", "/sale/a/", "/sale/b/", "/app/20/"}

    @pytest.mark.parametrize("last", [(), (10, 20)], ids=["empty", "repeated"])
    def test_search_is_paged_until_it_gives_nothing_new(self, site, last):
        pages = {"0": (10, 20), "2": (30,)}
        site.sandbox.override("/search/", page())
        site.sandbox.override(
            "/search/results/", lambda request: search_reply(*pages.get(request.query["start"], last))
        )
        site.crawl("store", start=f"{site.sandbox.url}/search/?tags=1,2", ALLOWLIST="search")
        asked = [request.query for request in site.sandbox.requests if request.path == "/search/results/"]
        assert [(query["start"], query["tags"]) for query in asked] == [
            ("0", "1,2"),
            ("2", "1,2"),
            ("3", "1,2"),
        ]
        assert (rows(site.database, apps, "id"), site.page_hits()) == ([10, 20, 30], {})

    def test_several_starts_redirects_and_failing_listings(self, site):
        site.sandbox.override("/sale/", page())
        site.sandbox.override("/sale/moved/", Reply.redirect("/sale/here/?snr=1"))
        site.sandbox.override("/sale/flaky/", Reply(503), times=1)
        site.sandbox.override("/sale/broken/", faults.dropped())
        spider = site.crawl(
            "store", start="/sale/moved/,/sale/flaky/, https://store.steampowered.com/sale/broken/"
        )
        assert (site.sandbox.hits["/sale/here/"], site.sandbox.hits["/sale/flaky/"]) == (1, 2)
        assert [task.url for task, _ in spider.task_queue.dead_letters()] == ["/sale/broken/"]

    def test_a_redis_that_lost_the_queue_between_runs_loses_no_row(self, site):
        site.crawl("store", scan="true", limit=40)
        site.redis.flushall()
        site.crawl("store", scan="true")
        assert NEVER not in rows(site.database, apps, "last_scanned_on")
        assert set(site.page_hits().values()) == {1}

    def test_a_new_database_is_not_taken_for_done(self, site, tmp_path):
        site.crawl("store", scan="true")
        site.crawl("store", scan="true", DATABASE_URL=f"sqlite:///{tmp_path}/new.db", TODAY=f"{DAY}T23:00")
        with closing(Database.open(f"sqlite:///{tmp_path}/new.db")) as new:
            assert rows(new, apps, "id", "status") == rows(site.database, apps, "id", "status")

    def test_a_start_that_cannot_be_read_is_an_error_and_is_tried_again(self, site):
        site.sandbox.override("/genre/Indie/", Reply(503), times=3)
        assert "/genre/Indie/: HTTP 503" in str(site.crawl("store", start="/genre/Indie/", fails=True).error)
        site.crawl("store", start="/genre/Indie/", limit=1)
        assert rows(site.database, apps)

    def test_rows_that_failed_are_due_on_later_days(self, open_site):
        site = open_site(apps=40, plain=True)
        site.database.write(add_watch, ProductKey(Kind.APP, 20), "US", Rule(), at())
        site.sandbox.override("/app/", Reply(500))
        site.crawl("apps", ids="10,20")
        site.sandbox.clear_overrides()
        store(site.database, Findings(discovered=list(site.sandbox.products)))
        site.next_day()
        site.sandbox.override("/sale/", page())
        site.crawl("store", due="true", start="/sale/", limit=2)
        assert site.page_hits().keys() == {"/app/20/"}
        site.crawl("store", due="true", start="/sale/", limit=4)
        assert "/app/10/" in site.page_hits()

    @pytest.mark.parametrize(("arguments", "cap"), [({"limit": 100}, 25), ({"browse": 7}, 7)])
    def test_endless_links_get_only_their_share_of_the_day(self, open_site, arguments, cap):
        site = open_site(apps=20, plain=True)
        store(site.database, Findings(discovered=list(site.sandbox.products)))
        site.sandbox.override(
            "/tags/", lambda request: page(*(f"{request.path[:-1]}{digit}/" for digit in range(10)))
        )
        for start in ("/tags/a/", "/tags/b/"):
            spider = site.crawl("store", due="true", start=start, ALLOWLIST="app,tags", **arguments)
        assert (
            sum(count for path, count in site.sandbox.hits.items() if path[:5] in ("/tags", "/")) == cap + 2
        )
        assert len(site.page_hits()) == 20
        assert spider.task_queue.counts().seen <= 20 + 2 + 2 * cap

    def test_a_subclass_can_queue_ordinary_requests(self, site):
        class Curious(StoreSpider):
            def parse(self, response):
                return [*super().parse(response), Request(f"{self.origin}/sale/extra/")]

        site.sandbox.override("/sale/", page())
        site.crawl(Curious, start="/sale/first/")
        assert site.sandbox.hits["/sale/extra/"] == 1

    @pytest.mark.parametrize(
        ("arguments", "message"),
        [
            ({"start": "https://elsewhere.invalid/app/1"}, "start must be a path or an address on"),
            ({"start": " "}, "at least one address"),
            ({"scan": "maybe"}, "scan must be true or false"),
            ({"limit": "-1"}, "limit must be a whole number"),
            ({"share": "2"}, "share must be above 0"),
            ({"sacn": "true"}, "has no argument 'sacn'"),
        ],
    )
    def test_bad_arguments_are_named(self, site, arguments, message):
        with pytest.raises(InputError, match=message):
            site.crawl("store", **arguments)
