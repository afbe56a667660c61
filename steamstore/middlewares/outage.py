"""A store that is down is no product's fault, so it costs none of them an attempt."""

import asyncio

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import (
    CannotResolveHostError,
    DownloadConnectionRefusedError,
    DownloadFailedError,
    DownloadTimeoutError,
)
from scrapy.http import Response

from steamstore.errors import StoreUnreachableError, UnreachableError, innermost
from steamstore.frontier.scheduler import WORK
from steamstore.text import cause
from steamstore.worker.component import Component
from steamstore.worker.lifecycle import Outage, PostponedError, StoppedError
from steamstore.worker.pages import PageSpider

# When this many addresses fail in a row, a sound page tells whether they or the store are to blame.
FAULTS_TO_PROBE = 8
_UNREACHABLE = (CannotResolveHostError, DownloadConnectionRefusedError)
_FAULTS = (DownloadFailedError, DownloadTimeoutError)


class StoreOutageMiddleware(Component):
    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._prefix = self.spider.origin + "/"
        self._has_answered = False
        self._outage: Outage | None = None
        self._sound_page = Request(self._prefix)
        self._faulty: set[str] = set()
        self._recoveries = 0
        self._probing = asyncio.Lock()

    async def process_response(self, request: Request, response: Response) -> Request | Response:
        if not request.url.startswith(self._prefix):
            return response
        if response.status >= 500:
            return request.copy() if await self._was_outage(request) else response
        self._outage = None
        self._faulty.clear()
        if WORK in request.meta:
            self._has_answered = True
            self._sound_page = request if response.status == 200 else self._sound_page
        return response

    async def process_exception(self, request: Request, exception: Exception) -> Request | None:
        if isinstance(exception, DownloadFailedError) and not request.meta.get("was_dropped"):
            # The server may have closed an idle connection just as it was used again.
            return request.replace(meta={**request.meta, "was_dropped": True})
        if not request.url.startswith(self._prefix):
            return None
        if isinstance(exception, _UNREACHABLE):
            await self._wait(_reason(exception))
            return request.copy()
        return request.copy() if isinstance(exception, _FAULTS) and await self._was_outage(request) else None

    async def _was_outage(self, failed: Request) -> bool:
        """Whether the store as a whole was down, in which case this has waited for its return."""
        if WORK not in failed.meta or not isinstance(self.spider, PageSpider):
            return False
        # A job's page has no tomorrow, and may be the only one, so its second fault is looked into.
        is_urgent = self.spider.name == "jobs" and failed.url in self._faulty
        self._faulty.add(failed.url)
        recoveries = self._recoveries
        async with self._probing:
            if len(self._faulty) >= (1 if is_urgent else FAULTS_TO_PROBE):
                was_down = False
                while fault := await self._probe():
                    was_down = True
                    await self._wait(fault)
                self._faulty.clear()
                self._recoveries += was_down
        return self._recoveries > recoveries

    async def _probe(self) -> str | None:
        probe = Request(self._sound_page.url, headers=self._sound_page.headers)
        try:
            response = await self.crawler.engine.download_async(probe)
        except _FAULTS as error:
            return "it does not answer" if isinstance(error, DownloadTimeoutError) else _reason(error)
        except (StoppedError, PostponedError):
            raise
        except Exception:
            # A page that is forbidden or too large says nothing of an outage.
            return None
        return f"HTTP {response.status}" if response.status >= 500 else None

    async def _wait(self, reason: str) -> None:
        error = StoreUnreachableError(f"cannot reach {self.spider.origin}: {reason}")
        try:
            if not self._has_answered:
                raise error
            if self._outage is None:
                self._outage = Outage(self.config.outage_seconds)
                self.spider.logger.warning("Waiting up to %g s: %s", self.config.outage_seconds, error)
            await self.spider.lifecycle.sleep(self._outage.next_wait(error))
        except UnreachableError as final:
            self.spider.fail(final)
        if self.spider.lifecycle.is_over:
            raise StoppedError


def _reason(error: BaseException) -> str:
    """The system's own words, without the HTTP client's wrapping."""
    error = innermost(error)
    return "connection refused" if isinstance(error, ConnectionRefusedError) else cause(error)
