"""A job's queue in Redis, which leases out the pages that SQL says are left.

It holds one level of the job at a time, and is filled again when it runs dry. So a page is first met by its
shortest path, the page limit cuts off the deepest pages, and a Redis that forgets is just a dry queue.
"""

from collections.abc import Iterable
from datetime import datetime

from steamstore.frontier.connection import Server
from steamstore.frontier.task_queue import Action, Settlement, TaskQueue
from steamstore.frontier.tasks import Task
from steamstore.jobs.work import JobWork
from steamstore.priority.classes import PriorityClass
from steamstore.storage.database import Database
from steamstore.storage.jobs.queries import unfinished_pages
from steamstore.storage.jobs.records import OpenJob, PageState
from steamstore.storage.jobs.visits import Visit, begin_level, pages_to_fetch, save_visits


class JobQueue:
    def __init__(
        self, server: Server, database: Database, worker: str, job: OpenJob, rules: PriorityClass
    ) -> None:
        # Dated by the job and not by today, so that midnight leaves its leases alone.
        self._tasks = TaskQueue(server, f"job:{job.run}", job.created_at.date())
        self._database, self._worker, self._job, self._rules = database, worker, job, rules

    def take(self, count: int, now: datetime, *, allow_quarantined: bool) -> list[JobWork]:
        lease = (self._worker, count, self._rules.unlock_after)
        taken = self._tasks.take(*lease, allow_quarantined=allow_quarantined)
        if not taken.left and self._refill(now):
            taken = self._tasks.take(*lease, allow_quarantined=allow_quarantined)
        tasks = {task.data["page"]: task for task in taken.tasks}
        try:
            # The job may have been cancelled, or a page finished by a worker whose lease had lapsed.
            pages = self._database.read(pages_to_fetch, self._job, tasks) if tasks else {}
        except Exception:
            self.settle(Settlement(Action.RETURN, task) for task in tasks.values())
            raise
        self.settle(Settlement(Action.DONE, task) for number, task in tasks.items() if number not in pages)
        return [
            JobWork(
                task=task,
                is_quarantined=taken.first_is_quarantined and task is taken.tasks[0],
                job=self._job,
                rules=self._rules,
                **{name: pages[number][name] for name in ("number", "url", "depth", "fetches", "imports")},
            )
            for number, task in tasks.items()
            if number in pages
        ]

    def settle(self, settlements: Iterable[Settlement]) -> None:
        self._tasks.settle(self._worker, settlements)

    def _refill(self, now: datetime) -> bool:
        self._fail_poison(now)
        numbers = self._database.write(begin_level, self._job, now)
        tasks = [Task("", {"page": number}, identity="") for number in numbers]
        self._tasks.push(tasks, only_if_idle=True)
        return bool(tasks)

    def _fail_poison(self, now: datetime) -> None:
        reasons = {task.data["page"]: reason for task, reason in self._tasks.dead_letters()}
        pages = self._database.read(unfinished_pages, self._job.id, reasons) if reasons else {}
        visits = [
            Visit(
                job=self._job,
                state=PageState.FAILED,
                error=reasons[number],
                **{name: page[name] for name in ("number", "fetches", "imports")},
            )
            for number, page in pages.items()
        ]
        if visits:
            self._database.write(save_visits, visits, now)
