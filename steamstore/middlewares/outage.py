"""A store that is down, or shows a maintenance page, is no product's fault, so it costs none an attempt."""

import asyncio
from collections import defaultdict
from dataclasses import dataclass, field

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
from steamstore.steam.addresses import product_key
from steamstore.steam.interpreter import is_maintenance_page
from steamstore.text import cause
from steamstore.worker.component import Component
from steamstore.worker.lifecycle import Outage, PostponedError, StoppedError
from steamstore.worker.work import WORK

# When this many addresses fail in a row, a sound page tells whether they or the store are to blame.
FAULTS_TO_PROBE = 8
# How long a maintenance page is waited out when no product's page has been seen at all.
FIRST_PATIENCE_SECONDS = 20
MAINTENANCE = "it shows a maintenance or error page"
_UNREACHABLE = (CannotResolveHostError, DownloadConnectionRefusedError)
_FAULTS = (DownloadFailedError, DownloadTimeoutError)


class SourceDownError(StoreUnreachableError):
    """One source of the sweeps has stayed down for longer than is waited."""

    is_final = True


@dataclass(slots=True)
class _Route:
    """The store's pages, or one source of the sweeps. Each can be down while the others answer."""

    sound: Request | None = None
    """The latest request that was answered well. For pages, a product's is preferred."""
    has_answered: bool = False
    faulty: set[str] = field(default_factory=set)
    outage: Outage | None = None
    recoveries: int = 0
    probing: asyncio.Lock = field(default_factory=asyncio.Lock)


class StoreOutageMiddleware(Component):
    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._prefix = self.spider.origin + "/"
        self._routes: dict[str | None, _Route] = defaultdict(_Route)

    async def process_response(self, request: Request, response: Response) -> Request | Response:
        if not self._is_watched(request) or "is_probe" in request.meta:
            return response
        route = self._route_of(request)
        if fault := _fault_of(request, response):
            return request.copy() if await self._was_outage(request, fault) else response
        route.outage = None
        route.faulty.clear()
        if WORK in request.meta:
            route.has_answered = True
            if response.status == 200 and (_is_product(request) or not _is_product(route.sound)):
                route.sound = request
        return response

    async def process_exception(self, request: Request, exception: Exception) -> Request | None:
        if isinstance(exception, DownloadFailedError) and not request.meta.get("was_dropped"):
            # The server may have closed an idle connection just as it was used again.
            return request.replace(meta={**request.meta, "was_dropped": True})
        if not self._is_watched(request):
            return None
        if isinstance(exception, _UNREACHABLE):
            await self._wait(request, _reason(exception))
            return request.copy()
        is_outage = isinstance(exception, _FAULTS) and await self._was_outage(request, _reason(exception))
        return request.copy() if is_outage else None

    def _is_watched(self, request: Request) -> bool:
        return "source" in request.meta or request.url.startswith(self._prefix)

    def _route_of(self, request: Request) -> _Route:
        return self._routes[request.meta.get("source")]

    async def _was_outage(self, failed: Request, fault: str) -> bool:
        """Whether the route as a whole was down, in which case this has waited for its return."""
        route = self._route_of(failed)
        if WORK not in failed.meta or (probe := self._probe_for(failed, fault)) is None:
            return False
        # A sweep has few requests, and a job's page may be the only one.
        is_urgent = "source" in failed.meta or (
            self.spider.probes_second_fault and failed.url in route.faulty
        )
        route.faulty.add(failed.url)
        recoveries = route.recoveries
        async with route.probing:
            if len(route.faulty) >= (1 if is_urgent else FAULTS_TO_PROBE):
                was_down = False
                while found := await self._probe(probe):
                    was_down = True
                    await self._wait(failed, found)
                    probe = self._probe_for(failed, fault) or probe
                route.faulty.clear()
                route.outage = None
                route.recoveries += was_down
        return route.recoveries > recoveries

    def _probe_for(self, failed: Request, fault: str) -> Request | None:
        sound = self._route_of(failed).sound
        if "source" in failed.meta:
            return sound or failed
        if self.spider.origin != self.config.store_url:
            return None
        if fault != MAINTENANCE:
            return sound or Request(self._prefix)
        if _is_product(sound):
            return sound
        # With no sound page to compare, products that read well before are the guard's to judge.
        return None if failed.meta[WORK].scan_state.was_read else failed

    async def _probe(self, model: Request) -> str | None:
        meta = {name: each for name, each in model.meta.items() if name in ("source", "is_batch", "archive")}
        probe = Request(model.url, headers=model.headers, meta={**meta, "is_probe": True, "dont_cache": True})
        try:
            return _fault_of(probe, await self.crawler.engine.download_async(probe))
        except _FAULTS as error:
            return "it does not answer" if isinstance(error, DownloadTimeoutError) else _reason(error)
        except (StoppedError, PostponedError, SourceDownError):
            raise
        except Exception:
            # A page that is forbidden or too large says nothing of an outage.
            return None

    async def _wait(self, request: Request, reason: str) -> None:
        route, source = self._route_of(request), request.meta.get("source")
        place = request.url.partition("?")[0] if source else self.spider.origin
        error = StoreUnreachableError(f"cannot reach {place}: {reason}")
        patience = self.config.outage_seconds
        if reason == MAINTENANCE and not (source or _is_product(route.sound)):
            patience = min(patience, FIRST_PATIENCE_SECONDS)
        elif not (source or route.has_answered):
            # A store that is missing from the start is likelier a wrong address than an outage.
            self.worker.fail(error)
            raise StoppedError
        if route.outage is None:
            route.outage = Outage(patience)
            self.spider.logger.warning("Waiting up to %g s: %s", patience, error)
        self.worker.lifecycle.outages += 1
        try:
            await self.worker.lifecycle.sleep(route.outage.next_wait(error))
        except UnreachableError as final:
            if source:
                # The sweep may have another source, and pages may still be served.
                raise SourceDownError(str(final)) from None
            self.worker.fail(final)
        finally:
            self.worker.lifecycle.outages -= 1
        if self.worker.lifecycle.is_over:
            raise StoppedError


def _is_product(request: Request | None) -> bool:
    return request is not None and product_key(request.url) is not None


def _fault_of(request: Request, response: Response) -> str | None:
    if response.status >= 500:
        return f"HTTP {response.status}"
    if response.status != 200:
        return None
    if "source" in request.meta:
        return MAINTENANCE if response.body[:200].lstrip().startswith(b"<") else None
    return MAINTENANCE if _is_product(request) and is_maintenance_page(response.body) else None


def _reason(error: BaseException) -> str:
    """The system's own words, without the HTTP client's wrapping."""
    error = innermost(error)
    return "connection refused" if isinstance(error, ConnectionRefusedError) else cause(error)
