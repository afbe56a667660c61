"""Released Scrapy components that the settings no longer name."""

from scrapy import Request
from scrapy.core.downloader.handlers.base import BaseDownloadHandler
from scrapy.http import Response
from scrapy.statscollectors import MemoryStatsCollector

from steamstore.worker.context import CrawlContext
from steamstore.worker.download import GRACE_SECONDS


class Interruptible(BaseDownloadHandler):
    """Mix in before any handler."""

    async def download_request(self, request: Request) -> Response:
        async with CrawlContext.of(self.crawler).lifecycle.interruptible(GRACE_SECONDS):
            return await super().download_request(request)  # type: ignore[safe-super]


class PlainStats(MemoryStatsCollector):
    """It saved too little CPU to be worth overriding Scrapy's attribute access."""
