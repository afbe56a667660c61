"""The base of spiders whose work comes from the day's shared queue."""

import threading
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import cast

from scrapy import Request

from steamstore.errors import SteamstoreError
from steamstore.frontier.ledger import Action, Ledger, Settlement
from steamstore.frontier.scheduler import DailyScheduler
from steamstore.frontier.tasks import Task
from steamstore.storage.progress import crawl_began_at, note_crawl
from steamstore.storage.writes.failures import BACKOFF_FACTOR
from steamstore.worker.spider import WorkerSpider
from steamstore.worker.work import Result, Work


class QueueSpider(WorkerSpider):
    """Subclasses `seed` the queue, `offer` what they find, and build the request for each task."""

    queue_name: str

    def configure(self) -> None:
        super().configure()
        self._pushing = threading.Lock()
        self._epoch: bytes | None = None

    @cached_property
    def scheduler(self) -> DailyScheduler:
        return cast(DailyScheduler, self.crawler.engine.scheduler)

    @property
    def ledger(self) -> Ledger:
        return self.scheduler.queue.ledger

    def offer(self, task: Task) -> None:
        """Queue a task unless it was seen today. It reaches Redis before the current result is committed."""
        self.scheduler.outbox.append(task)

    def request_for(self, work: Work, task: Task) -> Request:
        raise NotImplementedError

    # In a thread

    def seed(self, *, is_recovery: bool) -> None:
        """Push the first tasks. In a recovery, today's queue had been begun and Redis has lost it."""
        raise NotImplementedError

    def refill(self) -> bool:
        """Push more when the queue has run dry, and say whether there was more."""
        return False

    def rank(self, tasks: list[Task]) -> list[Task]:
        """The offered tasks as they should be pushed."""
        return tasks

    def admit(self, works: list[Work]) -> list[Work]:
        """The leased work that should be downloaded. The rest must be settled here."""
        return works

    def gave_up(self, task: Task, reason: str) -> None:
        self.logger.warning("Gave up on %.200s for today: %s", task.url, reason)

    def prepare(self) -> None:
        was_begun = self.database.write(note_crawl, self.queue_name, self.day, self.config.clock.now())
        # What the queue has done for another database, or for one since deleted, is not done for this one.
        owner = str(self.database.read(crawl_began_at, self.queue_name, self.day))
        epoch, is_new = self.ledger.begin(owner, take_over=self._epoch is None)
        if not epoch.startswith(f"{owner}/".encode()):
            raise SteamstoreError("a worker of another database has taken over the queue in this Redis")
        is_recovery = self._epoch is not None or (is_new and was_begun)
        if self._epoch is not None:
            self.logger.warning("Redis has lost the queue, which is begun again")
        self.scheduler.df.forget()
        self.seed(is_recovery=is_recovery)
        self._epoch = epoch

    def start_requests(self) -> Iterator[Request]:
        return iter(self.lease(self.room()))

    def lease(self, count: int) -> list[Request]:
        while not self.lifecycle.is_over:
            self.before_commit()
            allow_suspect = not self.holds_suspect()
            taken = self.ledger.take(
                self.worker, count, self.config.lease_seconds, allow_suspect=allow_suspect
            )
            # A lease that lapsed in an outage can come back to the worker that is still on it.
            held = {work.task.encode() for work in self.held.copy() if work.task} if taken.tasks else set()
            works = [Work(task=task) for task in taken.tasks if task.encode() not in held]
            if works and taken.first_is_suspect:
                works[0].is_suspect = True
            try:
                if taken.epoch != self._epoch:
                    self.prepare()
                    self.is_waiting_for_others = True
                else:
                    self.is_waiting_for_others = taken.left > 0 or self.refill()
                admitted = self.admit(works) if works else []
            except Exception:
                self.hand_back(works)
                raise
            if admitted or not works:
                return [self.request_for(work, work.task) for work in admitted if work.task]
        return []

    def before_commit(self) -> None:
        with self._pushing:
            outbox = self.scheduler.outbox
            tasks = [outbox.popleft() for _ in range(len(outbox))]
            try:
                if tasks:
                    self.ledger.push(self.rank(tasks))
            except Exception:
                outbox.extendleft(reversed(tasks))
                raise

    def acknowledge(self, results: Sequence[Result]) -> None:
        settlements = [
            # An import that is tried again downloads nothing, so it costs no attempt.
            Settlement(Action.DEFER, result.work.task, round(self.policy.first_delay * 1000))
            if result.is_unimported and not result.is_final
            else Settlement(_action_for(result), result.work.task, result.error or "")
            for result in results
            if result.work.task
        ]
        reasons = {task.encode(): str(reason) for _, task, reason in settlements if reason}
        for task in self.settle(settlements):
            self.gave_up(task, reasons[task.encode()])

    def renew(self, works: Sequence[Work]) -> None:
        self.settle_all(Action.RENEW, works, round(self.config.lease_seconds * 1000))

    def hand_back(self, works: Sequence[Work]) -> None:
        self.settle_all(Action.RETURN, works)

    def work_left(self) -> int:
        counts = self.ledger.counts()
        return counts.queued + counts.leased

    def settle_all(self, action: Action, works: Iterable[Work], detail: str | int = "") -> None:
        self.settle(Settlement(action, work.task, detail) for work in works if work.task)

    def settle(self, settlements: Iterable[Settlement]) -> list[Task]:
        attempts, delay = self.policy.max_attempts, self.policy.first_delay
        return self.ledger.settle(
            self.worker, settlements, max_attempts=attempts, first_delay=delay, backoff=BACKOFF_FACTOR
        )


def _action_for(result: Result) -> Action:
    if result.error is None:
        return Action.DONE
    return Action.GIVE_UP if result.is_final else Action.RETRY
