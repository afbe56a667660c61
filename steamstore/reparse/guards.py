"""What an archived page means to today's parsers, and when a worker's guard would let it through."""

from dataclasses import replace
from datetime import date, timedelta
from functools import lru_cache
from urllib.parse import urlsplit

from scrapy.http import Response

from steamstore.archive.pages import Page, Purpose
from steamstore.config import Config
from steamstore.items import Findings, Listing, ProductKey, Sweep
from steamstore.steam.batch import read_items_reply, read_query_reply
from steamstore.steam.document import Document, parse_html
from steamstore.steam.links import LinkExtractor
from steamstore.steam.pages import read_page
from steamstore.steam.search import read_search_results
from steamstore.steam.verdict import REDIRECTS, Verdict, findings_of, judge_page, judge_redirect
from steamstore.storage.due import UNREGISTERED
from steamstore.worker.guard import Guard
from steamstore.worker.scanner import packages_of
from steamstore.worker.sweeper import packages_in
from steamstore.worker.work import Result

_EXPLORER = "store"
_links = lru_cache(maxsize=8)(LinkExtractor)


def findings_in(page: Page, config: Config) -> Findings:
    if page.purpose is Purpose.FOREIGN or (page.status != 200 and page.purpose is not Purpose.SCAN):
        return Findings()
    if page.purpose in (Purpose.QUERY, Purpose.ITEMS):
        listings = _listings(page)
        sweep = Sweep(
            country=page.country, price_day=page.price_day, seen_at=page.fetched_at, listings=listings
        )
        return Findings(sweeps=[sweep], discovered=packages_in(listings))
    address = urlsplit(page.url)
    is_search_reply = address.path.startswith("/search/results") and page.body.lstrip().startswith(b"{")
    document = read_search_results(page.body).document if is_search_reply else parse_html(page.body)
    findings = _scan(page, page.asked[0], document) if page.purpose is Purpose.SCAN else Findings()
    if page.spider != _EXPLORER:
        findings.discovered += [
            key for scan in findings.scans if scan.product for key in packages_of(scan.product)
        ]
    elif page.status == 200:
        links = _links(f"{address.scheme}://{address.netloc}", config.allowlist)
        findings.discovered += links.extract(document, address.path).products
    return findings


def _listings(page: Page) -> list[Listing]:
    if page.purpose is Purpose.QUERY:
        return read_query_reply(page.body, page.country).listings
    found = {listing.key: listing for listing in read_items_reply(page.body, page.country)}
    is_about_others = found and not any(key in found for key in page.asked)
    return [] if is_about_others else [found.get(key) or Listing(key=key) for key in page.asked]


def _scan(page: Page, key: ProductKey, document: Document) -> Findings:
    if page.status in REDIRECTS:
        verdict = judge_redirect(key, page.url, page.location)
    elif page.status == 200:
        verdict = judge_page(key, read_page(document))
    else:
        verdict = Verdict(reason=f"HTTP {page.status}")
    if verdict.follow:
        return Findings()
    days = {"day": page.day, "price_day": page.price_day}
    return findings_of(key, verdict, country=page.country, seen_at=page.fetched_at, **days)


class Guards:
    """Runs each worker's guard again on what that worker knew, so that an outage stays held back."""

    def __init__(self, share: float) -> None:
        self._share = share
        self._guards: dict[tuple[str, date], Guard] = {}
        self._keepers: dict[ProductKey, Guard] = {}
        self.refused: list[Result] = []
        """Results that an alarm has stopped, for the caller to take."""

    def review(self, page: Page, result: Result) -> list[Result]:
        """The results that can be written now."""
        if page.purpose is not Purpose.SCAN or not (result.scans or result.error):
            return [result]
        key, worker = page.asked[0], (page.worker, page.day)
        released = []
        if worker not in self._guards:
            released += self.release(before=page.day - timedelta(days=1))
            self._guards[worker] = Guard(max(self._share, page.guard_share))
        guard = self._guards[worker]
        # A worker holds the row of a result that it keeps, so it had ended by the time of this page.
        if keeper := self._keepers.pop(key, None):
            released += keeper.release_kept()
        result.work.row = key
        result.work.scan_state = replace(UNREGISTERED, was_read=page.was_read, was_priced=page.was_priced)
        reviewed = guard.review(result, Response(page.url, status=page.status))
        if guard.is_alarmed:
            self.refused += guard.release_kept()
        elif not any(each is result for each in reviewed):
            self._keepers[key] = guard
        for each in reviewed:
            if each.work.row:
                self._keepers.pop(each.work.row, None)
        return released + reviewed

    def release(self, before: date = date.max) -> list[Result]:
        """What the workers of earlier days were still keeping when they ended."""
        ended = [self._guards.pop(worker) for worker in list(self._guards) if worker[1] < before]
        self._keepers = {key: guard for key, guard in self._keepers.items() if guard not in ended}
        return [result for guard in ended for result in guard.release_kept()]
