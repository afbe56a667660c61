"""`scrapy crawl jobs`: work off the on-demand jobs."""

import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any, ClassVar, cast

from scrapy import Request
from scrapy.http import HtmlResponse, Response
from sqlalchemy import Connection

from steamstore.config import read_switch
from steamstore.errors import InputError
from steamstore.items import ProductKey
from steamstore.jobs.classes import Classes, PriorityClass
from steamstore.jobs.dispatch import Dispatcher
from steamstore.jobs.url_policy import UrlPolicy
from steamstore.jobs.work import JobWork, visit_of
from steamstore.steam.addresses import product_key, product_path
from steamstore.steam.document import Document, page_title, parse_html
from steamstore.steam.verdict import REDIRECTS
from steamstore.storage.due import UNREGISTERED
from steamstore.storage.jobs.visits import save_visits
from steamstore.storage.writes import Saved
from steamstore.storage.writes.registry import ids_by_kind
from steamstore.worker.pages import MAX_REDIRECTS, PageSpider, location_of
from steamstore.worker.scanner import packages_of
from steamstore.worker.work import Result, Work

MOST_DOWNLOADING = 128
BUSY_PRODUCT_SECONDS = 0.5
QUIET_SECONDS = 5
# Of the client errors, only these may pass by themselves.
PASSING_ERRORS = (403, 408, 425, 429)


