"""Keeps a priority class's delay between requests to one host. The shared budget applies on top of it."""

import asyncio
from collections import defaultdict
from contextlib import suppress

from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured
from scrapy.utils.httpobj import urlparse_cached

from steamstore.errors import UnreachableError
from steamstore.frontier.throttle import Pace
from steamstore.worker.component import Component
from steamstore.worker.work import WORK


class PaceMiddleware(Component):
    """A request holds its lane from before its turn in the budget until it has been answered."""

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        if not self.worker.has_delays:
            raise NotConfigured
        self._queues: dict[tuple[str, str], asyncio.Lock] = defaultdict(asyncio.Lock)
        self._inside: dict[Request, tuple[asyncio.Lock, Pace]] = {}
        self._leaving: set[asyncio.Task[None]] = set()
        # A signal, as a refusal is turned back before it reaches `process_response`.
        crawler.signals.connect(self._leave, signals.response_downloaded)
        crawler.signals.connect(self._close, signals.spider_closed)

    async def process_request(self, request: Request) -> None:
        rules = self.worker.class_of(request.meta[WORK]) if WORK in request.meta else None
        if not (rules and rules.delay):
            return
        host = urlparse_cached(request).netloc
        queue, pace = self._queues[host, rules.name], rules.pace(self.worker.redis, host, self.worker.id)
        async with self.worker.lifecycle.interruptible():
            await queue.acquire()
            self._inside[request] = queue, pace
            while wait := await self.ask(pace.enter):
                await asyncio.sleep(wait)

    def process_exception(self, request: Request, exception: Exception) -> None:
        self._leave(request)

    def _leave(self, request: Request) -> None:
        if lane := self._inside.pop(request, None):
            task = asyncio.create_task(self._shut(*lane))
            self._leaving.add(task)
            task.add_done_callback(self._leaving.discard)

    async def _shut(self, queue: asyncio.Lock, pace: Pace) -> None:
        try:
            with suppress(UnreachableError):
                await asyncio.to_thread(pace.leave)
        finally:
            queue.release()

    async def _close(self) -> None:
        await asyncio.gather(*self._leaving)
