"""The work source of the `store` spider: the day's queue, tied to the rows of the products in it."""

from collections import Counter
from collections.abc import Sequence

from steamstore.frontier.fleet import Fleet
from steamstore.frontier.task_queue import Action
from steamstore.frontier.tasks import Task
from steamstore.items import Kind, ProductKey
from steamstore.steam.addresses import product_key, product_path
from steamstore.storage.bulk import ids_by_kind
from steamstore.worker.due import DueCursor, DueRow, Urgency, due_retries
from steamstore.worker.queued import QueuedTasks, QueueSpider
from steamstore.worker.rows import RETRY_SHARE, RowClaims
from steamstore.worker.work import Result, Work

# About a day's pages at the default rate.
DUE_ROWS_PER_KIND = 50_000
BUSY_ROW_MILLISECONDS = 1000


class QueuedRows(QueuedTasks):
    """With `is_scanning`, a product's row is reserved as a scanner would, so no page is downloaded twice."""

    def __init__(self, spider: QueueSpider, *, is_scanning: bool) -> None:
        super().__init__(spider)
        self._rows, self._is_scanning = RowClaims(spider.worker), is_scanning
        self.ignored_links: Counter[str] = Counter()
        """How many links led to each section outside the allowlist."""

    def acknowledge(self, results: Sequence[Result]) -> None:
        self._rows.hand_back([result.work for result in results])
        super().acknowledge(results)

    def renew(self, works: Sequence[Work]) -> None:
        self._rows.renew(works)
        super().renew(works)

    def hand_back(self, works: Sequence[Work]) -> None:
        self._rows.hand_back(works)
        super().hand_back(works)

    def close(self) -> None:
        Fleet(self._worker.redis).count_ignored(self._worker.day, self.ignored_links)

    def push_due_rows(self, kinds: Sequence[Kind], count: int = DUE_ROWS_PER_KIND) -> int:
        worker, added = self._worker, 0
        for kind in kinds:
            rows = worker.database.read(DueCursor(kind, worker.day).next, count)
            now = worker.config.clock.now()
            rows = _with_retries(rows, worker.database.read(due_retries, kind, worker.day, now, count))
            added += self.push(
                [Task(product_path(ProductKey(kind, row.id)), priority=row.urgency) for row in rows]
            )
        return added

    def rank(self, tasks: list[Task]) -> list[Task]:
        """A product's page is as urgent as its row. A scan leaves out those that are done for today."""
        keys = [product_key(task.url) for task in tasks]
        found = {
            kind: self._rows.scan_states(kind, list(ids))
            for kind, ids in ids_by_kind(filter(None, keys)).items()
        }
        ranked = []
        for task, key in zip(tasks, keys, strict=True):
            if key:
                scan_state = found[key.kind][key.id]
                if self._is_scanning and scan_state.is_finished:
                    continue
                task.priority = max(task.priority, scan_state.urgency)
            ranked.append(task)
        return ranked

    def reserve(self, works: list[Work]) -> list[Work]:
        """The work that may go ahead. Finished rows are dropped, and those that others hold are deferred."""
        if not self._is_scanning:
            return works
        keys = {work: product_key(work.task.url) for work in works if work.task}
        claimed: dict[ProductKey | None, Work] = {}
        finished: set[ProductKey] = set()
        try:
            for kind, ids in ids_by_kind(filter(None, keys.values())).items():
                claim = self._rows.claim(kind, list(ids), len(ids), allow_quarantined=True)
                claimed |= {work.row: work for work in claim.works}
                finished.update(ProductKey(kind, each) for each in claim.finished)
        except Exception:
            self._rows.hand_back(list(claimed.values()))
            raise
        admitted, busy = [], []
        for work, key in keys.items():
            if reserved := claimed.pop(key, None):
                work.row, work.scan_state = key, reserved.scan_state
            if reserved or key is None:
                admitted.append(work)
            elif key not in finished:
                busy.append(work)
        self._spider.settle_all(Action.DONE, (work for work, key in keys.items() if key in finished))
        self._spider.settle_all(Action.DEFER, busy, BUSY_ROW_MILLISECONDS)
        return admitted


def _with_retries(rows: list[DueRow], failed: list[int]) -> list[DueRow]:
    """Rows that failed get their share of the places, as with a scanner, and any that are left go last."""
    retries, between = iter(failed), round(1 / RETRY_SHARE) - 1
    merged = []
    for place, row in enumerate(rows, 1):
        merged.append(row)
        if place % between == 0 and row.urgency < Urgency.WATCHED and (retry := next(retries, None)):
            merged.append(DueRow(retry, row.urgency))
    return merged + [DueRow(retry, 0) for retry in retries]
