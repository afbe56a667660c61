"""The scanner that apps, bundles and subs share."""

from collections.abc import Iterator, Sequence
from typing import Any

from scrapy import Request
from scrapy.http import Response

from steamstore.config import read_switch
from steamstore.errors import InputError
from steamstore.items import Kind, Product, ProductKey
from steamstore.steam.addresses import product_path
from steamstore.storage.due import make_due
from steamstore.storage.progress import scan_counts
from steamstore.storage.writes import register
from steamstore.worker.arguments import read_ids
from steamstore.worker.candidates import DueCandidates, NamedCandidates
from steamstore.worker.pages import PageSpider
from steamstore.worker.work import Result, Work


class Scanner(PageSpider):
    """Scans one kind's due rows. `-a ids=620,570` scans just those; `-a force=true` even if done today."""

    kind: Kind
    _candidates: DueCandidates | NamedCandidates

    def __init__(self, *, ids: object = None, force: object = False, **arguments: Any) -> None:
        super().__init__(**arguments)
        self._ids = None if ids is None else read_ids(ids, self.kind)
        self._force = read_switch("force", force)
        if self._force and not self._ids:
            raise InputError("force=true needs ids, as in ids=620,570")

    def prepare(self) -> None:
        clock = self.config.clock
        if self._ids is None:
            self._candidates = DueCandidates(
                self.database, self.kind, self.day, clock, self.config.lease_seconds
            )
            return
        self.database.write(register, [ProductKey(self.kind, each) for each in self._ids], clock.now())
        if self._force:
            self.database.write(make_due, self.kind, self._ids, self.day)
        due = [
            each
            for each, scan_state in self.rows.scan_states(self.kind, self._ids).items()
            if not scan_state.is_finished
        ]
        if len(due) < len(self._ids):
            self.logger.info(
                "%d of the ids are done for today; -a force=true scans them again", len(self._ids) - len(due)
            )
        self._candidates = NamedCandidates(due)

    def start_requests(self) -> Iterator[Request]:
        """Reserve a batch of due rows."""
        count = self.room()
        works: list[Work] = []
        try:
            self._reserve_retries(works, self._candidates.begin_batch(count))
            retries = len(works)
            self._reserve_due(works, count)
            works = _spread(works[:retries], works[retries:])
            self._reserve_retries(works, count)
            if not works:
                self.is_waiting_for_others = self._candidates.any_left()
        except Exception:
            self.rows.release(works)
            raise
        for work in works:
            assert work.row
            yield self.page_request(work, product_path(work.row))

    def _reserve_retries(self, works: list[Work], total: int) -> None:
        if len(works) < total and (ids := self._candidates.retries()):
            works += self.rows.claim(
                self.kind, ids, total - len(works), allow_suspect=self._may_add_suspect(works)
            ).works

    def _reserve_due(self, works: list[Work], total: int) -> None:
        window = total
        while len(works) < total and (ids := self._candidates.peek(window)):
            claim = self.rows.claim(
                self.kind, ids, total - len(works), allow_suspect=self._may_add_suspect(works)
            )
            self._candidates.advance(claim.looked_at, claim.finished)
            works += claim.works
            window *= 4

    def _may_add_suspect(self, works: list[Work]) -> bool:
        return not (self.holds_suspect() or any(work.is_suspect for work in works))

    def read(self, work: Work, response: Response) -> Result | Request:
        assert work.row
        result = self.scan(work, work.row, response)
        if isinstance(result, Result):
            for scan in result.scans:
                if scan.product:
                    result.discovered += packages_of(scan.product)
                if scan.redirects_to and scan.redirects_to.kind is self.kind:
                    self._candidates.add(scan.redirects_to.id)
        return result

    def acknowledge(self, results: Sequence[Result]) -> None:
        self.rows.release([result.work for result in results])

    def renew(self, works: Sequence[Work]) -> None:
        self.rows.renew(works)

    def hand_back(self, works: Sequence[Work]) -> None:
        self.rows.release(works)

    def work_left(self) -> int:
        return self.database.read(scan_counts, self.kind, self.day).due


def packages_of(product: Product) -> list[ProductKey]:
    """Only kinds that are scanned later, so that apps, bundles and subs, in that order, leave nothing due."""
    bundles = product.bundle_ids if product.kind is Kind.APP else []
    subs = product.sub_ids if product.kind is not Kind.SUB else []
    return [ProductKey(Kind.BUNDLE, each) for each in bundles] + [ProductKey(Kind.SUB, each) for each in subs]


def _spread(few: list[Work], many: list[Work]) -> list[Work]:
    """Retries in a row would look like an outage to the guard."""
    places = {work: (rank + 1) / len(group) for group in (many, few) for rank, work in enumerate(group)}
    return sorted(places, key=places.__getitem__)
