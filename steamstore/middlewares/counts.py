"""The downloader's statistics. Scrapy's own middleware serializes every request only to count its bytes."""

from scrapy import Request
from scrapy.http import Response

from steamstore.worker.component import Component


class CountsMiddleware(Component):
    def process_response(self, request: Request, response: Response) -> Response:
        if "cached" in response.flags:
            return response
        stats = self.crawler.stats
        stats.inc_value("downloader/request_count")
        stats.inc_value(f"downloader/response_status_count/{response.status}")
        stats.inc_value("downloader/response_bytes", len(response.body))
        return response

    def process_exception(self, request: Request, exception: Exception) -> None:
        self.crawler.stats.inc_value(f"downloader/exception_type_count/{type(exception).__name__}")
