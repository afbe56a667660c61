"""A site of linked pages, and workers whose clock, and Redis's with it, moves only when told."""

import re
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from html import unescape
from urllib.parse import urljoin, urlsplit
from urllib.request import Request, urlopen

from sqlalchemy import select

from steamstore.clock import Clock
from steamstore.config import Config
from steamstore.frontier.connection import Server
from steamstore.jobs import Jobs
from steamstore.jobs.dispatch import Dispatcher
from steamstore.jobs.visits import save_visits
from steamstore.jobs.work import visit_of
from steamstore.sandbox import Sandbox
from steamstore.sandbox.messages import Reply
from steamstore.steam.addresses import product_key, product_path
from steamstore.storage.schema.watching import notifications
from steamstore.worker.pages import AGE_COOKIES
from steamstore.worker.redirects import cookie_header
from steamstore.worker.work import Result

CLASSES = """
[slow]
delay = 30
[stubborn]
max_fetches = 4
max_imports = 2
unlock_after = "10m"
"""


class OtherSite(Sandbox):
    """Serves `pages`: a path's links, or its whole Reply."""

    def __init__(self):
        super().__init__(apps=1, plain=True)
        self.pages = {}
        self.override("/", self._page)

    @property
    def host(self):
        return urlsplit(self.url).netloc

    def _page(self, request):
        page = self.pages.get(request.path, Reply(404))
        if isinstance(page, Reply):
            return page
        links = "".join(f'<a href="{href}">link</a>' for href in page)
        return Reply(body=f"<html><head><title>Page {request.path}</title></head><body>{links}</body></html>")


class HandClock(Clock):
    def __init__(self, moment):
        super().__init__()
        self.__dict__["moment"] = moment

    def now(self):
        return self.moment

    def advance(self, **span):
        self.__dict__["moment"] += timedelta(**span)


class ClockedServer(Server):
    """Runs the real scripts on the real Redis, with the clock's time in place of the server's."""

    def register_script(self, script):
        seconds = self.clock.now().replace(tzinfo=UTC).timestamp()
        assert script.count(b"redis.call('TIME')") == 1
        return super().register_script(script.replace(b"redis.call('TIME')", b"{%d, 0}" % seconds))


class Bench:
    """Jobs and dispatchers with no crawler. The test says what each page turned out to be."""

    def __init__(self, database, redis_url, folder):
        (folder / "classes.toml").write_text(CLASSES)
        self.clock = HandClock(datetime(2026, 3, 2, 12))
        settings = {"JOB_HOSTS": "a.test b.test", "CLASSES_FILE": folder / "classes.toml", "RATE": 0}
        config = Config.load({f"STEAMSTORE_{name}": value for name, value in settings.items()})
        self.config = replace(config, clock=self.clock)
        self.database = database
        self.jobs = Jobs(self.config, database)
        self.server = ClockedServer.at(redis_url)
        self.server.clock = self.clock

    def add(self, url="http://a.test/", **options):
        return self.jobs.add(url, **options).job.id

    def worker(self, name="one"):
        return Dispatcher(self.config, self.jobs.classes, self.database, self.server, name)

    def finish(self, worker, work, links=(), **outcome):
        work.links = links
        result = Result(work=work, **outcome)
        self.database.write(save_visits, [visit_of(result)], self.clock.now())
        worker.acknowledge([result])


def notices(database):
    with database.connect() as connection:
        return sorted(connection.scalars(select(notifications.c.title)))


def depths(report, origin):
    return {page.url.removeprefix(origin): page.depth for page in report.tree.walk()}


def links_on(sandbox, path):
    """The store's own links on a page, read without the crawler's code."""
    with urlopen(Request(sandbox.url + path, headers=cookie_header(AGE_COOKIES))) as response:
        if urlsplit(response.url).path == "/" != path:
            return set()
        hrefs = re.findall(r'<a [^>]*?href="([^"#]+)', response.read().decode())
    urls = (urljoin(sandbox.url + path, unescape(href)) for href in hrefs)
    paths = (urlsplit(url).path for url in urls if url.startswith(sandbox.url + "/"))
    return {product_path(key) if (key := product_key(each)) else each for each in paths}
