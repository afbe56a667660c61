"""robots.txt. Unlike Scrapy's middleware, it does not take a file that it cannot fetch as permission."""

import asyncio
from collections import defaultdict
from urllib.parse import urljoin, urlsplit

from protego import Protego
from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import IgnoreRequest, NotConfigured
from scrapy.http import Response
from scrapy.utils.httpobj import urlparse_cached

from steamstore.errors import EndpointError, StoreUnreachableError
from steamstore.steam.verdict import REDIRECTS
from steamstore.text import cause
from steamstore.worker.component import Component
from steamstore.worker.lifecycle import PostponedError, StoppedError
from steamstore.worker.pages import MAX_REDIRECTS, location_of

ROBOTS_SECONDS = 8
SERVER_ERROR_TRIES = 3
# The least that RFC 9309 asks a crawler to read.
ROBOTS_BYTES = 500 * 1024


class DisallowedError(IgnoreRequest):
    is_final = True


class RobotsMiddleware(Component):
    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        if not crawler.settings.getbool("ROBOTSTXT_OBEY"):
            raise NotConfigured
        self._agent = crawler.settings["ROBOTSTXT_USER_AGENT"] or crawler.settings["BOT_NAME"]
        self._day = self.spider.day
        self._rules: dict[str, Protego] = {}
        self._fetching: dict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def process_request(self, request: Request) -> None:
        is_batch = request.meta.get("is_batch")
        if request.meta.get("dont_obey_robotstxt") or (is_batch and not self.config.api_obeys_robots):
            return
        if await self.allows(request):
            return
        self.crawler.stats.inc_value("robotstxt/forbidden")
        if is_batch and "archive" not in request.meta:
            self.spider.fail(
                EndpointError(
                    f"{self.config.api_url}/robots.txt forbids the batch endpoints; pages can still be "
                    "crawled. If you hold that it does not apply, set STEAMSTORE_API_OBEY_ROBOTS=false"
                )
            )
            raise StoppedError
        raise DisallowedError("forbidden by robots.txt")

    async def allows(self, request: Request) -> bool:
        if self._day != self.spider.day:
            self._day, self._rules = self.spider.day, {}
        address = urlparse_cached(request)
        origin = f"{address.scheme}://{address.netloc}"
        if origin not in self._rules:
            await self._learn(
                origin, is_needed="archive" not in request.meta or not request.meta.get("is_batch")
            )
        return bool(self._rules[origin].can_fetch(request.url, self._agent))

    async def _learn(self, origin: str, *, is_needed: bool) -> None:
        async with self._fetching[origin]:
            if self.spider.lifecycle.is_over:
                raise StoppedError
            if origin in self._rules:
                return
            try:
                self._rules[origin] = Protego.parse(await self._fetch(origin))
            except (StoppedError, PostponedError):
                raise
            except Exception as error:
                problem = StoreUnreachableError(f"cannot read {origin}/robots.txt: {cause(error)}")
                if origin != self.spider.origin or not is_needed:
                    raise problem from error
                self.spider.fail(problem)
                raise StoppedError from error

    async def _fetch(self, origin: str) -> str:
        url = f"{origin}/robots.txt"
        for _ in range(MAX_REDIRECTS + 1):
            response = await self._download(url)
            if response.status not in REDIRECTS:
                rules = response.body[:ROBOTS_BYTES] if response.status == 200 else b""
                return rules.decode("utf-8-sig", "replace")
            url = urljoin(url, location_of(response))
            if urlsplit(url).hostname != urlsplit(origin).hostname:
                raise StoreUnreachableError("it redirects to another host")
        raise StoreUnreachableError("redirect loop")

    async def _download(self, url: str) -> Response:
        meta = {"dont_obey_robotstxt": True, "download_timeout": ROBOTS_SECONDS}
        for waited in range(SERVER_ERROR_TRIES):
            await self.spider.lifecycle.sleep(waited)
            response = await self.crawler.engine.download_async(Request(url, meta=meta))
            if response.status < 500 and response.status != 429:
                return response
        raise StoreUnreachableError(f"HTTP {response.status}")
