"""Scrapy's own HTTP download handler, made to let go when the crawl stops."""

from typing import Any

from scrapy import Request
from scrapy.core.downloader.handlers.base import BaseDownloadHandler
from scrapy.crawler import Crawler
from scrapy.http import Response
from scrapy.utils.misc import build_from_crawler, load_object

from steamstore.worker.context import CrawlContext

# A request has cost budget once it is sent, so it gets a moment to finish.
GRACE_SECONDS = 1.0


class DownloadHandler(BaseDownloadHandler):
    """Wraps the handler that Scrapy would use: aiohttp's, or Twisted's if the reactor is enabled."""

    lazy = True

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._lifecycle = CrawlContext.of(crawler).lifecycle
        usual = load_object(crawler.settings["DOWNLOAD_HANDLERS_BASE"]["https"])
        # Scrapy would warn at every start that its default handler is experimental.
        self._handler: Any = build_from_crawler(
            type(usual.__name__, (usual,), {"experimental": False}), crawler
        )
        if session := getattr(self._handler, "_session", None):
            # aiohttp sends a request again when its connection drops, which would go round the budget.
            # There is no public switch: https://github.com/aio-libs/aiohttp/issues/10790
            session._retry_connection = False

    async def download_request(self, request: Request) -> Response:
        async with self._lifecycle.interruptible(GRACE_SECONDS):
            return await self._download(request)

    async def _download(self, request: Request) -> Response:
        response: Response = await self._handler.download_request(request)
        return response

    async def close(self) -> None:
        await self._handler.close()
