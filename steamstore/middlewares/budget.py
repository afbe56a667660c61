"""Every request waits for its turn in the shared budget, and a refusal pauses the whole egress."""

import asyncio
import time
from collections import defaultdict
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from functools import partial

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Response
from scrapy.utils.httpobj import urlparse_cached

from steamstore.frontier.throttle import SEARCH_SHARE
from steamstore.worker.component import Component

# How stale a worker's knowledge of other workers' refusals may be when it sends a request.
PAUSE_CHECK_SECONDS = 0.25
PAUSE_POLL_SECONDS = 5
# A 403 that does not look like Steam's block is taken for one this often, and then for the page's own.
BARE_403_PAUSES = 2


class BudgetMiddleware(Component):
    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        # A worker books one turn at a time in a lane, so that workers take turns fairly.
        self._lanes: dict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._checking = asyncio.Lock()
        self._clear_until = 0.0

    async def process_request(self, request: Request) -> None:
        rate = self.config.rate
        if not self._is_steam(request):
            await self._take_turn_elsewhere(urlparse_cached(request).netloc)
            return
        if not rate and time.monotonic() < self._clear_until:
            return
        address = urlparse_cached(request)
        async with self.spider.shift.interruptible():
            if not rate:
                await self._sit_out_pause()
            elif address.path.startswith("/search"):
                lane = f"{address.netloc}:search"
                # The lane stays shut until the request has its turn at the host too.
                async with self._lanes[lane]:
                    await self._book(lane, rate * SEARCH_SHARE)
                    await self._take_turn(address.netloc, rate)
            else:
                await self._take_turn(address.netloc, rate)

    async def process_response(self, request: Request, response: Response) -> Request | Response:
        if response.status == 429 and not self._is_steam(request):
            throttle = self.spider.throttle.of_host(urlparse_cached(request).netloc)
            await self.ask(lambda: throttle.pause(retry_after(response)))
        if not self._is_refusal(request, response):
            return response
        self._clear_until = 0
        self.crawler.stats.inc_value(f"budget/refused/{response.status}")
        async with self._checking:
            seconds, is_new = await self.ask(lambda: self.spider.throttle.pause(retry_after(response)))
            self._clear_until = 0
        if is_new:
            self.spider.logger.warning(
                "Refused with HTTP %d: pausing for %.0f s, then going slower", response.status, seconds
            )
        return request.replace(meta={**request.meta, "refusals": request.meta.get("refusals", 0) + 1})

    def _is_refusal(self, request: Request, response: Response) -> bool:
        if response.status not in (403, 429):
            return False
        is_steam = self._is_steam(request)
        if not is_steam or response.status == 429 or b"access denied" in response.body[:2000].lower():
            return is_steam
        is_page = not request.meta.get("is_batch") and not request.meta.get("dont_obey_robotstxt")
        return is_page and request.meta.get("refusals", 0) < BARE_403_PAUSES

    def _is_steam(self, request: Request) -> bool:
        return request.url.startswith((f"{self.config.store_url}/", f"{self.config.api_url}/"))

    async def _take_turn_elsewhere(self, host: str) -> None:
        """Another host has pauses of its own, and no part in Steam's."""
        book = partial(self.spider.throttle.of_host(host).book, "all", self.config.rate)
        async with self.spider.shift.interruptible(), self._lanes[host]:
            while (turn := await self.ask(book)).paused:
                await asyncio.sleep(min(turn.paused, PAUSE_POLL_SECONDS))
            await asyncio.sleep(turn.wait)

    async def _take_turn(self, lane: str, rate: float) -> None:
        async with self._lanes[lane]:
            await self._book(lane, rate)

    async def _book(self, lane: str, rate: float) -> None:
        while True:
            turn = await self.ask(lambda: self.spider.throttle.book(lane, rate))
            if turn.paused:
                self._clear_until = 0
            else:
                self._clear_until = time.monotonic() + PAUSE_CHECK_SECONDS
                await asyncio.sleep(turn.wait)
            if not await self._sit_out_pause() and not turn.paused:
                return

    async def _sit_out_pause(self) -> bool:
        """Returns whether there was one."""
        was_paused = False
        while time.monotonic() >= self._clear_until:
            async with self._checking:
                if time.monotonic() < self._clear_until:
                    break
                paused = (await self.ask(self.spider.throttle.look)).paused
                if not paused:
                    self._clear_until = time.monotonic() + PAUSE_CHECK_SECONDS
                    break
            was_paused = True
            await asyncio.sleep(min(paused, PAUSE_POLL_SECONDS))
        return was_paused


def retry_after(response: Response) -> float | None:
    """The seconds that the header asks for, as a number or as a date."""
    value = (response.headers.get("Retry-After") or b"").decode("latin-1").strip()
    if value.isascii() and value.replace(".", "", 1).isdigit():
        return float(value)
    try:
        moment = parsedate_to_datetime(value)
    except ValueError:
        return None
    seconds = (moment.replace(tzinfo=moment.tzinfo or UTC) - datetime.now(UTC)).total_seconds()
    return seconds if seconds > 0 else None
