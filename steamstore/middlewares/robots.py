"""robots.txt. Unlike Scrapy's middleware, it does not take a file that it cannot fetch as permission."""

import asyncio
import logging
from collections import defaultdict
from urllib.parse import urljoin, urlsplit

from protego import Protego
from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import IgnoreRequest, NotConfigured
from scrapy.http import Response
from scrapy.http.request import NO_CALLBACK
from scrapy.utils.httpobj import urlparse_cached

from steamstore.errors import StoreUnreachableError
from steamstore.steam.pages.verdict import REDIRECTS
from steamstore.text import cause
from steamstore.worker import redirects
from steamstore.worker.component import ContextComponent
from steamstore.worker.lifecycle import PostponedError, StoppedError
from steamstore.worker.work import WORK

logger = logging.getLogger(__name__)

ROBOTS_SECONDS = 8
SERVER_ERROR_TRIES = 3
# The least that RFC 9309 asks a crawler to read.
ROBOTS_BYTES = 500 * 1024


class DisallowedError(IgnoreRequest):
    is_final = True


class RobotsMiddleware(ContextComponent):
    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        if not crawler.settings.getbool("ROBOTSTXT_OBEY"):
            raise NotConfigured
        self._agent = crawler.settings["ROBOTSTXT_USER_AGENT"] or crawler.settings["BOT_NAME"]
        self._day = self.context.today()
        self._rules: dict[str, Protego] = {}
        self._fetching: dict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def process_request(self, request: Request) -> None:
        is_batch = request.meta.get("is_batch")
        is_exempt = request.meta.get("dont_obey_robotstxt") or (is_batch and not self.config.api_obeys_robots)
        if is_exempt or not request.url.startswith("http"):
            return
        if await self.allows(request):
            return
        self.crawler.stats.inc_value("robotstxt/forbidden")
        if WORK not in request.meta:
            logger.info("Forbidden by robots.txt: %s", request)
        raise DisallowedError("forbidden by robots.txt")

    async def allows(self, request: Request) -> bool:
        if self._day != self.context.today():
            self._day, self._rules = self.context.today(), {}
        address = urlparse_cached(request)
        origin = f"{address.scheme}://{address.netloc}"
        if origin not in self._rules:
            await self._learn(
                origin, is_needed=origin == self.context.origin and not request.meta.get("is_batch")
            )
        return bool(self._rules[origin].can_fetch(request.url, self._agent))

    async def _learn(self, origin: str, *, is_needed: bool) -> None:
        """If the file cannot be read, the request fails, and so does a crawl that needs this host."""
        async with self._fetching[origin]:
            if self.context.lifecycle.is_over:
                raise StoppedError
            if origin in self._rules:
                return
            try:
                self._rules[origin] = Protego.parse(await self._fetch(origin))
            except (StoppedError, PostponedError):
                raise
            except Exception as error:
                problem = StoreUnreachableError(f"cannot read {origin}/robots.txt: {cause(error)}")
                if not is_needed:
                    raise problem from error
                self.context.fail(problem)
                raise StoppedError from error

    async def _fetch(self, origin: str) -> str:
        request = _request(f"{origin}/robots.txt")
        while (response := await self._download(request)).status in REDIRECTS:
            url = urljoin(response.url, redirects.location_of(response))
            if urlsplit(url).hostname != urlsplit(origin).hostname:
                raise StoreUnreachableError("it redirects to another host")
            request = redirects.follow(response, _request(url))
        rules = response.body[:ROBOTS_BYTES] if response.status == 200 else b""
        return rules.decode("utf-8-sig", "replace")

    async def _download(self, request: Request) -> Response:
        for waited in range(SERVER_ERROR_TRIES):
            await self.context.lifecycle.sleep(waited)
            response = await self.crawler.engine.download_async(request.copy())
            if response.status < 500 and response.status != 429:
                return response
        raise StoreUnreachableError(f"HTTP {response.status}")


def _request(url: str) -> Request:
    left_to_us = dict.fromkeys(("dont_obey_robotstxt", "dont_redirect", "dont_retry", "allow_offsite"), True)
    return Request(url, NO_CALLBACK, meta=left_to_us | {"download_timeout": ROBOTS_SECONDS})
