"""A store that cannot be reached is no product's fault, so it costs none of them an attempt."""

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import CannotResolveHostError, DownloadConnectionRefusedError
from scrapy.http import Response

from steamstore.errors import StoreUnreachableError, UnreachableError, innermost
from steamstore.text import cause
from steamstore.worker.component import Component
from steamstore.worker.shift import Outage, StoppedError


class StoreOutageMiddleware(Component):
    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._has_answered = False
        self._outage: Outage | None = None

    def process_response(self, request: Request, response: Response) -> Response:
        if request.url.startswith(self.spider.origin + "/"):
            self._has_answered, self._outage = True, None
        return response

    async def process_exception(self, request: Request, exception: Exception) -> Request | None:
        is_unreachable = isinstance(exception, CannotResolveHostError | DownloadConnectionRefusedError)
        if not is_unreachable or not request.url.startswith(self.spider.origin + "/"):
            return None
        error = StoreUnreachableError(f"cannot reach {self.spider.origin}: {_reason(exception)}")
        try:
            if not self._has_answered:
                raise error
            if self._outage is None:
                self._outage = Outage(self.config.outage_seconds)
                self.spider.logger.warning("Waiting up to %g s: %s", self.config.outage_seconds, error)
            await self.spider.shift.sleep(self._outage.next_wait(error))
        except UnreachableError as final:
            self.spider.fail(final)
        if self.spider.shift.is_over:
            raise StoppedError
        return request.copy()


def _reason(error: BaseException) -> str:
    """The system's own words, without the HTTP client's wrapping."""
    error = innermost(error)
    return "connection refused" if isinstance(error, ConnectionRefusedError) else cause(error)
