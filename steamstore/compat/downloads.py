"""A released mixin for download handlers. Ours now wraps whichever handler DOWNLOAD_HANDLERS_BASE names."""

from scrapy import Request
from scrapy.core.downloader.handlers.base import BaseDownloadHandler
from scrapy.http import Response

from steamstore.worker.context import CrawlContext
from steamstore.worker.download import GRACE_SECONDS


class Interruptible(BaseDownloadHandler):
    """Mix in before any handler."""

    async def download_request(self, request: Request) -> Response:
        async with CrawlContext.of(self.crawler).lifecycle.interruptible(GRACE_SECONDS):
            return await super().download_request(request)  # type: ignore[safe-super]
