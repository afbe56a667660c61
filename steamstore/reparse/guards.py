"""What an archived page means to today's parsers, and when a worker's guard would let it through."""

from dataclasses import replace
from datetime import date, timedelta
from functools import lru_cache
from urllib.parse import urlsplit

from scrapy.http import Response

from steamstore.archive.pages import Page, Purpose
from steamstore.config import Config
from steamstore.items import Findings, ProductKey
from steamstore.steam.document import parse_html
from steamstore.steam.interpreter import interpret
from steamstore.steam.links import LinkExtractor
from steamstore.steam.search import read_search_results
from steamstore.storage.due import UNREGISTERED
from steamstore.worker.guard import Guard
from steamstore.worker.work import Result

_EXPLORER = "store"
_links = lru_cache(maxsize=8)(LinkExtractor)


def findings_in(page: Page, config: Config) -> Findings:
    """What the interpreter finds, and for the explorer's pages the products that they link to."""
    if page.spider != _EXPLORER or page.status != 200 or page.purpose not in (Purpose.SCAN, Purpose.PAGE):
        return interpret(page).findings
    address = urlsplit(page.url)
    is_search_reply = address.path.startswith("/search/results") and page.body.lstrip().startswith(b"{")
    document = read_search_results(page.body).document if is_search_reply else parse_html(page.body)
    findings = interpret(page, document).findings
    links = _links(f"{address.scheme}://{address.netloc}", config.allowlist)
    findings.discovered += links.extract(document, address.path).products
    return findings


class Guards:
    """Runs each worker's guard again on what that worker knew, so that an outage stays held back."""

    def __init__(self, share: float) -> None:
        self._share = share
        self._guards: dict[tuple[str, date], Guard] = {}
        self._holders: dict[ProductKey, Guard] = {}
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
        if holder := self._holders.pop(key, None):
            released += holder.take_held()
        result.work.row = key
        result.work.scan_state = replace(UNREGISTERED, was_read=page.was_read, was_priced=page.was_priced)
        reviewed = guard.review(result, Response(page.url, status=page.status))
        if guard.is_alarmed:
            self.refused += guard.take_held()
        elif not any(each is result for each in reviewed):
            self._holders[key] = guard
        for each in reviewed:
            if each.work.row:
                self._holders.pop(each.work.row, None)
        return released + reviewed

    def release(self, before: date = date.max) -> list[Result]:
        """What the workers of earlier days were still keeping when they ended."""
        ended = [self._guards.pop(worker) for worker in list(self._guards) if worker[1] < before]
        self._holders = {key: guard for key, guard in self._holders.items() if guard not in ended}
        return [result for guard in ended for result in guard.take_held()]
