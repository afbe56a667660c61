import threading

import pytest

from steamstore.items import Findings
from steamstore.sandbox import faults
from steamstore.sandbox.messages import Reply
from steamstore.spiders.apps import AppsSpider
from steamstore.storage.schema.crawling import failures
from steamstore.storage.schema.products import apps
from tests.support.crawl_fixtures import sqlite_only
from tests.support.findings import rows, store

pytestmark = sqlite_only


@pytest.fixture
def site(open_site):
    site = open_site(apps=5, plain=True)
    store(site.database, Findings(discovered=list(site.sandbox.products)))
    site.env |= {"PAUSE_SECONDS": 0.05, "MAX_ATTEMPTS": 1}
    return site


def times(site, prefix):
    return [request.time for request in site.sandbox.requests if request.path.startswith(prefix)]


@pytest.mark.parametrize("rate", [0, 200])
@pytest.mark.parametrize("refusal", [faults.too_many_requests(), faults.access_denied()], ids=["429", "403"])
def test_a_refusal_uses_no_attempt_and_marks_nothing(site, refusal, rate):
    site.sandbox.override("/app/10/", refusal, times=4)
    site.crawl("apps", RATE=rate)
    assert set(rows(site.database, apps, "status")) == {"ok"}
    assert times(site, "/app/10/")[-1] - times(site, "/app/10/")[0] >= 4 * 0.05


def test_retry_after_holds_back_every_request(site):
    site.sandbox.override("/app/", faults.too_many_requests(1), times=1)
    site.crawl("apps", RATE=2, limit=2)
    refused, following, *_ = times(site, "/app/")
    assert following - refused >= 1


def test_one_page_that_is_always_forbidden_does_not_hold_up_the_rest(site):
    site.sandbox.override("/app/10/", Reply(403))
    site.crawl("apps")
    assert rows(site.database, failures, "product_id", "reason") == [(10, "HTTP 403")]


def test_search_has_a_slower_lane(site):
    site.sandbox.override("/search/", Reply(404))
    site.crawl("store", RATE=20, start=" ".join(f"/search/?term={number}" for number in range(7)))
    # Six gaps of a tenth of a second; the host's own lane would allow twice the pace.
    assert times(site, "/search/")[-1] - times(site, "/robots.txt")[0] > 0.5


def test_a_robots_txt_that_cannot_be_read_is_no_permission(site):
    site.sandbox.override("/robots.txt", Reply(503))
    assert "robots.txt: HTTP 503" in str(site.crawl("apps", fails=True).error)
    assert site.page_hits() == {}


@pytest.mark.parametrize("comes_back", [True, False])
def test_a_store_that_goes_away_costs_no_attempts(site, comes_back):
    class Vanishing(AppsSpider):
        def read(self, work, response):
            if work.row.id == 10:
                site.sandbox.stop()
                threading.Timer(0.7, site.sandbox.start if comes_back else int).start()
            return super().read(work, response)

    error = site.crawl(
        Vanishing, RATE=4, OUTAGE_SECONDS=60 if comes_back else 0.5, fails=not comes_back
    ).error
    assert rows(site.database, failures) == []
    assert (
        len(rows(site.database, apps, status="ok")) == 5
        if comes_back
        else "gave up after 0.5 s" in str(error)
    )
