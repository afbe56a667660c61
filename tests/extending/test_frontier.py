"""The dupefilter and the queue that the settings name decide what is crawled."""

import pytest

from steamstore.errors import InputError
from steamstore.frontier.dupefilter import DailyDupeFilter
from steamstore.frontier.queue import LeasedQueue
from tests.support.crawl_fixtures import sqlite_only

pytestmark = sqlite_only


def kinds(site):
    return {path.split("/")[1] for path in site.page_hits()}


@pytest.mark.parametrize("site", [{"apps": 12}], indirect=True)
def test_the_documented_subclasses(scrapy, site):
    named = ("-s", "DUPEFILTER_CLASS=my_frontier.NoBundles", "-s", "SCHEDULER_QUEUE_CLASS=my_frontier.NoSubs")
    scrapy("crawl", "store", *named)
    assert kinds(site) == {"app"}
    site.next_day()
    site.crawl("store")
    assert kinds(site) == {"app", "bundle", "sub"}


def test_a_queue_can_reorder_and_drop(site):
    class Picky(LeasedQueue):
        def push(self, request):
            super().push(request.replace(priority=1000) if "/app/30/" in request.url else request)

        def pop(self, timeout=0):
            request = super().pop()
            return None if "/app/20/" in request.url else request

    settings = {"SCHEDULER_QUEUE_CLASS": Picky, "CONCURRENT_REQUESTS": 1}
    spider = site.crawl("store", start="/app/10/ /app/20/ /app/30/", ALLOWLIST="app", settings=settings)
    assert (site.sandbox.requests[1].path, site.sandbox.hits["/app/20/"]) == ("/app/30/", 0)
    assert spider.work_left() == 0


def test_a_dupefilter_can_merge_requests_and_let_a_seen_one_pass(site):
    class OneApp(DailyDupeFilter):
        def request_fingerprint(self, request):
            return "app" if "/app/" in request.url else request.url

        def request_seen(self, request):
            return "/genre/" not in request.url and super().request_seen(request)

    for _ in range(2):
        site.crawl("store", start="/genre/Indie/", ALLOWLIST="app", settings={"DUPEFILTER_CLASS": OneApp})
    assert (site.sandbox.hits["/genre/Indie/"], sum(site.page_hits().values())) == (2, 1)


@pytest.mark.parametrize(
    ("path", "message"),
    [("scrapy.dupefilters.RFPDupeFilter", "must name a subclass"), ("no.Such", "cannot load")],
)
def test_a_class_that_cannot_work_is_named(site, path, message):
    with pytest.raises(InputError, match=f"DUPEFILTER_CLASS.*{message}"):
        site.crawl("store", settings={"DUPEFILTER_CLASS": path})
