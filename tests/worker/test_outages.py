import threading

import pytest

from steamstore.items import Findings
from steamstore.middlewares.outage import FAULTS_TO_PROBE
from steamstore.sandbox import faults
from steamstore.sandbox.messages import Reply
from steamstore.spiders.apps import AppsSpider
from steamstore.storage.schema.crawling import failures
from steamstore.storage.schema.products import apps
from tests.support.crawl_fixtures import sqlite_only
from tests.support.findings import rows, store
from tests.support.network import reserve_port

pytestmark = sqlite_only
APPS = 30
ONE_AT_A_TIME = {"CONCURRENT_REQUESTS": 1}


@pytest.fixture
def site(open_site):
    # The ports stay ours while a test has the store stopped.
    site = open_site(apps=APPS, plain=True, port=reserve_port(), api_port=reserve_port())
    store(site.database, Findings(discovered=list(site.sandbox.products)))
    site.env |= {"MAX_ATTEMPTS": 1}
    return site


def fail_after_one_page(site, answer, is_over=lambda: False):
    def handle(request):
        if len(site.page_hits()) > 1 and not is_over():
            return answer(request) if callable(answer) else answer
        return None

    site.sandbox.override("/app/", handle)


@pytest.mark.parametrize(
    "answer", [Reply(503), faults.dropped(), faults.slow(3)], ids=["503", "drop", "slow"]
)
@pytest.mark.slow
def test_a_store_that_fails_every_page_is_waited_for(site, answer):
    # It returns once it has been probed three times.
    fail_after_one_page(site, answer, lambda: site.sandbox.hits["/app/10/"] > 4)
    site.crawl("apps", settings=ONE_AT_A_TIME | {"DOWNLOAD_TIMEOUT": 0.5})
    assert len(rows(site.database, failures)) == FAULTS_TO_PROBE - 1
    assert len(rows(site.database, apps, status="ok")) == APPS - FAULTS_TO_PROBE + 1


def test_it_is_given_up_on_after_the_stated_time(site):
    fail_after_one_page(site, Reply(503))
    error = site.crawl("apps", fails=True, OUTAGE_SECONDS=0.5, settings=ONE_AT_A_TIME).error
    assert ("gave up after 0.5 s" in str(error), "HTTP 503" in str(error)) == (True, True)
    assert len(rows(site.database, failures)) < FAULTS_TO_PROBE


def test_a_store_that_is_down_from_the_start_is_not_waited_for(site):
    site.sandbox.override("/", Reply(503))
    site.sandbox.override("/robots.txt", Reply(404))
    assert str(site.crawl("apps", fails=True).error) == f"cannot reach {site.sandbox.url}: HTTP 503"


def test_many_broken_pages_in_a_row_are_no_outage(site):
    broken = [f"/app/{10 * rank}/" for rank in range(1, 21)]
    site.sandbox.override("/app/", lambda request: Reply(500) if request.path in broken else None)
    site.crawl("apps")
    assert (len(rows(site.database, failures)), len(rows(site.database, apps, status="ok"))) == (20, 10)


@pytest.mark.parametrize("comes_back", [True, False])
def test_a_store_that_goes_away_costs_no_attempts(site, comes_back):
    class Vanishing(AppsSpider):
        def read(self, work, response):
            if work.row.id == 10:
                site.sandbox.stop()
                threading.Timer(0.7, site.sandbox.start if comes_back else int).start()
            return super().read(work, response)

    error = site.crawl(
        Vanishing, limit=5, RATE=4, OUTAGE_SECONDS=60 if comes_back else 0.5, fails=not comes_back
    ).error
    assert rows(site.database, failures) == []
    assert (
        len(rows(site.database, apps, status="ok")) == 5
        if comes_back
        else "gave up after 0.5 s" in str(error)
    )


@pytest.mark.parametrize("answer", [faults.maintenance(), faults.site_error()], ids=["maintenance", "error"])
def test_a_page_about_the_store_itself_is_an_outage(site, answer):
    fail_after_one_page(site, answer, lambda: site.sandbox.hits["/app/10/"] > 3)
    # Retries come at once here, so a page may fail several times before the store is probed.
    site.crawl("apps", MAX_ATTEMPTS=FAULTS_TO_PROBE, settings=ONE_AT_A_TIME)
    assert len(rows(site.database, apps, status="ok")) == APPS


def test_maintenance_from_the_start_stops_the_run_and_leaves_the_day_its_attempts(site):
    site.sandbox.override("/app/", faults.maintenance())
    error = site.crawl("apps", fails=True, MAX_ATTEMPTS=3, RETRY_SECONDS=1, OUTAGE_SECONDS=0.3).error
    assert "maintenance" in str(error)
    site.sandbox.clear_overrides()
    site.crawl("apps", MAX_ATTEMPTS=3)
    assert len(rows(site.database, apps, status="ok")) == APPS
