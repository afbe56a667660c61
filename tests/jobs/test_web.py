import logging

import pytest

from steamstore.frontier.connection import Server
from steamstore.frontier.fleet import Fleet
from steamstore.frontier.throttle import Throttle
from steamstore.web.submissions import MOST_SUBMISSIONS
from tests.support.crawl_fixtures import sqlite_only
from tests.web.site import HOSTILE, WORKER, attributes, client_of, texts

pytestmark = sqlite_only


@pytest.fixture
def client(bench, closed_url):
    """Its Redis is down."""
    settings = {"JOB_HOSTS": "a.test", "TODAY": "2026-03-02T12:00", "REDIS_URL": "redis" + closed_url[4:]}
    with client_of(bench.database, **settings) as opened:
        yield opened


def post(client, url="http://a.test/", **body):
    return client.post("/api/jobs", json={"url": url, **body})


def test_a_job_is_made_once_a_day_unless_forced(client):
    first, again, forced = post(client, depth=2), post(client, depth=2), post(client, depth=2, force=True)
    assert [each.status_code for each in (first, again, forced)] == [201, 200, 201]
    assert first.json() == again.json()
    assert (first.json()["state"], first.json()["id"]) == ("NEW", forced.json()["id"] - 1)
    assert client.get(first.headers["Location"]).json()["tree"]["state"] == "waiting"


def test_every_option_is_kept(client):
    options = {"max_pages": 5, "scope": "allowlist", "timezone": "Asia/Tokyo", "metadata": {"a": [1]}}
    options["after"] = post(client).json()["id"]
    job = post(client, **options, **{"class": "night"}).json()
    assert {name: job[name] for name in options} == options
    assert (job["priority_class"], job["waiting_for"]) == ("night", f"job {options['after']} to end")
    job = client.patch(f"/api/jobs/{job['id']}", json={"after": None}).json()
    assert job["opens_at"] == "2026-03-02T13:00:00Z"
    assert client.get("/api/jobs/next").json()["id"] == options["after"]
    assert "night" in [each["name"] for each in client.get("/api/classes").json()]


def test_bad_requests_get_a_clear_refusal(client):
    refusals = [
        ({"url": "http://c.test/"}, "url: http://c.test is neither the store nor"),
        ({"url": "http://a.test/" + "x" * 2000}, "longer than 1,000"),
        ({"url": 7}, "url: Input should be a valid string"),
        ({"timezone": "Mars/Olympus"}, "not an IANA time zone"),
        ({"class": "urgent"}, "no priority class 'urgent'"),
        *(({"depth": depth}, "depth") for depth in (-1, 21, 1.5, True, "deep", 10**40)),
        *(({"max_pages": most}, "max_pages must be") for most in (0, 50_001)),
        *(({"after": after}, "no job") for after in (1, 0, 10**40)),
        ({"scope": "world"}, "scope"),
        ({"dept": 1}, "dept"),
        ({"metadata": {"a": "x" * 20_000}}, "at most 16 KB"),
        ({"metadata": dict.fromkeys(map(str, range(101)))}, "at most 100 keys"),
        ({"metadata": {"": 1}}, "a key is"),
        ({"metadata": {"a": [[[[[[[[[[[1]]]]]]]]]]]}}, "nested"),
    ]
    for body, message in refusals:
        response = post(client, **body)
        assert (response.status_code, message in response.json()["detail"]) == (422, True), response.text
    for value in ("NaN", '"\\ud800"'):
        body = f'{{"url": "/", "metadata": {{"a": {value}}}}}'
        response = client.post("/api/jobs", content=body, headers={"Content-Type": "application/json"})
        assert response.status_code == 422
    assert client.get("/api/jobs").json()["total"] == 0


def test_a_cycle_is_refused(client):
    first = post(client).json()["id"]
    for after in (first, post(client, after=first).json()["id"]):
        response = client.patch(f"/api/jobs/{first}", json={"after": after})
        assert (response.status_code, "cycle" in response.json()["detail"]) == (422, True)


def test_cancelling_retrying_and_metadata(client):
    path = post(client, metadata={"a/b": 1}).headers["Location"]
    assert client.post(f"{path}/retry").status_code == 409
    assert client.post(f"{path}/cancel").json()["state"] == "FAILED"
    assert [client.get(f"/api/jobs?{kind}=true").json()["total"] for kind in ("failed", "upcoming")] == [1, 0]
    assert client.post(f"{path}/retry").json()["state"] == "NEW"
    assert client.patch(f"{path}/metadata", json={"c": "d"}).json() == {"a/b": 1, "c": "d"}
    assert [client.delete(f"{path}/metadata/a/b").status_code for _ in range(2)] == [204, 404]
    assert client.get(f"{path}/metadata").json() == {"c": "d"}
    assert {
        client.get(f"{root}/{id}").status_code for root in ("/jobs", "/api/jobs") for id in (9, 9**30)
    } == {404}


def test_submissions_are_limited(client):
    for _ in range(MOST_SUBMISSIONS - 1):
        client.app.state.submission_limit.admit()
    assert post(client).status_code == 201
    for response in (post(client, force=True), client.post("/jobs", data={"url": "/"})):
        assert (response.status_code, 0 < int(response.headers["Retry-After"]) <= 60) == (429, True)
    assert client.get("/api/jobs").json()["total"] == 1


