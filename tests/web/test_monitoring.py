from datetime import UTC
from types import SimpleNamespace

import pytest
from prometheus_client.parser import text_string_to_metric_families

from steamstore.errors import StoreUnreachableError
from steamstore.extensions import heartbeat
from steamstore.frontier.connection import Server
from steamstore.frontier.fleet import Fleet
from steamstore.frontier.throttle import Throttle
from steamstore.operations.runs.trouble import failure_of
from steamstore.storage.database import Database
from steamstore.storage.runs import RunOutcome, begin_run, update_run
from steamstore.storage.schema.products import apps
from steamstore.watching.troubles import report_trouble
from steamstore.web.api.status import CrawlStatus
from tests.support.crawl_fixtures import sqlite_only
from tests.support.findings import at, product, scanned, store
from tests.support.waiting import wait_until
from tests.web.site import PAGES, TODAY, WORKER, client_of, configure, texts


def metrics(client):
    families = text_string_to_metric_families(client.get("/metrics").text)
    return {
        (sample.name.removeprefix("steamstore_"), *sample.labels.values()): sample.value
        for family in families
        for sample in family.samples
    }


def status(client):
    return CrawlStatus.model_validate_json(client.get("/api/status").content, extra="forbid")


def test_an_idle_crawl(reader):
    assert status(reader).redis.state == "idle"
    found = metrics(reader)
    assert (found["products", "app"], found["inactive_products", "app"]) == (8, 1)
    assert (found["scans", "app", "done"], found["scans", "app", "due"]) == (2, 6)
    assert (found["redis_state", "idle"], found["workers",], found["budget_rate", "default"]) == (1, 0, 0.6)


def test_freshness_and_runs(filled, client):
    assert ("last_success_timestamp_seconds",) not in metrics(client)
    for outcome, reason in ((RunOutcome.DONE, None), (RunOutcome.FAILED, "the store answered 503")):
        run = filled.write(begin_run, configure(), "run", "shelf")
        filled.write(update_run, run, at(TODAY, 3660), outcome, reason, {})
    found = metrics(client)
    assert found["last_success_timestamp_seconds",] == at(TODAY, 3660).replace(tzinfo=UTC).timestamp()
    assert (found["prices_today_ratio", "DE"], found["oldest_price_age_seconds", "DE"] // 86_400) == (
        0,
        TODAY,
    )
    assert [run.outcome for run in status(client).runs] == ["failed", "done"]
    page = client.get("/crawl")
    assert texts(page, "#countries tbody tr")[1] == "Germany 0% 1 40 d"
    assert texts(page, "#runs .badge") == ["Failed", "Done"]
    assert "the store answered 503" in texts(page, "#runs small")


def test_a_running_crawl(filled, redis_url):
    with Server.at(redis_url) as server:
        Fleet(server).report("shelf-1", WORKER, 60)
    client = client_of(filled, REDIS_URL=redis_url)
    assert [worker.id for worker in status(client).workers] == ["shelf-1"]
    assert metrics(client)["pages_per_second",] == 0.5
    page = client.get("/crawl")
    assert texts(page, ".tiles dt + dd")[:3] == ["Running", "0.5", "0.6 a second"]
    assert "1,234" in texts(page, "td")
    assert "HTTP 500" in texts(page, "#failures small")


def test_everything_works_with_redis_down(filled, closed_url):
    client = client_of(filled, REDIS_URL=closed_url.replace("http://", "redis://:hunter2@"))
    for path in (*PAGES, "/healthz", "/api/status"):
        response = client.get(path)
        assert response.status_code == 200
        assert "hunter2" not in response.text
    assert "Redis does not answer" in texts(client.get("/crawl"), "[data-live] .notice")[0]
    assert status(client).kinds["app"].reserved is None
    found = metrics(client)
    assert found["redis_state", "down"] == 1
    assert ("workers",) not in found


def test_browsing_does_not_wait_for_a_writer(filled, client):
    with filled.transaction() as connection:
        connection.execute(apps.update().values(title="Half written"))
        for path in ("/", "/app/10", "/api/apps/10"):
            assert "Lantern™ Café" in client.get(path).text


