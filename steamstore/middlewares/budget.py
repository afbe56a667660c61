"""Every request waits for its turn in the shared budget, and a refusal pauses the whole egress."""

import asyncio
import logging
import time
from collections import Counter, defaultdict
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from functools import partial

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Response
from scrapy.http.request import NO_CALLBACK
from scrapy.utils.httpobj import urlparse_cached

from steamstore.frontier.throttle import SEARCH_SHARE
from steamstore.worker.component import ContextComponent
from steamstore.worker.lifecycle import PostponedError

logger = logging.getLogger(__name__)

# How stale a worker's knowledge of other workers' refusals may be when it sends a request.
PAUSE_CHECK_SECONDS = 0.25
PAUSE_POLL_SECONDS = 5
# A 403 without the text of Steam's block pauses the egress this often, and is then the page's failure.
BARE_403_PAUSES = 2
# A 403 with that text is the page's failure after this many pauses, if the home page is served meanwhile.
BLOCK_PAUSES = 4
REMEMBERED_ADDRESSES = 10_000


class BudgetMiddleware(ContextComponent):
    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        # A worker books one turn at a time in a lane, so that workers take turns fairly.
        self._lanes: dict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._checking = asyncio.Lock()
        self._clear_until = 0.0
        self._pauses_met = 0
        self._forbidden: Counter[str] = Counter()

    async def process_request(self, request: Request) -> None:
        rate = self.config.rate
        if not request.url.startswith("http"):
            return
        if not self._is_steam(request):
            await self._take_turn_elsewhere(urlparse_cached(request).netloc)
            return
        if not rate and time.monotonic() < self._clear_until:
            return
        address = urlparse_cached(request)
        async with self.context.lifecycle.interruptible():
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
            throttle = self.context.throttle.of_host(urlparse_cached(request).netloc)
            await self.ask(lambda: throttle.pause(retry_after(response)))
        pauses_met = self._pauses_met
        is_refusal = response.status in (403, 429) and await self._is_refusal(request, response)
        if self._pauses_met > pauses_met:
            # The home page had to wait out a pause, so this answer is out of date.
            return request.replace(dont_filter=True)
        if not is_refusal:
            return response
        self._clear_until = 0
        self._pauses_met += 1
        self.crawler.stats.inc_value(f"budget/refused/{response.status}")
        async with self._checking:
            seconds, is_new = await self.ask(lambda: self.context.throttle.pause(retry_after(response)))
            self._clear_until = 0
        if is_new:
            logger.warning(
                "Refused with HTTP %d: pausing for %.0f s, then going slower", response.status, seconds
            )
        return request.replace(dont_filter=True)

    async def _is_refusal(self, request: Request, response: Response) -> bool:
        """Whether a 403 or 429 is about the egress, and not about this one page."""
        is_steam = self._is_steam(request)
        if not is_steam or response.status == 429:
            return is_steam
        is_block = b"access denied" in response.body[:2000].lower()
        if request.meta.get("is_batch") or request.meta.get("is_optional") or request.callback is NO_CALLBACK:
            return is_block
        if len(self._forbidden) > REMEMBERED_ADDRESSES:
            self._forbidden.clear()
        self._forbidden[request.url] += 1
        if self._forbidden[request.url] <= (BLOCK_PAUSES if is_block else BARE_403_PAUSES):
            return True
        return is_block and not await self._is_home_served()

    async def _is_home_served(self) -> bool:
        response = await self.crawler.engine.download_async(
            Request(f"{self.config.store_url}/", NO_CALLBACK, meta={"dont_cache": True, "dont_retry": True})
        )
        return response.status < 400

    def _is_steam(self, request: Request) -> bool:
        return request.url.startswith((f"{self.config.store_url}/", f"{self.config.api_url}/"))

    async def _take_turn_elsewhere(self, host: str) -> None:
        """Another host has pauses of its own, and no part in Steam's."""
        throttle = self.context.throttle.of_host(host)
        async with self.context.lifecycle.interruptible(), self._lanes[host]:
            while True:
                turn = await self.ask(partial(throttle.book, "all", self.config.rate))
                if turn.wait:
                    await asyncio.sleep(turn.wait)
                    turn = await self.ask(throttle.look)
                if not turn.paused:
                    return
                await self._wait(turn.paused)

    async def _take_turn(self, lane: str, rate: float) -> None:
        async with self._lanes[lane]:
            await self._book(lane, rate)

    async def _book(self, lane: str, rate: float) -> None:
        while True:
            turn = await self.ask(lambda: self.context.throttle.book(lane, rate))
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
                paused = (await self.ask(self.context.throttle.look)).paused
                if not paused:
                    self._clear_until = time.monotonic() + PAUSE_CHECK_SECONDS
                    break
            was_paused = True
            self._pauses_met += 1
            await self._wait(paused)
        return was_paused

    async def _wait(self, paused: float) -> None:
        if not self.context.waits_out_pauses:
            raise PostponedError(paused)
        await asyncio.sleep(min(paused, PAUSE_POLL_SECONDS))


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
