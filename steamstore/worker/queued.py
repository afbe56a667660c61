"""The day's shared queue as a work source, and the base of the spiders that use it."""

import threading
from collections.abc import Iterable, Sequence

from scrapy import Request

from steamstore.backoff import BACKOFF_FACTOR
from steamstore.errors import SteamstoreError
from steamstore.frontier.queue import TASK, request_of
from steamstore.frontier.task_queue import TASKS_PER_PUSH, Action, Settlement, Taken, TaskQueue
from steamstore.frontier.tasks import Task
from steamstore.storage.progress import crawl_began_at, note_crawl
from steamstore.worker.spider import WorkerSpider
from steamstore.worker.work import Result, Work, WorkSource


class QueuedTasks(WorkSource):
    """Every task goes in through the scheduler's dupefilter and queue, and comes out through that queue."""

    def __init__(self, spider: "QueueSpider", *, part_of: str | None = None) -> None:
        """`part_of` names a larger crawl, which is recorded as begun along with this queue."""
        self._spider, self._worker, self._part_of = spider, spider.worker, part_of
        self._pushing = threading.RLock()
        self._epoch: bytes | None = None

    def open(self) -> None:
        """Begin today's queue, or join it. This runs again if Redis loses the queue."""
        spider = self._spider
        now = spider.config.clock.now()
        was_begun = spider.database.write(note_crawl, spider.queue_name, spider.day, now)
        if self._part_of and self._part_of != spider.queue_name:
            spider.database.write(note_crawl, self._part_of, spider.day, now)
        # The queue is tied to one database: what it has done for another is not done for this one.
        owner = str(spider.database.read(crawl_began_at, spider.queue_name, spider.day))
        epoch, is_new = spider.task_queue.begin(owner, take_over=self._epoch is None)
        if not epoch.startswith(f"{owner}/".encode()):
            raise SteamstoreError("a worker of another database has taken over the queue in this Redis")
        if self._epoch is not None:
            spider.logger.warning("Redis has lost the queue, which is begun again")
        spider.scheduler.df.forget()
        spider.seed(is_recovery=self._epoch is not None or (is_new and was_begun))
        self._epoch = epoch

    def push(self, tasks: Sequence[Task], *, only_if_idle: bool = False) -> int:
        scheduler, origin = self._spider.scheduler, self._spider.origin
        with self._pushing:
            for start in range(0, len(tasks), TASKS_PER_PUSH):
                requests = [request_of(task, origin) for task in tasks[start : start + TASKS_PER_PUSH]]
                for request in scheduler.df.unseen(requests):
                    scheduler.queue.push(request)
            added = scheduler.queue.flush(only_if_idle=only_if_idle)
            self._spider.crawler.stats.inc_value("scheduler/enqueued", added)
            self._spider.crawler.stats.inc_value("dupefilter/filtered", len(tasks) - added)
            return added

    def flush(self) -> None:
        with self._pushing:
            outbox = self._spider.scheduler.outbox
            tasks = [outbox.popleft() for _ in range(len(outbox))]
            try:
                self.push(self._spider.rank(tasks) if tasks else [])
            except Exception:
                outbox.extendleft(reversed(tasks))
                raise

    def take(self, count: int) -> list[Work]:
        spider, was_refilled = self._spider, False
        while not self._worker.lifecycle.is_over:
            self.flush()
            taken = spider.scheduler.queue.lease(
                self._worker.id,
                count,
                spider.config.lease_seconds,
                allow_quarantined=not self._worker.workload.holds_quarantined(),
            )
            works, is_refilled = self._pop(taken), False
            try:
                if taken.epoch != self._epoch:
                    spider.prepare()
                    self.is_waiting = True
                else:
                    is_refilled = not taken.left and spider.refill()
                    self.is_waiting = taken.left > 0 or is_refilled
                admitted = spider.admit(works) if works else []
            except Exception:
                self.hand_back(works)
                raise
            # One more lease follows a refill, and no more, as `refill` may only be waiting.
            if admitted or not (works or (is_refilled and not was_refilled)):
                return admitted
            was_refilled |= is_refilled
        return []

    def _pop(self, taken: Taken) -> list[Work]:
        """A task that the queue's `pop` leaves out is dropped."""
        popped = filter(None, (self._spider.scheduler.queue.pop() for _ in taken.tasks))
        kept = {task.member: task for request in popped if (task := request.meta.get(TASK))}
        if len(kept) < len(taken.tasks):
            self.settle(Settlement(Action.DONE, task) for task in taken.tasks if task.member not in kept)
        # A lease that lapsed in an outage can come back to the worker that is still on it.
        held = {work.task.member for work in self._worker.workload.held.copy() if work.task} if kept else ()
        return [
            Work(task=task, is_quarantined=taken.first_is_quarantined and task is taken.tasks[0])
            for member, task in kept.items()
            if member not in held
        ]

    def acknowledge(self, results: Sequence[Result]) -> None:
        settlements = [self._settlement(result, result.work.task) for result in results if result.work.task]
        reasons = {task.member: str(reason) for _, task, reason in settlements if reason}
        for task in self.settle(settlements):
            self._spider.gave_up(task, reasons[task.member])

    def renew(self, works: Sequence[Work]) -> None:
        self._spider.settle_all(Action.RENEW, works, round(self._spider.config.lease_seconds * 1000))

    def hand_back(self, works: Sequence[Work]) -> None:
        self._spider.settle_all(Action.RETURN, works)

    def settle(self, settlements: Iterable[Settlement]) -> list[Task]:
        """Returns the tasks that this has made dead letters."""
        attempts, delay = self._worker.policy.max_attempts, self._worker.policy.first_delay
        return self._spider.task_queue.settle(
            self._worker.id, settlements, max_attempts=attempts, first_delay=delay, backoff=BACKOFF_FACTOR
        )

    def _settlement(self, result: Result, task: Task) -> Settlement:
        if result.error is None:
            return Settlement(Action.DONE, task)
        if result.is_unimported and not result.is_final:
            # An import that is tried again downloads nothing, so it costs no attempt.
            return Settlement(Action.DEFER, task, round(self._worker.policy.first_delay * 1000))
        return Settlement(Action.GIVE_UP if result.is_final else Action.RETRY, task, result.error or "failed")


