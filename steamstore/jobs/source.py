"""The pages of jobs as a work source."""

import logging
from collections.abc import Collection
from typing import cast

from steamstore.jobs.dispatch import Dispatcher
from steamstore.jobs.work import JobWork
from steamstore.storage.bulk import ids_by_kind
from steamstore.worker.priority import Classes
from steamstore.worker.rows import RowClaims
from steamstore.worker.worker import Worker

logger = logging.getLogger(__name__)

BUSY_PRODUCT_SECONDS = 0.5
MOST_JOBS_LOGGED = 20


class JobPages(Dispatcher):
    """The dispatcher of one running worker. It adds what the guard must know of each product."""

    def __init__(self, worker: Worker, classes: Classes, *, is_forever: bool) -> None:
        super().__init__(worker.config, classes, worker.database, worker.redis, worker.id)
        self._workload, self._rows, self._is_forever = worker.workload, RowClaims(worker), is_forever

    def take(
        self, count: int, held: Collection[JobWork] = (), downloading: Collection[JobWork] = ()
    ) -> list[JobWork]:
        held = cast(set[JobWork], self._workload.held.copy())
        works = super().take(count, held, cast(set[JobWork], self._workload.downloading.copy()))
        self.is_waiting |= self._is_forever
        try:
            return self._admit(works, held)
        except Exception:
            self.hand_back(works)
            raise

    def close(self) -> None:
        for slot in [] if self.is_waiting else self.slots[:MOST_JOBS_LOGGED]:
            cause = slot.waiting_for or "its host, which asked for a long pause"
            logger.info("Job %d is left for later: it waits for %s", slot.job.id, cause)

    def _admit(self, works: list[JobWork], held: Collection[JobWork]) -> list[JobWork]:
        """A second page of one product waits, so that the guard knows what the first has stored."""
        keys = {work.row for work in held}
        admitted: list[JobWork] = []
        busy: list[JobWork] = []
        for work in works:
            work.row = self._url_policy.product_at(work.url)
            (busy if work.row and work.row in keys else admitted).append(work)
            keys.add(work.row)
        self.defer(busy, BUSY_PRODUCT_SECONDS)
        products = ids_by_kind(work.row for work in admitted if work.row)
        states = {kind: self._rows.scan_states(kind, list(ids)) for kind, ids in products.items()}
        for work in admitted:
            if work.row:
                work.scan_state = states[work.row.kind][work.row.id]
        return admitted
