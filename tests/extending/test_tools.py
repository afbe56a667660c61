"""Scrapy's own tools and a plain spider, as real processes."""

import json
import pickle

from steamstore.sandbox import faults
from steamstore.sandbox.messages import Reply
from steamstore.storage.schema.products import apps
from tests.support.crawl_fixtures import sqlite_only
from tests.support.findings import app, rows

pytestmark = sqlite_only


def test_shell_fetch_and_parse_show_a_page_and_store_nothing(scrapy, site, tmp_path):
    url = f"{site.sandbox.url}/app/10/"
    site.sandbox.override("/robots.txt", Reply(200, "User-agent: *\nDisallow: /app/20/\n"))
    site.env["DATABASE_URL"] = f"sqlite:///{tmp_path}/untouched.db"
    page = scrapy("fetch", url, USER_AGENT="mine/1.0").stdout
    assert "Game 10" in page
    assert {request.headers["User-Agent"] for request in site.sandbox.requests} == {"mine/1.0"}
    forbidden = scrapy("fetch", f"{site.sandbox.url}/app/20/")
    assert (forbidden.stdout, "Forbidden by robots.txt" in forbidden.stderr) == ("", True)

    (tmp_path / "saved.html").write_text(page)
    assert (
        "Game 10"
        in scrapy("shell", "./saved.html", "-c", "response.css('.apphub_AppName::text').get()").stdout
    )
    assert (
        scrapy("shell", "--spider=apps", url, "-c", "spider.parse(response)[0].title").stdout == "Game 10\n"
    )

    shown = scrapy("parse", "--spider=apps", "--pipelines", "--nocolour", url, COUNTRIES="JP").stdout
    assert ("'title': 'Game 10'" in shown, "'currency': 'JPY'" in shown) == (True, True)
    assert site.page_hits() == {"/app/10/": 3}
    assert not (tmp_path / "untouched.db").exists()
    assert site.redis.keys() == []


def test_a_cached_page_costs_no_request_and_is_not_taken_for_news(scrapy, site, tmp_path):
    cached = (
        "crawl",
        "apps",
        "-a",
        "ids=10",
        "-s",
        "HTTPCACHE_ENABLED=1",
        "-s",
        f"HTTPCACHE_DIR={tmp_path}/c",
    )
    scrapy(*cached)
    assert "-a force=true scans them again" in scrapy("crawl", "apps", "-a", "ids=10", "-L", "WARNING").stderr
    # Make the cached pages a minute old.
    for path in tmp_path.glob("c/**/pickled_meta"):
        meta = pickle.loads(path.read_bytes())
        path.write_bytes(pickle.dumps(meta | {"timestamp": meta["timestamp"] - 60}))
    site.sandbox.products[app(10)].title = "Renamed"
    site.crawl("apps", ids=10, force="true")
    site.sandbox.hits.clear()
    assert "'httpcache/hit': 2" in scrapy(*cached, "-a", "force=true").stderr
    assert (site.sandbox.hits, rows(site.database, apps, "title")) == ({}, ["Renamed"])


def test_a_plain_spider_has_scrapys_habits_and_obeys_robots_and_the_budget(scrapy, site, tmp_path):
    site.sandbox.override("/", Reply(200, "fine"))
    site.sandbox.override("/robots.txt", Reply(200, "User-agent: *\nDisallow: /secret/\n"))
    site.sandbox.override("/moved/", Reply(302, "", {"Location": "/here/", "Set-Cookie": "seen=1; Path=/"}))
    site.sandbox.override("/flaky/", Reply(503), times=1)
    site.sandbox.override("/refused/", faults.too_many_requests(0), times=1)
    scrapy("crawl", "plain", "-s", "SPIDER_MODULES=additions", "-o", "out.csv", RATE=20)
    assert sorted((tmp_path / "out.csv").read_text().splitlines()) == [
        'flaky,"a,b"',
        'here,"a,b"',
        "path,tags",
        'refused,"a,b"',
    ]
    requests = site.sandbox.requests
    assert [request.cookies for request in requests if request.path == "/here/"] == [{"seen": "1"}]
    assert (len(requests), site.sandbox.hits["/secret/"]) == (7, 0)
    assert requests[-1].time - requests[0].time > 0.2
    assert site.redis.exists("steamstore:budget:default")


def test_the_documented_spiders_run(scrapy, site, tmp_path):
    scrapy("crawl", "front-page", "-o", "out.json")
    assert {"url": f"{site.sandbox.url}/app/10/"} in json.loads((tmp_path / "out.json").read_text())
    scrapy("crawl", "genres")
    assert rows(site.database, apps, "id") == [10, 20, 30, 40, 50]
    assert any(path.startswith("/genre/") for path in site.sandbox.hits)


def test_a_plain_spider_without_redis_says_so_in_one_line(scrapy, closed_url):
    result = scrapy("crawl", "front-page", check=False, REDIS_URL=closed_url.replace("http", "redis"))
    [line] = result.stderr.splitlines()
    assert (result.returncode, "cannot use Redis" in line) == (1, True)
