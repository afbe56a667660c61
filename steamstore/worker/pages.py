"""Downloading and reading store pages, for the scanners, the explorer and jobs alike."""

from urllib.parse import urljoin

from scrapy import Request
from scrapy.http import Response

from steamstore import redirects
from steamstore.archive.pages import Purpose
from steamstore.frontier.tasks import Task
from steamstore.items import Kind, Product, ProductKey
from steamstore.steam.addresses import localized, product_key
from steamstore.steam.document import Document, parse_html
from steamstore.steam.pages import read_page
from steamstore.steam.verdict import REDIRECTS, Verdict, findings_of, judge_page, judge_redirect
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
MAX_REDIRECTS = redirects.MAX_REDIRECTS
cookie_header = redirects.cookie_header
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
        page = self.page_of(work, response, purpose=Purpose.SCAN, asked=[key])
        if page.status in REDIRECTS:
            verdict = judge_redirect(key, page.url, page.location)
        elif page.status == 200:
            verdict = judge_page(key, read_page(document or parse_html(page.body)))
        else:
            verdict = Verdict(reason=f"HTTP {page.status}")
        if verdict.follow:
            return self.follow(work, response, verdict.follow)
        days = {"day": page.day, "price_day": page.price_day}
        findings = findings_of(key, verdict, country=page.country, seen_at=page.fetched_at, **days)
        findings.discovered += [
            each for scan in findings.scans if scan.product for each in packages_of(scan.product)
        ]
        return Result.of(work, findings)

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


def packages_of(product: Product) -> list[ProductKey]:
    """Only kinds that are scanned later, so that apps, bundles and subs, in that order, leave nothing due."""
    bundles = product.bundle_ids if product.kind is Kind.APP else []
    subs = product.sub_ids if product.kind is not Kind.SUB else []
    return [ProductKey(Kind.BUNDLE, each) for each in bundles] + [ProductKey(Kind.SUB, each) for each in subs]
