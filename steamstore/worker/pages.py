"""Downloading and reading store pages, for the scanners, the explorer and jobs alike."""

from urllib.parse import urljoin

from scrapy import Request
from scrapy.http import Response

from steamstore import redirects
from steamstore.archive.pages import Purpose
from steamstore.frontier.tasks import Task
from steamstore.items import ProductKey
from steamstore.steam.addresses import localized, product_key
from steamstore.steam.document import Document
from steamstore.steam.interpreter import interpret
from steamstore.worker.guard import Guard
from steamstore.worker.rows import RowClaims
from steamstore.worker.spider import WorkerSpider
from steamstore.worker.work import Result, Work

AGE_COOKIES = {
    "birthtime": "315532801",
    "lastagecheckage": "1-January-1980",
    "wants_mature_content": "1",
    "mature_content": "1",
}
_AGE_HEADER = redirects.cookie_header(AGE_COOKIES)


class PageSpider(WorkerSpider):
    """Redirects are decided here, not by Scrapy: most of them are the answer, and following costs budget."""

    def configure(self) -> None:
        super().configure()
        self.rows = RowClaims(self)
        self._guard = Guard(self.config.guard_share)

    def page_request(self, work: Work, path: str) -> Request:
        return self._store_request(work, self.config.store_url + path)

    def lone_request(self, url: str) -> Request:
        return self._store_request(Work(task=Task(url.removeprefix(self.origin)), row=product_key(url)), url)

    def follow(self, work: Work, response: Response, path: str) -> Request | Result:
        """Go on to where a redirect within the store leads."""
        try:
            return redirects.follow(response, self._store_request(work, urljoin(response.url, path)))
        except redirects.RedirectLoopError as error:
            return self.failed(work, str(error))

    def scan(
        self, work: Work, key: ProductKey, response: Response, document: Document | None = None
    ) -> Result | Request:
        findings, path = interpret(self.page_of(work, response, purpose=Purpose.SCAN, asked=[key]), document)
        return self.follow(work, response, path) if path else Result.of(work, findings)

    def let_through(self, result: Result, response: Response | None) -> list[Result]:
        passed = self._guard.review(result, response)
        if not self._guard.is_alarmed:
            return passed
        if not self.lifecycle.is_over:
            self.fail(self._guard.alarm(self.config.data_dir / "samples" / self.day.isoformat()))
        # Recorded as failures, these rows come back mixed with healthy ones, too thinly to raise the alarm.
        # So a publisher that really withdraws a run of neighbouring ids stops only one crawl.
        return passed + [self.failed(held.work, "held back by the guard") for held in self._guard.take_held()]

    def let_rest_through(self) -> list[Result]:
        return self._guard.take_held()

    def _store_request(self, work: Work, url: str) -> Request:
        return self.request(
            work, localized(url, self.config.country, self.config.language), headers=_AGE_HEADER
        )
