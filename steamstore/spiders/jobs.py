"""`scrapy crawl jobs`: work off the on-demand jobs."""

import math
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, ClassVar, cast

from scrapy import Request
from scrapy.http import HtmlResponse, Response

from steamstore.config import read_switch
from steamstore.errors import InputError
from steamstore.items import Findings, ProductKey, Progress
from steamstore.jobs.review_addresses import ReviewAddress
from steamstore.jobs.source import JobPages
from steamstore.jobs.url_policy import UrlPolicy
from steamstore.jobs.work import JobWork, visit_of
from steamstore.spiders.demand.job_pages import ReviewPages
from steamstore.steam.addresses import product_path
from steamstore.steam.document import Document, page_title, parse_html
from steamstore.steam.pages.verdict import REDIRECTS
from steamstore.steam.response import Page
from steamstore.storage.writes import Saved
from steamstore.worker import redirects
from steamstore.worker.due import UNREGISTERED
from steamstore.worker.pages import StorePages
from steamstore.worker.priority import Classes
from steamstore.worker.spider import WorkerSpider
from steamstore.worker.work import Result, Work
from steamstore.worker.worker import committed

MOST_DOWNLOADING = 128
QUIET_SECONDS = 5
# Of the client errors, only these may pass by themselves.
PASSING_ERRORS = (403, 408, 425, 429)


class JobsSpider(WorkerSpider):
    """Ends when no job is left to wait for. `-a forever=true` stays for new ones, from day to day."""

    name = "jobs"
    keeps_unimported = True
    # A job may have a single page, which no later day tries again.
    probes_second_fault = True
    # Requests that wait for one host must leave room for the others.
    custom_settings: ClassVar = {"CONCURRENT_REQUESTS": MOST_DOWNLOADING}  # type: ignore[misc]

    def __init__(self, *, forever: object = False, **arguments: Any) -> None:
        if arguments.keys() & {"class", "priority_class", "timezone"}:
            raise InputError("the jobs spider takes no class or timezone, as each job has its own")
        super().__init__(**arguments)
        self._is_forever = read_switch("forever", forever)
        self._release_at = math.inf

    def configure(self) -> None:
        super().configure()
        self._classes = Classes.load(self.config)
        self.url_policy = UrlPolicy(self.config)
        self.pages, self._reviews = StorePages(self), ReviewPages(self)
        worker = self.worker
        # Renewals must be frequent enough for the shortest lease.
        shortest = min(rules.unlock_after for rules in self._classes.values())
        worker.config = replace(self.config, lease_seconds=shortest)
        worker.has_delays, worker.waits_out_pauses, worker.outlives_day = True, False, self._is_forever
        # The work source limits each host by itself.
        worker.batch_size = worker.top_up_at = MOST_DOWNLOADING
        self.crawler.signals.connect(self._put_off_release, committed)

    def lone_request(self, url: str) -> Request:
        return self.pages.lone_request(url)

    # In a thread

    def prepare(self) -> None:
        self.work_source = JobPages(self.worker, self._classes, is_forever=self._is_forever)
        super().prepare()

    def start_requests(self) -> Iterator[Request]:
        """This spider may never end, so what the guard holds back is stored once it has held nothing new."""
        if time.monotonic() > self._release_at:
            self.worker.finish(Findings())
            self._release_at = math.inf
        return super().start_requests()

    def first_request(self, work: Work) -> Request:
        assert isinstance(work, JobWork)
        if address := self._reviews_of(work):
            return self._reviews.request(work, address)
        return self._request_for(work, work.url)

    # On the event loop

    def progress_of(self, result: Result) -> list[Progress]:
        if not isinstance(result.work, JobWork):
            return []
        address = self._reviews_of(result.work)
        return [visit_of(result), *(self._reviews.attempts(address, result) if address else ())]

    def page_of(self, work: Work, response: Response, **described: Any) -> Page:
        if not (address := self._reviews_of(work)):
            return super().page_of(work, response, **described)
        page = super().page_of(work, response, **self._reviews.described(address))
        page.body = address.source.redact(page.body)
        return page

    def _reviews_of(self, work: Work) -> ReviewAddress | None:
        return self.url_policy.reviews_at(work.url) if isinstance(work, JobWork) else None

    def _put_off_release(self, results: Sequence[Result], saved: Saved) -> None:
        if saved.held:
            delay = max(cast(JobWork, result.work).rules.delay for result in results)
            self._release_at = time.monotonic() + delay + QUIET_SECONDS

    def read(self, work: Work, response: Response) -> Result | Request:
        assert isinstance(work, JobWork)
        if self._is_forever:
            self.worker.day = self.worker.today()
        work.status, work.fetched_at = response.status, self.worker.seen_at(work)
        work.was_kept = bool(work.page and work.page.imports)
        if address := self._reviews_of(work):
            return self._reviews.read(work, address, response) or self._http_error(work, response.status)
        if (url := self.url_policy.identity(response.url)) != self.url_policy.identity(work.url):
            work.final_url = url
        document = self._document(response)
        if key := self.url_policy.product_at(url):
            outcome = self._read_product(work, key, response, document)
        else:
            outcome = self._read_page(work, response, document)
        if document and isinstance(outcome, Result) and not outcome.error:
            work.title = work.title or page_title(document)
            if work.depth < work.job.depth:
                work.links = self.url_policy.links(work.job, document, response.url)
        return outcome

    def _document(self, response: Response) -> Document | None:
        if response.status != 200:
            return None
        if self.url_policy.is_store(response.url):
            return parse_html(response.body)
        return parse_html(response.text.encode()) if isinstance(response, HtmlResponse) else None

    def _read_product(
        self, work: JobWork, key: ProductKey, response: Response, document: Document | None
    ) -> Result | Request:
        result = self.pages.scan(work, key, response, document)
        if isinstance(result, Request):
            return result
        if response.status in REDIRECTS and result.scans and (target := result.scans[0].redirects_to):
            work.passed += result.scans
            return self._go_on(work, response, product_path(target))
        for scan in result.scans:
            if scan.product:
                work.title = scan.product.title
        if not result.error:
            result.scans += work.passed
        return result

    def _read_page(self, work: JobWork, response: Response, document: Document | None) -> Result | Request:
        status = response.status
        if status in REDIRECTS and redirects.location_of(response):
            return self._go_on(work, response, redirects.location_of(response))
        if not 200 <= status < 300:
            return self._http_error(work, status)
        if document and document.refusal:
            return self.unimported(work, document.refusal)
        return Result(work=work)

    def _http_error(self, work: JobWork, status: int) -> Result:
        return self.failed(work, f"HTTP {status}", is_final=status < 500 and status not in PASSING_ERRORS)

    def _go_on(self, work: JobWork, response: Response, location: str) -> Result | Request:
        try:
            url = self.url_policy.resolve(location, response.url)
        except InputError as error:
            return self.failed(work, f"its redirect is not followed: {error}", is_final=True)
        if (key := self.url_policy.product_at(url)) != work.row:
            work.row, work.scan_state = key, UNREGISTERED
        return redirects.follow(response, self._request_for(work, url))

    def _request_for(self, work: Work, url: str) -> Request:
        """Only the store is sent its age cookies, a country and a language."""
        if self.url_policy.is_store(url):
            return self.pages.request(work, url.removeprefix(self.origin))
        return self.request(work, url)
