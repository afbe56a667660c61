import pytest

from steamstore.items import Findings
from steamstore.sandbox import faults
from steamstore.sandbox.messages import Reply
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
    site.sandbox.override("/app/", faults.too_many_requests(2), times=1)
    site.crawl("apps", RATE=1, limit=2)
    refused, following, *_ = times(site, "/app/")
    assert following - refused >= 2


@pytest.mark.parametrize(("answer", "pauses"), [(Reply(403), 2), (faults.access_denied(), 4)])
def test_one_page_that_is_always_forbidden_does_not_hold_up_the_rest(site, answer, pauses):
    site.sandbox.override("/app/10/", answer)
    spider = site.crawl("apps", MAX_ATTEMPTS=3)
    assert rows(site.database, failures, "product_id", "reason") == [(10, "HTTP 403")]
    assert spider.crawler.stats.get_value("budget/refused/403") == pauses


def test_a_long_block_is_never_taken_for_a_pages_own(site):
    site.crawl("apps", ids="20,30,40,50")
    site.sandbox.override("/", faults.access_denied(), times=7)
    site.sandbox.override("/robots.txt", Reply(404))
    spider = site.crawl("apps", PAUSE_SECONDS=0.01)
    assert spider.crawler.stats.get_value("budget/refused/403") == 6
    assert (rows(site.database, failures), site.sandbox.hits["/"]) == ([], 3)


def test_a_dropped_request_is_sent_again_within_the_budget(site):
    site.sandbox.override("/app/10/", faults.dropped(), times=1)
    site.crawl("apps", ids=10, RATE=3)
    dropped, served = times(site, "/app/10/")
    assert (served - dropped > 0.15, rows(site.database, failures)) == (True, [])


def test_search_has_a_slower_lane(site):
    site.sandbox.override("/search/", Reply(404))
    site.crawl("store", RATE=20, start=" ".join(f"/search/?term={number}" for number in range(7)))
    # Six gaps of a tenth of a second; the host's own lane would allow twice the pace.
    assert times(site, "/search/")[-1] - times(site, "/robots.txt")[0] > 0.5


@pytest.mark.parametrize(
    ("answer", "reason"),
    [
        (Reply(503), "HTTP 503"),
        (faults.redirect_loop(), "redirect loop"),
        (Reply.redirect("http://elsewhere.invalid/robots.txt"), "it redirects to another host"),
    ],
)
def test_a_robots_txt_that_cannot_be_read_is_no_permission(site, answer, reason):
    site.sandbox.override("/robots.txt", answer)
    assert f"robots.txt: {reason}" in str(site.crawl("apps", fails=True).error)
    assert site.page_hits() == {}


def test_a_robots_txt_that_has_moved_is_obeyed(site):
    site.sandbox.override("/robots.txt", Reply.redirect("/rules.txt"))
    site.sandbox.override("/rules.txt", Reply(200, "User-agent: *\nDisallow: /\n"))
    site.crawl("apps")
    assert site.page_hits() == {}
