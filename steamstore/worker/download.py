"""Scrapy's aiohttp download handler, made to let go when the worker stops."""

from typing import Any

from scrapy import Request
from scrapy.core.downloader.handlers._aiohttp import AiohttpDownloadHandler
from scrapy.core.downloader.handlers.base import BaseDownloadHandler
from scrapy.crawler import Crawler
from scrapy.http import Headers, Response

from steamstore.worker.spider import WorkerSpider

# A request has cost budget once it is sent, so it gets a moment to finish.
GRACE_SECONDS = 1.0


class Interruptible(BaseDownloadHandler):
    """Mix in before any handler."""

    async def download_request(self, request: Request) -> Response:
        spider = self.crawler.spider
        if not isinstance(spider, WorkerSpider):
            return await super().download_request(request)  # type: ignore[safe-super]
        async with spider.lifecycle.interruptible(GRACE_SECONDS):
            return await super().download_request(request)  # type: ignore[safe-super]


class DownloadHandler(Interruptible, AiohttpDownloadHandler):
    experimental = False
    lazy = True

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        # Its own second try on a dropped connection would go round the budget.
        self._session._retry_connection = False
        send = self._session.request

        def send_without_empty_body(*address: Any, data: bytes, **options: Any) -> Any:
            # Given b"", aiohttp starts a task to write it, and adds a Content-Length to the GET.
            return send(*address, data=data or None, **options)

        self._session.request = send_without_empty_body  # type: ignore[assignment, method-assign]

    @staticmethod
    def _request_headers(request: Request) -> Headers:
        """Copied only if there is something to leave out."""
        if "proxy" in request.meta:
            return AiohttpDownloadHandler._request_headers(request)
        return request.headers
