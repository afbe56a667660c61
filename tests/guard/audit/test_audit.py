import json
from zipfile import ZipFile

import pytest
from sqlalchemy import func, select

from steamstore.archive.report import anonymous
from steamstore.guard.state import failing_fields, is_audit_due
from steamstore.sandbox import Reply, faults
from steamstore.spiders.audit import AuditSpider, run_audit
from steamstore.storage.schema.products import apps


@pytest.fixture
def audit(sandbox, redis_url):
    settings = {"STORE_URL": sandbox.url, "REDIS_URL": redis_url, "RATE": 0}
    return lambda **arguments: run_audit(
        {f"STEAMSTORE_{name}": value for name, value in settings.items()}, **arguments
    )


def failing(report):
    return [f"{each['source']}.{each['field']}" for each in report["fields"] if each["is_failing"]]


@pytest.mark.parametrize("limit", [5, 10, 20, 100])
def test_the_sandbox_is_clean_within_any_limit(audit, sandbox, tmp_path, limit):
    spider = audit(limit=limit)
    reports = spider.judge()
    assert spider.requests_made == len(sandbox.requests) - 1 <= limit
    assert [each for each in reports if each.is_failing] == []
    agreeing = {each.source for each in reports if each.field == "price" and each.agreed}
    assert agreeing >= {"search", "appdetails", "page", *(("bundles", "subs") if limit >= 20 else ())}
    assert not (tmp_path / "steamstore.db").exists()


def test_a_store_that_is_away_is_soon_given_up_and_is_no_evidence(audit, sandbox):
    for prefix in ("/search", "/api", "/app", "/actions", "/IStore", "/tagdata"):
        sandbox.override(prefix, Reply(503))
    spider = audit()
    assert spider.requests_made <= 6
    assert "HTTP 503" in str(spider.error)
    assert spider.judge() == []


def test_a_route_that_is_gone_fails_and_the_others_are_still_read(audit, sandbox):
    sandbox.override("/api/appdetails", Reply(404))
    reports = audit(limit=20).judge()
    assert [(each.source, each.field) for each in reports if each.is_failing] == [("appdetails", "route")]
    assert any(each.source == "page" and each.agreed for each in reports)


def test_repeats_after_a_refusal_count_against_the_limit(steamstore, sandbox):
    sandbox.override("/app/", faults.too_many_requests())
    steamstore(
        "crawl", "audit", "-a", "limit=5", STORE_URL=sandbox.url, RATE=0, PAUSE_SECONDS=0.1, check=True
    )
    assert len(sandbox.requests) - 1 == 5


def test_the_command_saves_replies_that_parse_reads(steamstore, tmp_path):
    result = steamstore("audit", "--demo", "--limit", "20", "--save", "report.zip", check=True)
    assert result.stdout.startswith("Source\tField\tAgreed\tDiffered")
    with ZipFile(tmp_path / "report.zip") as saved:
        assert json.loads(saved.read("audit.json"))["ok"] is True
        assert not any(b"cookie:" in saved.read(name).lower() for name in saved.namelist())
    records = [json.loads(line) for line in steamstore("parse", "report.zip", check=True).stdout.splitlines()]
    assert {each["source"] for each in records if each["price_final"]} >= {"search", "appdetails", "page"}


@pytest.mark.parametrize(
    "text",
    [
        'var g_sessionID = "5ec12e7";',
        '<input type="hidden" name="sessionid" value="5ec12e7">',
        '<a href="/cart?sessionid=5ec12e7&amp;x=1">',
        '<div data-userinfo="{&quot;who&quot;:&quot;5ec12e7&quot;}" data-miniprofile="4242424">',
        "{&quot;accountid&quot;:4242424,&quot;webapi_token&quot;:&quot;5ec12e7&quot;}",
        r'{"body":"{\"strSteamID\": \"4242424\"}"}',
        r'["https:\/\/steamcommunity.com\/id\/5ec12e7\/", "76561194242424000"]',
    ],
)
def test_a_report_names_nobody(text):
    shown = anonymous(text.encode()).decode()
    assert "5ec12e7" not in shown
    assert "4242424" not in shown
    assert shown.count('"') == text.count('"')


def test_the_rest_of_a_reply_is_left_as_it_is():
    text = b'{"webapi_token":"","name":"Avatar: Frontiers 2","appid":620,"steam_appid":620}'
    assert anonymous(text) == text


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ("no-bundle-rows", []),
        ("whole-units", ["appdetails.price"]),
        ("stale-prices", ["appdetails.price"]),
        ("no-review-data", ["page.reviews"]),
        ("renamed-tags", ["page.tags"]),
    ],
)
def test_the_models_changes_of_format(steamstore, model, change, expected):
    store = model("--apps", 2000, "--change", change)
    store.go_to_day(3)
    result = steamstore(
        "audit", "--json", STORE_URL=store.url, API_URL=store.api_url, RATE=0, TODAY=store.today
    )
    assert (result.returncode, failing(json.loads(result.stdout))) == (bool(expected), expected)


def test_the_spider_records_verdicts_but_no_product_and_a_failure_can_be_accepted(
    steamstore, model, database, database_url
):
    store = model("--apps", 2000, "--change", "renamed-tags")
    settings = {"STORE_URL": store.url, "API_URL": store.api_url, "RATE": 0, "DATABASE_URL": database_url}
    crawl = ("crawl", "audit", "-a", "limit=20", "-a", "due=true")
    steamstore(*crawl, **settings, check=True)
    assert [(each["source"], each["field"]) for each in database.read(failing_fields)] == [("page", "tags")]
    assert database.read(lambda connection: connection.scalar(select(func.count()).select_from(apps))) == 0
    assert "only page.tags" in steamstore("audit", "--accept", "page.title", **settings).stderr
    steamstore("audit", "--accept", "page.tags", **settings, check=True)
    assert database.read(failing_fields) == []
    asked = store.routes()
    steamstore(*crawl, **settings, check=True)
    assert store.routes() == asked


def test_an_audit_that_is_stopped_asks_no_more_and_records_nothing(open_site):
    class Stopped(AuditSpider):
        def _keep(self, page, findings):
            super()._keep(page, findings)
            self.crawler.crawling = len(self.replies) < 3

    site = open_site()
    assert site.crawl(Stopped).requests_made == 3
    assert site.database.read(is_audit_due, site.sandbox.today)
    site.crawl("audit", limit=5)
    assert not site.database.read(is_audit_due, site.sandbox.today)
