"""Which rows to scan next, and reserving them so that each is scanned once, whichever spider gets to it."""

import logging
import time
from collections.abc import Sequence
from datetime import date
from typing import NamedTuple

from steamstore.clock import Clock
from steamstore.frontier.reservations import Reservations
from steamstore.items import Failure, Findings, Kind, ProductKey
from steamstore.storage.bulk import ids_by_kind
from steamstore.storage.database import Database
from steamstore.storage.writes import save
from steamstore.worker.due import DueCursor, ScanState, due_retries, has_retries, scan_states
from steamstore.worker.work import Work
from steamstore.worker.worker import Worker

logger = logging.getLogger(__name__)

RETRY_SHARE = 0.25
WIDEST_WINDOW = 4000
POISON_REASON = "given up: workers kept dying while they held it"


class RowClaim(NamedTuple):
    looked_at: int
    works: list[Work]
    finished: set[int]
    """Candidates that turned out to need nothing more today. The others are busy or backing off."""


class RowClaims:
    def __init__(self, worker: Worker) -> None:
        self._worker, seconds = worker, worker.config.lease_seconds
        self._reservations = {
            kind: Reservations(worker.redis, kind, worker.day, worker=worker.id, seconds=seconds)
            for kind in Kind
        }

    def scan_states(self, kind: Kind, ids: Sequence[int]) -> dict[int, ScanState]:
        worker = self._worker
        return worker.database.read(scan_states, kind, ids, worker.day, worker.config.clock.now())

    def claim(
        self, kind: Kind, candidates: Sequence[int], count: int, *, allow_quarantined: bool
    ) -> RowClaim:
        reservations = self._reservations[kind]
        reserved = reservations.reserve(candidates, count, allow_quarantined=allow_quarantined)
        # A reservation that lapsed in an outage can come back to the worker that is still on it.
        held = {work.row for work in self._worker.workload.held.copy()}
        ids = [product_id for product_id in reserved.ids if (kind, product_id) not in held]
        if not ids:
            return RowClaim(reserved.looked_at, [], set())
        try:
            self._give_up_on_poison(kind, reserved.poison)
            # Another worker may have finished a row between our query and our reservation.
            found = self.scan_states(kind, ids)
        except Exception:
            reservations.hand_back(ids)
            raise
        ready = {
            each
            for each, scan_state in found.items()
            if not scan_state.is_finished and not scan_state.retry_in
        }
        if len(ready) < len(ids):
            reservations.hand_back(set(ids) - ready)
        works = [
            Work(
                row=ProductKey(kind, each),
                scan_state=found[each],
                is_quarantined=each in reserved.quarantined,
            )
            for each in ids
            if each in ready
        ]
        return RowClaim(reserved.looked_at, works, {each for each in ids if found[each].is_finished})

    def renew(self, works: Sequence[Work]) -> None:
        for kind, ids in ids_by_kind(work.row for work in works if work.row).items():
            self._reservations[kind].renew(ids)

    def hand_back(self, works: Sequence[Work]) -> None:
        for kind, ids in ids_by_kind(work.row for work in works if work.row).items():
            self._reservations[kind].hand_back(ids)

    def _give_up_on_poison(self, kind: Kind, ids: list[int]) -> None:
        """Record as failed the rows whose pages keep killing their workers."""
        if not ids:
            return
        worker = self._worker
        now = worker.config.clock.now()
        failures = [
            Failure(
                key=ProductKey(kind, each), day=worker.day, seen_at=now, reason=POISON_REASON, is_final=True
            )
            for each in ids
        ]
        worker.database.write(save, [Findings(failures=failures)], now, worker.policy)
        logger.warning("%s %s", ", ".join(str(failure.key) for failure in failures), POISON_REASON)


class DueCandidates:
    """Passes over the due rows, best first. Rows that failed get a fixed share, so neither group starves.

    A pass moves on past what others hold instead of asking about it for every batch. It starts again once a
    lease length, to find new rows and those of dead workers.
    """

    def __init__(self, database: Database, kind: Kind, day: date, clock: Clock, pass_seconds: float) -> None:
        self._database, self._kind, self._day, self._clock = database, kind, day, clock
        self._pass_seconds = pass_seconds
        self._cursor = DueCursor(kind, day)
        self._retry_credit = 0.0
        self.rewind()

    def rewind(self) -> None:
        self._cursor.rewind()
        self._began = time.monotonic()
        self._waiting: list[int] = []

    def begin_batch(self, count: int) -> int:
        """How many of the batch should be retries."""
        if time.monotonic() - self._began > self._pass_seconds:
            self.rewind()
        retries, self._retry_credit = divmod(self._retry_credit + RETRY_SHARE * count, 1)
        return int(retries)

    def retries(self) -> list[int]:
        return self._database.read(due_retries, self._kind, self._day, self._clock.now(), WIDEST_WINDOW // 10)

    def peek(self, count: int) -> Sequence[int]:
        if not self._waiting:
            self._waiting = [
                row.id for row in self._database.read(self._cursor.next, min(count, WIDEST_WINDOW))
            ]
        return self._waiting[:count]

    def advance(self, count: int, finished: set[int]) -> None:
        del self._waiting[:count]

    def any_left(self) -> bool:
        """Whether a row is still due: reserved by someone, backing off, or new since this pass began."""
        self.rewind()
        return bool(self.peek(1)) or self._database.read(has_retries, self._kind, self._day)

    def add(self, product_id: int) -> None:
        """A registered row is found by the next pass."""


class NamedCandidates:
    """Passes over the ids that the user named, until each is finished."""

    def __init__(self, ids: Sequence[int]) -> None:
        self._unfinished = dict.fromkeys(ids)
        self.rewind()

    def rewind(self) -> None:
        self._waiting = list(self._unfinished.copy())

    def begin_batch(self, count: int) -> int:
        return 0

    def retries(self) -> list[int]:
        return []

    def peek(self, count: int) -> Sequence[int]:
        return self._waiting[: min(count, WIDEST_WINDOW)]

    def advance(self, count: int, finished: set[int]) -> None:
        del self._waiting[:count]
        for product_id in finished:
            self._unfinished.pop(product_id, None)

    def any_left(self) -> bool:
        self.rewind()
        return bool(self._waiting)

    def add(self, product_id: int) -> None:
        self._unfinished[product_id] = None