def test_a_database_outage_is_a_clear_503(closed_url, caplog):
    client = client_of(Database(closed_url.replace("http://", "postgresql://steam:hunter2@") + "/steam"))
    for path in ("/", "/app/10", "/crawl", "/api/apps", "/api/status", "/metrics", "/healthz"):
        response = client.get(path)
        assert response.status_code == 503
        assert "The database does not answer" in response.text
    assert "cannot use the database" in caplog.text
    assert "hunter2" not in caplog.text


@sqlite_only
@pytest.mark.slow
def test_the_crawl_page_claims_no_progress_that_is_not_made(filled, redis_url, closed_url):
    def tiles(url=redis_url):
        state, _, budget, left = texts(client_of(filled, REDIS_URL=url).get("/crawl"), ".tiles dt + dd")
        return state, budget != "–", left != "–"

    assert tiles(closed_url.replace("http", "redis")) == ("Not known", False, False)
    assert tiles() == ("Idle", False, False)
    with Server.at(redis_url) as server:
        Fleet(server).report("shelf-1", WORKER | {"spider": "jobs", "state": "waiting"}, 60)
        assert tiles()[0] == "Idle"
        for state, shown in {"outage": "Outage", "waiting": "Waiting", "working": "Running"}.items():
            Fleet(server).report("shelf-1", WORKER | {"state": state}, 60)
            assert tiles() == (shown, True, state == "working")
        Fleet(server).report("shelf-1", WORKER | {"configured_rate": 2.5}, 60)
        assert "2.5 a second" in texts(client_of(filled, REDIS_URL=redis_url).get("/crawl"), ".tiles dd")
        Throttle(server, configure()).pause(600)
        assert tiles()[0] == "Paused"


@sqlite_only
def test_the_worker_that_waits_for_jobs_is_no_crawl_that_is_starting(filled, client):
    filled.write(begin_run, configure(), "jobs", "shelf")
    assert texts(client.get("/crawl"), ".tiles dt + dd")[0] == "Idle"
    filled.write(begin_run, configure(), "run", "shelf")
    assert texts(client.get("/crawl"), ".tiles dt + dd")[0] == "Starting"


def test_an_outage_is_shown_with_the_next_try_and_until_something_is_read(database):
    error = StoreUnreachableError("cannot reach the store")
    run = database.write(begin_run, configure(), "run", "shelf")
    database.write(update_run, run, at(TODAY), RunOutcome.FAILED, str(error), {})
    database.write(report_trouble, failure_of("run", error), at(TODAY))
    client, daily_run = client_of(database), SimpleNamespace(retry_at=at(TODAY, 120), process=None)
    client.app.state.supervisor = SimpleNamespace(run=daily_run)
    for path in ("/", "/crawl"):
        page = client.get(path)
        assert texts(page, "[data-live] .notice")[0].endswith("the store. It tries again at 12:02:00 UTC.")
        assert "steamstore up" not in texts(page, "code")

    daily_run.retry_at, daily_run.process = None, object()
    assert texts(client.get("/crawl"), ".tiles dt + dd")[0] == "Trying again"
    assert [each.summary for each in status(client).troubles] == ["The store does not answer"]
    store(database, scanned(product(10), at(TODAY, 30)), now=at(TODAY, 30))
    assert (status(client).troubles, texts(client.get("/crawl"), "[data-live] .notice")) == ([], [])


@sqlite_only
def test_a_store_that_never_answers_is_an_outage_before_any_time_out(site, monkeypatch):
    monkeypatch.setattr(heartbeat, "SILENCE_SECONDS", 0.1)
    monkeypatch.setattr(heartbeat, "LONGEST_BEAT_SECONDS", 0.1)
    client, shown = client_of(site.database, REDIS_URL=site.env["REDIS_URL"]), []

    def hang(_):
        wait_until(lambda: [each["state"] for each in Fleet(site.redis).workers()] == ["outage"])
        shown.append(texts(client.get("/crawl"), ".tiles dt + dd")[0])

    site.sandbox.override("/robots.txt", hang, times=1)
    site.crawl("store", limit=1)
    assert shown == ["Outage"]


@sqlite_only
def test_a_mistyped_target_is_shown_without_its_address(filled):
    page = client_of(filled, NOTIFY_URLS="discrod://1/hunter2").get("/crawl")
    assert "is mistyped" in texts(page, "[data-live] .notice")[0]
    assert "hunter2" not in page.text
