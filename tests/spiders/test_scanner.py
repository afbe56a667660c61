import gzip

import pytest

from steamstore.errors import InputError
from steamstore.items import NEVER, Findings
from steamstore.sandbox import faults
from steamstore.sandbox.messages import Reply
from steamstore.spiders.apps import AppsSpider
from steamstore.steam.document import MAX_PAGE_BYTES
from steamstore.storage.schema.crawling import failures
from steamstore.storage.schema.history import current_prices, prices
from steamstore.storage.schema.products import PRODUCTS, app_tags, apps
from tests.support.crawl_fixtures import DAY, sqlite_only
from tests.support.findings import app, at, product, rows, scanned, store


def register(site, keys=None):
    store(site.database, Findings(discovered=list(keys or site.sandbox.products)))


def test_the_three_scanners_find_what_the_store_holds_once_a_day(site):
    register(site)
    for _ in range(2):
        for name in ("apps", "bundles", "subs"):
            site.crawl(name)
    assert set(site.page_hits().values()) == {1}
    assert site.sandbox.hits["/"] == 0
    for key, ware in site.sandbox.products.items():
        [row] = rows(site.database, PRODUCTS[key.kind], id=key.id)
        status = site.sandbox.status(key, "US")
        assert (row["status"], row["is_active"], row["last_scanned_on"]) == (
            status,
            status != "removed",
            DAY,
        ), key
        if status == "ok":
            price = site.sandbox.price(key, "US")
            stored = rows(site.database, current_prices, "final", kind=key.kind.value, product_id=key.id)
            assert (row["title"], stored) == (ware.title, [price and price.final]), key
    assert set(rows(site.database, apps, "status")) == {
        "ok",
        "removed",
        "region_locked",
        "login_required",
        "redirected",
    }
    assert not list(site.redis.scan_iter("steamstore:reserved:*"))


def test_a_removed_product_is_tried_again_and_returns(open_site):
    site = open_site(apps=2, plain=True)
    site.crawl("apps", ids="10,20")
    for is_removed in (True, False):
        site.next_day()
        site.sandbox.products[app(10)].removed = is_removed
        site.crawl("apps")
        assert rows(site.database, apps, "title", "is_active") == [
            ("Game 10", not is_removed),
            ("Game 20", True),
        ]
    assert len(rows(site.database, prices)) == 2


def test_one_result_that_the_database_refuses_does_not_sink_its_batch(open_site):
    class Spoiling(AppsSpider):
        def read(self, work, response):
            result = super().read(work, response)
            if work.row.id == 30:
                result.scans[0].product.price_final = 10**30
            return result

    site = open_site(apps=6, plain=True)
    register(site)
    site.crawl(Spoiling)
    assert (
        rows(site.database, apps, "id", status="new") == rows(site.database, failures, "product_id") == [30]
    )
    assert "cannot be stored" in rows(site.database, failures, "reason")[0]


@sqlite_only
class TestOnSqlite:
    def test_ids_scans_just_those_and_force_scans_them_again(self, open_site):
        site = open_site(apps=5, plain=True)
        register(site, [app(50)])
        site.sandbox.products[app(20)].redirects_to = app(30)
        for force in ("false", "false", "true"):
            site.crawl("apps", ids="10; https://store.steampowered.com/app/20/Name/", force=force)
        assert site.page_hits() == {"/app/10/": 2, "/app/20/": 2, "/app/30/": 1}
        assert rows(site.database, apps, "status", "redirects_to")[1:] == [
            ("redirected", "app/30"),
            ("ok", None),
            ("new", None),
        ]

    @pytest.mark.parametrize(
        ("ids", "message"), [("ten", "ids: "), ("", "at least one"), ("sub/4", "subs spider")]
    )
    def test_bad_ids_are_named(self, site, ids, message):
        with pytest.raises(InputError, match=message):
            site.crawl("apps", ids=ids)

    def test_what_teaches_nothing_leaves_the_data_untouched(self, open_site):
        oversized = b"<html>" + b" " * MAX_PAGE_BYTES
        answers = [
            faults.truncated(0.9),
            faults.truncated(matching_length=False),
            Reply(200, ""),
            faults.redirect_loop(),
            Reply(200, oversized),
            Reply(200, gzip.compress(oversized), {"Content-Encoding": "gzip"}),
            faults.site_error(),
            Reply(404),
            Reply(500),
            faults.dropped(),
            Reply.redirect("http://portal.invalid/"),
            faults.slow(1.5),
        ]
        site = open_site(apps=len(answers), plain=True)
        register(site)
        site.crawl("apps")
        tables = (apps, prices, current_prices, app_tags)
        before = [rows(site.database, table) for table in tables]
        site.next_day()
        for key, answer in zip(site.sandbox.products, answers, strict=True):
            site.sandbox.override(f"/{key}/", answer)
        site.crawl("apps", MAX_ATTEMPTS=2, settings={"DOWNLOAD_TIMEOUT": 1})
        assert [rows(site.database, table) for table in tables] == before
        assert rows(site.database, failures, "attempts", "retry_at") == [(2, None)] * len(answers)
        assert site.crawl("apps").worker.quota.taken == 0

    def test_a_redirect_to_itself_keeps_the_country_and_gains_its_cookie(self, open_site):
        site = open_site(apps=1, plain=True)
        site.sandbox.override(
            "/app/10/", Reply(302, "", {"Location": "/app/10/Name/", "Set-Cookie": "seen=1; Path=/"}), times=1
        )
        site.crawl("apps", ids=10, COUNTRIES="JP")
        assert site.sandbox.requests[-1].cookies["seen"] == "1"
        assert rows(site.database, prices, "country", "currency") == [("JP", "JPY")]

    def test_failing_rows_and_healthy_rows_both_get_their_turn(self, open_site):
        site = open_site(apps=60, plain=True)
        keys = list(site.sandbox.products)
        register(site, keys[:30])
        site.sandbox.override("/app/", Reply(500))
        site.crawl("apps", MAX_ATTEMPTS=1)
        site.sandbox.clear_overrides()
        register(site, keys[30:])
        site.next_day()
        site.crawl("apps", limit=20)
        done = rows(site.database, apps, "id", status="ok")
        assert (len(done), sum(each <= 300 for each in done)) == (20, 5)

    def test_a_row_finished_between_the_query_and_the_reservation_is_not_fetched(self, open_site):
        site = open_site(apps=2, plain=True)

        class Overtaken(AppsSpider):
            def prepare(self):
                super().prepare()
                self.work_source.candidates.peek(9)
                store(site.database, scanned(product(10), at(1)))

        register(site)
        site.crawl(Overtaken)
        assert site.page_hits() == {"/app/20/": 1}

    def test_it_reserves_only_what_it_can_soon_download(self, open_site):
        site = open_site(apps=100, plain=True)
        register(site)
        reserved = []

        def count_and_refuse(_):
            reserved.extend(site.redis.scan_iter("steamstore:reserved:*"))
            return faults.dropped()

        site.sandbox.override("/robots.txt", count_and_refuse)
        site.crawl("apps", RATE=0.6, fails=True)
        assert len(set(reserved)) == 6
        assert not list(site.redis.scan_iter("steamstore:reserved:*"))

    def test_a_share_of_the_day_is_counted_over_all_runs(self, open_site):
        site = open_site(apps=30, plain=True)
        register(site)
        for limit in (4, 100, 100):
            site.crawl("apps", RATE=1000, share=10 / 86_400_000, limit=limit)
        assert len(site.page_hits()) == 10
        assert NEVER in rows(site.database, apps, "last_scanned_on")
