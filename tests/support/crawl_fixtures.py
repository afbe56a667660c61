"""Real spiders, run in the test's own process, which saves a second of start-up each time."""

import asyncio
import os
from datetime import date, datetime, time, timedelta

import pytest
from scrapy.crawler import Crawler
from scrapy.settings import Settings
from scrapy.spiderloader import get_spider_loader

from steamstore.frontier.connection import Server
from steamstore.guard.state import AUDIT
from steamstore.sandbox import Sandbox
from steamstore.storage.progress import note_crawl
from tests.support.databases import open_migrated

DAY = date(2026, 3, 2)
sqlite_only = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
if os.environ.get("STEAMSTORE_TEST_DATABASE_URL"):
    sqlite_only = pytest.mark.usefixtures("database_url")


class Site:
    """A sandbox, a database and a Redis that belong together, on one simulated day."""

    def __init__(self, sandbox, database_url, redis_url):
        self.sandbox = sandbox
        self.database = open_migrated(database_url)
        self.redis = Server.at(redis_url)
        self.env = {
            "STORE_URL": sandbox.url,
            "API_URL": sandbox.api_url,
            "DATABASE_URL": database_url,
            "REDIS_URL": redis_url,
            "RATE": 0,
            "RETRY_SECONDS": 0,
            "TODAY": DAY.isoformat(),
        }

    def next_day(self):
        self.sandbox.today += timedelta(days=1)
        self.env["TODAY"] = self.sandbox.today.isoformat()
        self.sandbox.hits.clear()
        self.sandbox.api_hits.clear()

    def crawl(self, spider, *, fails=False, settings=None, **options):
        """Upper-case options are STEAMSTORE_ settings, and the rest are the spider's arguments."""
        ours = self.env | {name: value for name, value in options.items() if name.isupper()}
        all_settings = Settings()
        all_settings.setmodule("steamstore.settings", priority="project")
        all_settings.setdict(
            {f"STEAMSTORE_{name}": value for name, value in ours.items()}, priority="cmdline"
        )
        all_settings.setdict(settings or {}, priority="cmdline")
        spider_class = get_spider_loader(all_settings).load(spider) if isinstance(spider, str) else spider
        crawler = Crawler(spider_class, all_settings)
        asyncio.run(crawler.crawl_async(**{name: value for name, value in options.items() if name.islower()}))
        assert bool(crawler.spider.error) == fails, crawler.spider.error
        return crawler.spider

    def skip_audit(self):
        """Marks today's as done, for a test that counts a run's requests."""
        day = self.sandbox.today
        self.database.write(note_crawl, AUDIT, day, datetime.combine(day, time()))

    def page_hits(self):
        """Downloads of each product page."""
        hits = self.sandbox.hits.copy()
        return {
            path: count for path, count in hits.items() if path.startswith(("/app/", "/bundle/", "/sub/"))
        }

    def close(self):
        self.database.close()
        self.redis.close()


@pytest.fixture
def open_site(database_url, redis_url):
    """`open_site(apps=200, plain=True)` takes the sandbox's options.

    The API has a host of its own that robots.txt forbids, as on Steam, unless `two_hosts=False`.
    """
    opened = []

    def open_one(*, redis_url=redis_url, database_url=database_url, **options):
        sandbox = Sandbox(**{"apps": 30, "today": DAY, "two_hosts": True} | options)
        sandbox.start()
        opened.append(Site(sandbox, database_url, redis_url))
        return opened[-1]

    yield open_one
    for site in opened:
        site.close()
        site.sandbox.__exit__(None, None, None)


@pytest.fixture
def site(open_site):
    return open_site()


@pytest.fixture
def server(redis_url):
    client = Server.at(redis_url)
    yield client
    client.close()
