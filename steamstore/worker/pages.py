"""Requesting and reading store pages, for the scanners, the explorer and jobs alike.

Redirects are decided here, not by Scrapy: most of them are the answer, and following one costs budget.
"""

from urllib.parse import urljoin

from scrapy import Request
from scrapy.http import Response

from steamstore.frontier.tasks import Task
from steamstore.items import ProductKey
from steamstore.steam.addresses import localized, product_key
from steamstore.steam.consistency import STATUS
from steamstore.steam.document import Document
from steamstore.steam.interpreter import interpret
from steamstore.steam.response import Purpose
from steamstore.worker import redirects
from steamstore.worker.spider import WorkerSpider
from steamstore.worker.work import Result, Work

AGE_COOKIES = {
    "birthtime": "315532801",
    "lastagecheckage": "1-January-1980",
    "wants_mature_content": "1",
    "mature_content": "1",
}
_AGE_HEADER = redirects.cookie_header(AGE_COOKIES)


class StorePages:
    def __init__(self, spider: WorkerSpider) -> None:
        self._spider = spider
        spider.worker.reads_pages = True

    def request(self, work: Work, path: str) -> Request:
        return self._request(work, self._spider.config.store_url + path)

    def lone_request(self, url: str) -> Request:
        task = Task(url.removeprefix(self._spider.origin))
        return self._request(Work(task=task, row=product_key(url)), url)

    def follow(self, work: Work, response: Response, path: str) -> Request | Result:
        """Go on to where a redirect within the store leads."""
        try:
            return redirects.follow(response, self._request(work, urljoin(response.url, path)))
        except redirects.RedirectLoopError as error:
            return self._spider.failed(work, str(error))

    def scan(
        self, work: Work, key: ProductKey, response: Response, document: Document | None = None
    ) -> Result | Request:
        """Read a product's page. Pass the `document` if it has been parsed already."""
        page = self._spider.page_of(work, response, purpose=Purpose.SCAN, asked=[key])
        findings, path = interpret(page, document)
        if any(each.mismatch and each.check == STATUS for each in findings.comparisons):
            self._spider.worker.bad_pages.append((key, _sample(response)))
        return self.follow(work, response, path) if path else Result.of(work, findings)

    def _request(self, work: Work, url: str) -> Request:
        config = self._spider.config
        return self._spider.request(
            work, localized(url, config.country, config.language), headers=_AGE_HEADER
        )


def _sample(response: Response) -> bytes:
    location = (response.headers.get("Location") or b"").replace(b">", b"%3E")
    note = b"<!-- HTTP %d %s -->\n" % (response.status, location)
    return response.body if response.status == 200 and response.body else note + response.body
