import asyncio
import json
import re
import signal
import sqlite3
from contextlib import closing
from io import StringIO

import pytest
from rich.console import Console

from steamstore.cli import progress
from steamstore.clock import Clock
from steamstore.operations.daily.crawls import PAGES
from steamstore.operations.daily.run import DailyRun
from steamstore.operations.runs.future_dates import future_dates
from steamstore.sandbox.messages import Reply
from steamstore.storage.database import Database
from steamstore.storage.schema.products import PRODUCTS, apps
from tests.support.crawl_fixtures import sqlite_only
from tests.support.findings import rows
from tests.support.waiting import wait_until


@pytest.mark.slow
@pytest.mark.early
def test_the_demo_builds_weeks_of_history_and_touches_no_real_service(steamstore, tmp_path, closed_url):
    steamstore.env = {
        "REDIS_URL": "redis://127.0.0.1:1",
        "DATABASE_URL": "postgresql://127.0.0.1:1/x",
        "API_URL": closed_url,
        "RATES_URL": closed_url,
    }
    result = steamstore("run", "--demo", check=True)
    assert (result.stderr, "Done for today." in result.stdout) == ("", True)
    with closing(sqlite3.connect(tmp_path / "steamstore.db")) as connection:
        span = "julianday(max(valid_from)) - julianday(min(valid_from))"
        query = f"SELECT {span}, count(DISTINCT country) FROM prices"
        days, countries = connection.execute(query).fetchone()
        [rate_days] = connection.execute("SELECT count(DISTINCT fetched_on) FROM exchange_rates").fetchone()
    assert (days > 35, countries, rate_days) == (True, 4, 17)
    with closing(Database(f"sqlite:///{tmp_path}/steamstore.db")) as database:
        assert not database.read(future_dates, Clock().now())
    assert "This run: 0 pages scanned" in steamstore("run", "--demo", check=True).stdout
    status = json.loads(steamstore("status", "--demo", "--json", check=True).stdout)
    assert status["kinds"]["app"]["done"] == status["kinds"]["app"]["total"] > 100
    assert len(json.loads(steamstore("follow", "list", "--demo", "--json", check=True).stdout)) == 2
    market = json.loads(steamstore("market", "--demo", "--json", check=True).stdout)
    parts = ("leaders", "earnings", "earnings_by_year", "tags", "languages", "regions", "sale_lift")
    assert [name for name in parts if not market[name]] == []
    assert max(each["ratio"] for each in market["sale_lift"]) > 1.5
    rivals = [each for due in market["rivals"]["periods"] for each in due["games"]]
    assert any(each["wishlist_rank"] and each["slips"] for each in rivals)


@pytest.mark.slow
@sqlite_only
def test_a_limit_and_ctrl_c_both_resume_and_no_page_is_downloaded_twice(site, steamstore):
    site.skip_audit()
    steamstore.env = site.env
    assert "Reached the limit" in steamstore("run", "--limit", "12", check=True).stdout
    assert (
        site.sandbox.hits.total() - site.sandbox.hits["/robots.txt"] - site.sandbox.hits["/agecheck/"] <= 13
    )
    assert site.page_hits()

    running = steamstore.start("run", RATE=10)
    wait_until(lambda: len(site.page_hits()) > 15, timeout=120)
    running.send_signal(signal.SIGINT)
    assert running.wait(timeout=60) == 130
    assert "Run it again to resume" in running.output()
    assert "Traceback" not in running.output()
    assert "due" in steamstore("status", check=True).stdout

    assert "Done for today" in steamstore("run", check=True).stdout
    # A stop between a redirect and its target asks for the redirect again.
    redirecting = {f"/{site.sandbox.cases['login_wall']}/"}
    assert {path for path, count in site.page_hits().items() if count > 1} <= redirecting
    assert all("new" not in rows(site.database, table, "status") for table in PRODUCTS.values())


@sqlite_only
def test_a_failing_api_is_warned_of_and_a_failing_store_sweep_exits_1(site, steamstore):
    site.sandbox.override("/IStore", Reply(404))
    site.sandbox.override("/search/results/", Reply.json({"success": 2}))
    result = steamstore("run", "-s", "STEAMSTORE_API_OBEY_ROBOTS=false", "-s", "USER_AGENT=me", **site.env)
    assert "the catalog endpoint" in result.stderr
    assert (result.returncode, "did not finish" in result.stderr.splitlines()[-1]) == (1, True)
    assert ("Done for today" in result.stdout, "Still due" in result.stdout) == (False, True)
    assert {request.headers["user-agent"] for request in site.sandbox.requests} == {"me"}
    assert len(rows(site.database, apps, status="ok")) > 20