class QueueSpider(WorkerSpider):
    """Subclasses `seed` the queue, build the request for each task, and `offer` what they find.

    docs/extending.md has a whole example.
    """

    queue_name: str
    work_source: QueuedTasks

    def configure(self) -> None:
        super().configure()
        self.queue_name = self.queue_name or self.name
        self.work_source = QueuedTasks(self)

    @property
    def task_queue(self) -> TaskQueue:
        """The queue in Redis, for its counts and dead letters."""
        return self.scheduler.queue.tasks

    def offer(self, task: Task) -> None:
        """Queue a task unless it was seen today. It reaches Redis before the current result is committed."""
        self.scheduler.outbox.append(task)

    def request_for(self, work: Work, task: Task) -> Request:
        raise NotImplementedError

    def first_request(self, work: Work) -> Request:
        assert work.task
        return self.request_for(work, work.task)

    # In a thread

    def push_tasks(self, tasks: Sequence[Task], *, only_if_idle: bool = False) -> int:
        """Queue at once the tasks that were not seen today, and return how many."""
        return self.work_source.push(tasks, only_if_idle=only_if_idle)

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
        """The leased work that should be downloaded. Pass the rest to `settle_all`."""
        return works

    def settle_all(self, action: Action, works: Iterable[Work], detail: str | int = "") -> None:
        self.work_source.settle(Settlement(action, work.task, detail) for work in works if work.task)

    def gave_up(self, task: Task, reason: str) -> None:
        self.logger.warning("Gave up on %.200s for today: %s", task.url, reason)

    def work_left(self) -> int:
        counts = self.task_queue.counts()
        return counts.queued + counts.leased