class JobsSpider(PageSpider):
    """Ends when no job is left to wait for. `-a forever=true` stays for new ones, from day to day."""

    name = "jobs"
    keeps_unimported = True
    waits_out_pauses = False
    # Requests that wait for one host must leave room for the others.
    custom_settings: ClassVar = {"CONCURRENT_REQUESTS": MOST_DOWNLOADING}  # type: ignore[misc]
    _dispatcher: Dispatcher | None = None

    def __init__(self, *, forever: object = False, **arguments: Any) -> None:
        if arguments.keys() & {"class", "priority_class", "timezone"}:
            raise InputError("the jobs spider takes no class or timezone, as each job has its own")
        super().__init__(**arguments)
        self._is_forever = read_switch("forever", forever)
        self._guarded_jobs: set[int] = set()
        self._guarded_until = 0.0

    def configure(self) -> None:
        super().configure()
        self._classes = Classes.load(self.config)
        self._url_policy = UrlPolicy(self.config)
        # The heartbeat must be quick enough for the shortest lease.
        shortest = min(rules.unlock_after for rules in self._classes.values())
        self.config = replace(self.config, lease_seconds=shortest)

    def class_of(self, work: Work) -> PriorityClass:
        return cast(JobWork, work).rules

    def has_delays(self) -> bool:
        return True

    def end_day(self) -> None:
        if self._is_forever:
            self.day = self.today()
        else:
            super().end_day()

    def room(self) -> int:
        limits = (MOST_DOWNLOADING - len(self.downloading), self.most_held - len(self.held))
        return max(0, int(min(*limits, self.quota.left)))

    # In a thread

    def prepare(self) -> None:
        self._dispatcher = Dispatcher(self.config, self._classes, self.database, self.redis, self.worker)

    def start_requests(self) -> Iterator[Request]:
        assert self._dispatcher
        held = _own(self.held.copy())
        works = self._dispatcher.take(self.room(), held, _own(self.downloading.copy()))
        self.is_waiting_for_others = self._is_forever or self._dispatcher.is_waiting
        try:
            works = self._admit(self._dispatcher, works, held)
        except Exception:
            self.hand_back(works)
            raise
        for work in works:
            yield self._request_for(work, work.url)

    def _admit(self, dispatcher: Dispatcher, works: list[JobWork], held: list[JobWork]) -> list[JobWork]:
        """Tell the guard where each product stands. It can keep back only one result for a product."""
        keys = {work.row for work in held}
        admitted: list[JobWork] = []
        busy: list[JobWork] = []
        for work in works:
            work.row = self._product_at(work.url)
            (busy if work.row and work.row in keys else admitted).append(work)
            keys.add(work.row)
        dispatcher.defer(busy, BUSY_PRODUCT_SECONDS)
        products = ids_by_kind(work.row for work in admitted if work.row)
        scan_states = {kind: self.rows.scan_states(kind, list(ids)) for kind, ids in products.items()}
        for work in admitted:
            if work.row:
                work.scan_state = scan_states[work.row.kind][work.row.id]
        return admitted

    def commit(self, connection: Connection, results: Sequence[Result]) -> Saved:
        saved = super().commit(connection, results)
        save_visits(connection, map(visit_of, results), self.config.clock.now())
        return saved

    def acknowledge(self, results: Sequence[Result]) -> None:
        assert self._dispatcher
        self._dispatcher.acknowledge(results)

    def renew(self, works: Sequence[Work]) -> None:
        if self._dispatcher:
            self._dispatcher.renew(_own(works))

    def hand_back(self, works: Sequence[Work]) -> None:
        if self._dispatcher:
            self._dispatcher.hand_back(_own(works))

    def postpone(self, work: Work, seconds: float) -> None:
        assert self._dispatcher
        self._dispatcher.postpone(cast(JobWork, work), seconds)

    def leave(self) -> None:
        super().leave()
        if self._dispatcher and not self._dispatcher.is_waiting:
            for slot in self._dispatcher.slots[:20]:
                cause = slot.waiting_for or "its host, which asked for a long pause"
                self.logger.info("Job %d is left for later: it waits for %s", slot.job.id, cause)

    # On the event loop

    def read(self, work: Work, response: Response) -> Result | Request:
        assert isinstance(work, JobWork)
        if self._is_forever:
            self.day = self.today()
        work.status, work.fetched_at = response.status, self.seen_at(work)
        work.was_kept = bool(work.page and work.page.imports)
        if (url := self._url_policy.identity(response.url)) != self._url_policy.identity(work.url):
            work.final_url = url
        document = self._document(response)
        if key := self._product_at(url):
            outcome = self._read_product(work, key, response, document)
        else:
            outcome = self._read_page(work, response, document)
        if document and isinstance(outcome, Result) and not outcome.error:
            work.title = work.title or page_title(document)
            if work.depth < work.job.depth:
                work.links = self._url_policy.links(work.job, document, response.url)
        return outcome

    def release(self, result: Result, response: Response | None) -> list[Result]:
        """What the guard keeps back of a job that has gone quiet must not wait for all other jobs."""
        released = super().release(result, response)
        work = cast(JobWork, result.work)
        if all(each is not result for each in released):
            self._guarded_jobs.add(work.job.id)
        if work.job.id in self._guarded_jobs:
            self._guarded_until = time.monotonic() + work.rules.delay + QUIET_SECONDS
        elif self._guarded_jobs and time.monotonic() > self._guarded_until:
            released += self.release_rest()
        return released

    def release_rest(self) -> list[Result]:
        self._guarded_jobs.clear()
        return super().release_rest()

    def _document(self, response: Response) -> Document | None:
        if response.status != 200:
            return None
        if self._url_policy.is_store(response.url):
            return parse_html(response.body)
        return parse_html(response.text.encode()) if isinstance(response, HtmlResponse) else None

    def _read_product(
        self, work: JobWork, key: ProductKey, response: Response, document: Document | None
    ) -> Result | Request:
        result = self.scan(work, key, response, document)
        if isinstance(result, Request):
            return result
        if response.status in REDIRECTS and result.scans and (target := result.scans[0].redirects_to):
            work.passed += result.scans
            return self._go_on(work, response, product_path(target))
        for scan in result.scans:
            if scan.product:
                work.title = scan.product.title
                result.discovered += packages_of(scan.product)
        if not result.error:
            result.scans += work.passed
        return result

    def _read_page(self, work: JobWork, response: Response, document: Document | None) -> Result | Request:
        status = response.status
        if status in REDIRECTS and location_of(response):
            return self._go_on(work, response, location_of(response))
        if not 200 <= status < 300:
            return self.failed(work, f"HTTP {status}", is_final=status < 500 and status not in PASSING_ERRORS)
        if document and document.refusal:
            return self.unimported(work, document.refusal)
        return Result(work=work)

    def _go_on(self, work: JobWork, response: Response, location: str) -> Result | Request:
        try:
            url = self._url_policy.resolve(location, response.url)
        except InputError as error:
            return self.failed(work, f"its redirect is not followed: {error}", is_final=True)
        hops = response.meta.get("hops", 0) + 1
        if hops > MAX_REDIRECTS:
            return self.failed(work, "redirect loop")
        if (key := self._product_at(url)) != work.row:
            work.row, work.scan_state = key, UNREGISTERED
        if self._url_policy.is_store(url) and self._url_policy.is_store(response.url):
            return self.follow(work, response, url.removeprefix(self.origin))
        request = self._request_for(work, url)
        request.meta["hops"] = hops
        return request

    def _request_for(self, work: JobWork, url: str) -> Request:
        """Only the store is sent its age cookies, a country and a language."""
        if self._url_policy.is_store(url):
            return self.page_request(work, url.removeprefix(self.origin))
        return self.request(work, url)

    def _product_at(self, url: str) -> ProductKey | None:
        return product_key(url) if self._url_policy.is_store(url) else None


def _own(works: Iterable[Work]) -> list[JobWork]:
    return cast(list[JobWork], list(works))
