"""Scrapy's aiohttp download handler, which measures fastest, made to let go when the worker stops."""

from scrapy import Request
from scrapy.core.downloader.handlers._aiohttp import AiohttpDownloadHandler
from scrapy.core.downloader.handlers.base import BaseDownloadHandler
from scrapy.http import Response

from steamstore.worker.spider import WorkerSpider

# A request has cost budget once it is sent, so it gets a moment to finish.
GRACE_SECONDS = 1.0


class Interruptible(BaseDownloadHandler):
    """Mix in before any handler."""

    async def download_request(self, request: Request) -> Response:
        spider = self.crawler.spider
        if not isinstance(spider, WorkerSpider):
            return await super().download_request(request)  # type: ignore[safe-super]
        async with spider.shift.interruptible(GRACE_SECONDS):
            return await super().download_request(request)  # type: ignore[safe-super]


class DownloadHandler(Interruptible, AiohttpDownloadHandler):
    experimental = False
    lazy = True
