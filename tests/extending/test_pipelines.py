"""What users' pipelines and feed exports get, and what they can change."""

import csv
import json

from steamstore.storage.schema.crawling import failures
from steamstore.storage.schema.products import app_tags, apps
from tests.support.crawl_fixtures import sqlite_only
from tests.support.findings import app, rows

pytestmark = sqlite_only
SQL = "steamstore.pipelines.sql.SqlPipeline"
OURS_BETWEEN = "ITEM_PIPELINES=" + json.dumps({"additions.Before": 50, SQL: 100, "additions.After": 150})


def test_each_kind_of_pipeline_affects_only_its_own_item(scrapy, site):
    output = scrapy("crawl", "store", "-a", "scan=true", "-s", OURS_BETWEEN).stderr
    assert rows(site.database, apps, "id", "title", "status") == [
        (10, "Changed", "ok"),
        (20, "Unknown", "new"),
        (30, "Unknown", "new"),
        (40, "From a dict", "ok"),
        (50, "Game 50", "ok"),
    ]
    assert rows(site.database, app_tags, app_id=50)
    assert rows(site.database, failures, "product_id", "reason") == [
        (20, "dropped by a pipeline: unwanted"),
        (30, "an error in a pipeline: a bug"),
    ]
    assert ("'finish_reason': 'finished'" in output, set(site.page_hits().values())) == (True, {1})
    assert not list(site.redis.scan_iter("steamstore:reserved:*"))
    assert not list(site.redis.scan_iter("*:leases"))


def test_a_sweeps_listings_can_be_changed_and_dropped_too(scrapy, site):
    scrapy("crawl", "catalog", "-s", OURS_BETWEEN)
    titled = dict(row for row in rows(site.database, apps, "id", "title") if row[1] != "Unknown")
    assert titled == {10: "Changed", 40: "From a dict", 50: "Game 50"}


def test_the_documented_pipeline_and_feed_exports(scrapy, site, tmp_path):
    products = site.sandbox.products
    products[app(10)].title, products[app(20)].title = "=Game™", "Gone"
    products[app(20)].removed = True
    scrapy("crawl", "apps", "-a", "ids=20,10", "-o", "apps.csv", "-o", "apps.jsonl")
    assert rows(site.database, apps, "title", id=10) == ["=Game"]
    with (tmp_path / "apps.csv").open() as file:
        [row] = csv.DictReader(file)
    price = site.sandbox.price(app(10), "US").final
    assert (row["kind"], row["id"], row["title"], row["price_final"]) == ("app", "10", "'=Game", str(price))
    assert (json.loads(row["headline_offer"])["price_final"], bool(json.loads(row["tags"]))) == (price, True)
    lines = map(json.loads, (tmp_path / "apps.jsonl").read_text().splitlines())
    removed, read = sorted(lines, key=len)
    assert removed == {"products": [], "statuses": {"app/20": "removed"}, "discovered": [], "error": None}
    assert (read["title"], read["products"][0]["title"], read["statuses"]) == (
        "=Game",
        "=Game",
        {"app/10": "ok"},
    )


def test_a_crawl_says_in_one_line_why_it_needs_the_sql_pipeline(scrapy, site):
    result = scrapy("crawl", "apps", "-a", "ids=10", "-s", "ITEM_PIPELINES={}", check=False)
    [line] = result.stderr.splitlines()
    assert (result.returncode, f"must include {SQL}" in line, site.sandbox.requests) == (1, True, [])
