"""The due rows of one kind as a work source, and the base of the spiders that scan them."""

import logging
from collections.abc import Sequence
from typing import Any

from scrapy import Request
from scrapy.http import Response

from steamstore.config import read_switch
from steamstore.errors import InputError
from steamstore.items import Kind, ProductKey
from steamstore.steam.addresses import product_path
from steamstore.storage.progress import scan_counts
from steamstore.storage.writes import register
from steamstore.worker.arguments import read_ids
from steamstore.worker.due import make_due
from steamstore.worker.pages import StorePages
from steamstore.worker.rows import DueCandidates, NamedCandidates, RowClaim, RowClaims
from steamstore.worker.spider import WorkerSpider
from steamstore.worker.work import Result, Work, WorkSource
from steamstore.worker.worker import Worker

logger = logging.getLogger(__name__)


class DueRows(WorkSource):
    """SQL says which rows are due, and a reservation in Redis keeps each to one worker."""

    candidates: DueCandidates | NamedCandidates

    def __init__(self, worker: Worker, kind: Kind, ids: list[int] | None, *, force: bool) -> None:
        self._worker, self._kind, self._ids, self._force = worker, kind, ids, force
        self._rows = RowClaims(worker)
        self.candidates = NamedCandidates([])

    def open(self) -> None:
        worker, kind, ids = self._worker, self._kind, self._ids
        database, config = worker.database, worker.config
        if ids is None:
            self.candidates = DueCandidates(database, kind, worker.day, config.clock, config.lease_seconds)
            return
        database.write(register, [ProductKey(kind, each) for each in ids], config.clock.now())
        if self._force:
            database.write(make_due, kind, ids, worker.day)
        due = [each for each, state in self._rows.scan_states(kind, ids).items() if not state.is_finished]
        if done := len(ids) - len(due):
            logger.warning("%d of the ids were already scanned today; -a force=true scans them again", done)
        self.candidates = NamedCandidates(due)

    def take(self, count: int) -> list[Work]:
        works: list[Work] = []
        try:
            self._reserve_retries(works, self.candidates.begin_batch(count))
            retries = len(works)
            self._reserve_due(works, count)
            works = _spread(works[:retries], works[retries:])
            self._reserve_retries(works, count)
            if not works:
                self.is_waiting = self.candidates.any_left()
        except Exception:
            self.hand_back(works)
            raise
        return works

    def renew(self, works: Sequence[Work]) -> None:
        self._rows.renew(works)

    def acknowledge(self, results: Sequence[Result]) -> None:
        """SQL has the outcome, and the time of any retry."""
        self.hand_back([result.work for result in results])

    def hand_back(self, works: Sequence[Work]) -> None:
        self._rows.hand_back(works)

    def _reserve_retries(self, works: list[Work], total: int) -> None:
        if len(works) < total and (ids := self.candidates.retries()):
            works += self._claim(ids, works, total).works

    def _reserve_due(self, works: list[Work], total: int) -> None:
        window = total
        while len(works) < total and (ids := self.candidates.peek(window)):
            claim = self._claim(ids, works, total)
            self.candidates.advance(claim.looked_at, claim.finished)
            works += claim.works
            window *= 4

    def _claim(self, ids: Sequence[int], works: list[Work], total: int) -> RowClaim:
        has_one = self._worker.workload.holds_quarantined() or any(work.is_quarantined for work in works)
        return self._rows.claim(self._kind, ids, total - len(works), allow_quarantined=not has_one)


class Scanner(WorkerSpider):
    """Reserves a batch of due rows in each call of `start_requests`, and scans their pages.

    `-a ids=620,570` scans just those, and `-a force=true` does so even if they were scanned today.
    """

    kind: Kind
    work_source: DueRows

    def __init__(self, *, ids: object = None, force: object = False, **arguments: Any) -> None:
        super().__init__(**arguments)
        self._is_forced = read_switch("force", force)
        if self._is_forced and ids is None:
            raise InputError("force=true needs ids, as in ids=620,570")
        self._ids = None if ids is None else read_ids(ids, self.kind)

    def configure(self) -> None:
        super().configure()
        self.pages = StorePages(self)
        self.work_source = DueRows(self.worker, self.kind, self._ids, force=self._is_forced)

    def lone_request(self, url: str) -> Request:
        return self.pages.lone_request(url)

    def first_request(self, work: Work) -> Request:
        assert work.row
        return self.pages.request(work, product_path(work.row))

    def read(self, work: Work, response: Response) -> Result | Request:
        if work.row is None:
            return self.failed(work, "the address is not that of a product's page")
        result = self.pages.scan(work, work.row, response)
        for scan in result.scans if isinstance(result, Result) else ():
            if scan.redirects_to and scan.redirects_to.kind is self.kind:
                self.work_source.candidates.add(scan.redirects_to.id)
        return result

    def work_left(self) -> int:
        return self.database.read(scan_counts, self.kind, self.day).due


def _spread(few: list[Work], many: list[Work]) -> list[Work]:
    """Retries in a row would look like an outage to the guard."""
    places = {work: (rank + 1) / len(group) for group in (many, few) for rank, work in enumerate(group)}
    return sorted(places, key=places.__getitem__)
