"""Reserving rows so that each is scanned once, whichever spider gets to it."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from steamstore.frontier.reservations import Reservations
from steamstore.items import Failure, Findings, Kind, ProductKey
from steamstore.storage.due import ScanState, scan_states
from steamstore.storage.writes import save
from steamstore.storage.writes.registry import ids_by_kind
from steamstore.worker.work import Work

if TYPE_CHECKING:
    from steamstore.worker.spider import WorkerSpider

KILLER_REASON = "set aside: workers kept dying while they held it"


class Claim(NamedTuple):
    looked_at: int
    works: list[Work]
    finished: set[int]
    """Candidates that turned out to need nothing more today. The others are busy or backing off."""


class RowClaims:
    def __init__(self, spider: "WorkerSpider") -> None:
        self._spider = spider
        options = {"worker": spider.worker, "seconds": spider.config.lease_seconds}
        self._reservations = {kind: Reservations(spider.redis, kind, spider.day, **options) for kind in Kind}  # type: ignore[arg-type]

    def scan_states(self, kind: Kind, ids: Sequence[int]) -> dict[int, ScanState]:
        spider = self._spider
        return spider.database.read(scan_states, kind, ids, spider.day, spider.config.clock.now())

    def claim(self, kind: Kind, candidates: Sequence[int], count: int, *, allow_suspect: bool) -> Claim:
        reservations = self._reservations[kind]
        reserved = reservations.reserve(candidates, count, allow_suspect=allow_suspect)
        # A reservation that lapsed in an outage can come back to the worker that is still on it.
        held = {work.row for work in self._spider.held.copy()}
        ids = [product_id for product_id in reserved.ids if (kind, product_id) not in held]
        if not ids:
            return Claim(reserved.looked_at, [], set())
        try:
            self._set_aside(kind, reserved.killers)
            # Another worker may have finished a row between our query and our reservation.
            found = self.scan_states(kind, ids)
        except Exception:
            reservations.release(ids)
            raise
        ready = {
            each
            for each, scan_state in found.items()
            if not scan_state.is_finished and not scan_state.retry_in
        }
        if len(ready) < len(ids):
            reservations.release(set(ids) - ready)
        works = [
            Work(row=ProductKey(kind, each), scan_state=found[each], is_suspect=each in reserved.suspects)
            for each in ids
            if each in ready
        ]
        return Claim(reserved.looked_at, works, {each for each in ids if found[each].is_finished})

    def renew(self, works: Sequence[Work]) -> None:
        for kind, ids in ids_by_kind(work.row for work in works if work.row).items():
            self._reservations[kind].renew(ids)

    def release(self, works: Sequence[Work]) -> None:
        for kind, ids in ids_by_kind(work.row for work in works if work.row).items():
            self._reservations[kind].release(ids)

    def _set_aside(self, kind: Kind, ids: list[int]) -> None:
        if not ids:
            return
        spider = self._spider
        now = spider.config.clock.now()
        failures = [
            Failure(
                key=ProductKey(kind, each), day=spider.day, seen_at=now, reason=KILLER_REASON, is_final=True
            )
            for each in ids
        ]
        spider.database.write(save, [Findings(failures=failures)], now, spider.policy)
        spider.logger.warning("%s %s", ", ".join(str(failure.key) for failure in failures), KILLER_REASON)