def test_submissions_are_logged_without_credentials(client, caplog):
    caplog.set_level(logging.INFO, "steamstore.jobs")
    post(client, "http://a.test/?token=hunter2&q=\u2028")
    post(client, "http://me:hunter2@a.test/")
    post(client, "http://me:hunter2@a.test/", depth="hunter2")
    assert [record.getMessage() for record in caplog.records if record.name == "steamstore.jobs"] == [
        "Job 1 submitted: http://a.test/?token=***&q= to depth 1, class normal",
        "Refused a job from testclient: url: the address may not hold a user name or password",
        "Refused a job from testclient: the request is malformed",
    ]


def test_the_dashboard_adds_shows_cancels_and_retries(client, bench):
    assert texts(client.get("/jobs"), ".empty h2") == ["No jobs yet"]
    refused = client.post("/jobs", data={"url": "http://c.test/", "class": "gentle"})
    assert (refused.status_code, "STEAMSTORE_JOB_HOSTS" in texts(refused, ".notice")[0]) == (422, True)
    added = client.post("/jobs", data={"url": "http://a.test/", "depth": "2", "class": "gentle"})
    assert (texts(added, "h1"), bench.jobs.get(1).priority_class) == (["Job 1 New"], "gentle")

    bench.jobs.set_metadata(1, {"<b>": HOSTILE, "list": ["<b>"]})
    worker = bench.worker()
    [seed] = worker.take(1)
    seed.title = HOSTILE
    bench.finish(worker, seed, ["http://a.test/a", "http://a.test/b"])
    bench.finish(worker, *worker.take(1), error=HOSTILE, is_final=True)
    page = client.post("/jobs/1/cancel")
    assert texts(page, "#pages a") == [HOSTILE, "http://a.test/a", "http://a.test/b"]
    assert texts(page, "#pages .badge") == ["Done", "Failed", "Waiting"]
    assert (texts(page, "#failures small"), texts(page, "main script, main b")) == ([HOSTILE], [])
    assert texts(client.get("/jobs?show=failed"), "tbody small") == ["Cancelled", "1 failed"]
    assert texts(client.post("/jobs/1/retry"), "h1") == ["Job 1 New"]


def test_a_job_says_what_holds_it_up(client, bench, redis_url):
    def notices(client):
        told = client.get("/api/jobs/1").json()["notice"]
        assert texts(client.get("/jobs/1"), "[data-live] .notice") == (
            [told.replace("`", "")] if told else []
        )
        return told

    post(client)
    assert "Redis does not answer" in notices(client)
    client = client_of(bench.database, JOB_HOSTS="a.test", REDIS_URL=redis_url)
    Fleet(bench.server).report("other", WORKER, 60)
    assert "No worker is running" in notices(client)
    assert "No worker is running" in texts(client.get("/jobs"), "[data-live] .notice")[0]
    Fleet(bench.server).report("own", WORKER | {"spider": "jobs", "state": "outage"}, 60)
    assert "outage" in notices(client)
    Fleet(bench.server).report("own", WORKER | {"spider": "jobs"}, 60)
    # The bench's own client has a false clock.
    throttle = Throttle(Server.at(redis_url), client.app.state.config)
    throttle.pause(600)
    assert notices(client) is None
    throttle.of_host("a.test").pause(600)
    assert notices(client).startswith("a.test refused a request, and is paused for another")


def test_a_job_that_read_only_its_seed_says_why(client, bench):
    assert attributes(client.get("/jobs"), "[name=scope] [selected]", "value") == ["allowlist"]
    for depth in (0, 1):
        post(client, depth=depth)
        worker = bench.worker()
        bench.finish(worker, *worker.take(1))
    assert client.get("/api/jobs/1").json()["notice"] is None
    assert "no address under its own" in texts(client.get("/jobs/2"), "[data-live] .notice")[0]


def test_a_form_that_changes_nothing_says_so(client, bench):
    def said(path, **form):
        page = client.post(path, data=form)
        assert page.status_code == 200
        return (*texts(page, "h1"), *texts(page, "[role=status]"))

    assert said("/jobs", url="http://a.test/") == ("Job 1 New",)
    assert said("/jobs", url="http://a.test/") == (
        "Job 1 New",
        "The same was asked today, so this is that job.Crawl again",
    )
    assert said("/jobs/1/cancel") == said("/jobs/1/cancel") == ("Job 1 Cancelled",)
    assert texts(client.get("/jobs?show=failed"), ".badge") == []
    assert texts(client.get("/jobs?show=cancelled"), ".badge") == ["Cancelled"]
    assert said("/jobs/1/retry") == ("Job 1 New",)
    assert said("/jobs/1/retry") == ("Job 1 New", "The job had already been queued again.")
    worker = bench.worker()
    bench.finish(worker, *worker.take(1))
    assert said("/jobs/1/cancel") == ("Job 1 Completed", "The job had already ended.")
    assert said("/jobs/1/again") == ("Job 2 New",)
    assert said("/jobs", url="http://a.test/", force="true") == ("Job 3 New",)