@pytest.mark.slow
@sqlite_only
@pytest.mark.exhaustive
def test_a_store_with_no_price_routes_is_warned_of_once_and_its_pages_are_stored(
    site, replay, shared, steamstore
):
    url = replay().url
    settings = {"STORE_URL": url, "API_URL": url, "ALLOWLIST": "app,bundle"}
    result = steamstore("run", **site.env | settings, check=True)
    assert (len(result.stderr.splitlines()), "Done for today" in result.stdout) == (1, False)
    lines = (shared / "steam-pages" / "expected.jsonl").read_bytes().splitlines()
    for page in (json.loads(line)["expect"] for line in lines):
        if page["outcome"] == "ok":
            assert rows(site.database, PRODUCTS[page["kind"]], "status", id=page["id"]) == ["ok"]


@sqlite_only
def test_without_a_terminal_a_long_step_reports_its_progress(site, monkeypatch):
    monkeypatch.setattr(progress, "LINE_SECONDS", 0.2)
    monkeypatch.setattr(progress, "REFRESH_SECONDS", 0.05)
    output = StringIO()
    job = DailyRun(progress.ProgressDisplay(Console(file=output)))
    settings = {f"STEAMSTORE_{name}": value for name, value in (site.env | {"RATE": 10}).items()}
    asyncio.run(job.run(settings, steps=PAGES[:1], limit=8))
    assert re.search(r"^Pages: \d requests so far, about \d to go$", output.getvalue(), re.M)


@pytest.mark.parametrize("command", [("run",), ("crawl", "store")])
@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({}, "cannot reach http://127.0.0.1"),
        ({"REDIS_URL": "redis://:hunter2@127.0.0.1:1"}, "cannot use Redis at redis://***@127.0.0.1:1"),
        ({"DATABASE_URL": "postgresql://me:hunter2@127.0.0.1:1/x"}, "cannot use the database"),
        ({"COUNTRIES": "US,UK"}, "GB"),
    ],
    ids=["store", "redis", "database", "setting"],
)
def test_what_is_wrong_is_said_in_one_line(steamstore, command, settings, message):
    result = steamstore(*command, **settings)
    [line] = result.stderr.splitlines()
    assert (result.returncode, message in line, "hunter2" in line + result.stdout) == (1, True, False)


@sqlite_only
def test_scrapy_crawl_takes_settings_from_the_command_line_before_the_environment(site, steamstore, tmp_path):
    feed = tmp_path / "items.jsonl"
    arguments = (
        "-a",
        f"ids={site.sandbox.cases['ordinary'].id}",
        "-s",
        "STEAMSTORE_COUNTRIES=JP",
        "-o",
        feed,
    )
    result = steamstore.scrapy("crawl", "apps", *arguments, **site.env, COUNTRIES="DE", check=True)
    assert "Traceback" not in result.stderr, result.stderr
    assert json.loads(feed.read_text())["products"][0]["currency"] == "JPY"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("-L loud", "LOG_LEVEL must be"),
        ("-s CONCURRENT_REQUESTS=0", "at least 1"),
        ("-s CONCURRENT_REQUESTS_PER_DOMAIN=many", "whole number"),
        ("-s DOWNLOAD_TIMEOUT=soon", "DOWNLOAD_TIMEOUT must be"),
        ("-o /dev/null/items.jsonl", "cannot write"),
        ("-a crawler=1", "no argument 'crawler'"),
        ("-L info -s STEAMSTORE_REDIS_URL=redis://127.0.0.1:1?colour=red", "REDIS_URL cannot be used"),
        ("-s STEAMSTORE_DATA_DIR=~nobody-at-all/data", "DATA_DIR must be"),
    ],
)
def test_a_bad_option_of_scrapys_is_said_in_one_line(steamstore, arguments, message):
    result = steamstore("crawl", "apps", *arguments.split())
    [line] = result.stderr.splitlines()
    assert (result.returncode, message in line) == (1, True), line


def test_the_database_is_in_a_data_folder_of_any_name(steamstore, tmp_path):
    folder = tmp_path / "100%3F sure? é"
    steamstore("watch", "add", "10", DATA_DIR=folder, DATABASE_URL="", check=True)
    assert (folder / "steamstore.db").exists()
