"""Which pages a worker takes next, and what becomes of their leases. It blocks on Redis and SQL."""

import math
import time
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from datetime import datetime, timedelta
from typing import cast
from urllib.parse import urlsplit

from steamstore.backoff import backoff
from steamstore.config import Config
from steamstore.frontier.connection import Server
from steamstore.frontier.task_queue import Action, Settlement, TaskQueue
from steamstore.frontier.tasks import Task
from steamstore.frontier.throttle import Throttle
from steamstore.items import PageVisit
from steamstore.jobs.queries import open_jobs, unfinished_pages
from steamstore.jobs.records import UNFINISHED_PAGES, JobScope, OpenJob, PageState
from steamstore.jobs.schedule import Slot, plan
from steamstore.jobs.url_policy import UrlPolicy
from steamstore.jobs.visits import begin_level, pages_to_fetch, save_visits
from steamstore.jobs.work import JobWork, visit_of
from steamstore.storage.database import Database
from steamstore.worker.priority import Classes, PriorityClass
from steamstore.worker.work import Result, Work, WorkSource

# A job's queue in Redis, which leases out the pages that SQL says are left.
# It holds one level of the job at a time, and is filled again when it runs dry. So a page is first met by its
# shortest path, the page limit cuts off the deepest pages, and a Redis that forgets is just a dry queue.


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
            PageVisit(
                job_id=self._job.id,
                run=self._job.run,
                state=PageState.FAILED.value,
                error=reasons[number],
                **{name: page[name] for name in ("number", "fetches", "imports")},
            )
            for number, page in pages.items()
        ]
        if visits:
            self._database.write(save_visits, visits, now)


PATIENCE = timedelta(minutes=15)
"""A job that cannot go on for longer than this is not waited for."""
MOST_PER_HOST = 16
LOOKAHEAD_SECONDS = 1
"""How long before its class's delay ends a page is taken, and how long the list of jobs is trusted."""
BUDGET_SECONDS = 3
LONGEST_BACKOFF_SECONDS = 600


class Dispatcher(WorkSource):
    def __init__(
        self, config: Config, classes: Classes, database: Database, server: Server, worker: str
    ) -> None:
        self._config, self._classes, self._worker = config, classes, worker
        self._database, self._server = database, server
        self._url_policy = UrlPolicy(config)
        self._throttle = Throttle(server, config)
        # Few pages are leased ahead, so that a job that is cancelled, or whose hours end, stops at once.
        self._per_host = min(math.ceil(config.rate * BUDGET_SECONDS) or MOST_PER_HOST, MOST_PER_HOST)
        self._planned_at = -math.inf
        self._far_off: dict[int, float] = {}
        """Until when a job's postponed page is too far off to wait for."""
        self.slots: list[Slot] = []
        self.is_waiting = False
        """Whether, at the last `take`, any job was worth waiting for."""

    def take(
        self, count: int, held: Collection[JobWork] = (), downloading: Collection[JobWork] = ()
    ) -> list[JobWork]:
        """Lease pages of the ready jobs, oldest job first, passing over those whose host must wait."""
        now = self._config.clock.now()
        if not held or time.monotonic() - self._planned_at > LOOKAHEAD_SECONDS:
            self.slots = plan(self._database.read(open_jobs), self._classes, now)
            self._planned_at = time.monotonic()
        self.is_waiting = any(slot.opens_at and slot.opens_at - now <= PATIENCE for slot in self.slots)
        hosts = _Hosts(self._per_host, downloading)
        mine = {work.attempt for work in held}
        works: list[JobWork] = []
        try:
            for job in (slot.job for slot in self.slots if not slot.waiting_for):
                if len(works) >= count:
                    break
                rules, url = self._classes[job.priority_class], self._next_address(job)
                if room := min(count - len(works), self._room(hosts, job, url, rules)):
                    has_none = not any(work.is_quarantined for work in (*held, *works))
                    taken = self._queue(job).take(room, now, allow_quarantined=has_none)
                    # A lease that lapsed in an outage can come back to the worker that is still on it.
                    taken = [work for work in taken if work.attempt not in mine]
                    hosts.add(taken)
                    works += taken
        except Exception:
            self.hand_back(works)
            raise
        return works

    def acknowledge(self, results: Iterable[Result]) -> None:
        settlements = []
        for result in results:
            visit = visit_of(result)
            tries = visit.imports if result.is_unimported else visit.fetches
            delay = backoff(tries, self._config.retry_seconds, longest=LONGEST_BACKOFF_SECONDS)
            action = Action.DEFER if visit.state in UNFINISHED_PAGES else Action.DONE
            settlements.append((result.work, action, delay))
        self._settle(settlements)

    def renew(self, works: Iterable[Work]) -> None:
        self._settle((work, Action.RENEW, cast(JobWork, work).rules.unlock_after) for work in works)

    def hand_back(self, works: Iterable[Work]) -> None:
        self._settle((work, Action.RETURN, 0) for work in works)

    def defer(self, works: Iterable[JobWork], seconds: float) -> None:
        self._settle((work, Action.DEFER, seconds) for work in works)

    def postpone(self, work: Work, seconds: float) -> None:
        """The host that is paused may be one that only a redirect has led to."""
        assert isinstance(work, JobWork)
        self.defer([work], seconds)
        now = time.monotonic()
        self._far_off = {job: until for job, until in self._far_off.items() if until > now}
        self._far_off[work.job.id] = now + seconds - PATIENCE.total_seconds()

    def _room(self, hosts: "_Hosts", job: OpenJob, url: str, rules: PriorityClass) -> int:
        host = urlsplit(url).netloc
        if host not in hosts.pauses:
            throttle = self._throttle if self._url_policy.is_store(url) else self._throttle.of_host(host)
            hosts.pauses[host] = throttle.look().paused
        if self._far_off.get(job.id, 0) <= time.monotonic():
            self.is_waiting |= hosts.pauses[host] <= PATIENCE.total_seconds()
        room = hosts.room(host, rules)
        if room and rules.delay and rules.pace(self._server, host, self._worker).look() > LOOKAHEAD_SECONDS:
            hosts.paced.add((host, rules.name))
            return 0
        return room

    def _next_address(self, job: OpenJob) -> str:
        """An address on the one host that the job's current level is on."""
        has_left_seed = job.scope is JobScope.ALLOWLIST and job.page_count > 1
        return self._config.store_url + "/" if has_left_seed else job.url

    def _queue(self, job: OpenJob) -> JobQueue:
        return JobQueue(self._server, self._database, self._worker, job, self._classes[job.priority_class])

    def _settle(self, settlements: Iterable[tuple[Work, Action, float]]) -> None:
        by_job = defaultdict(list)
        for work, action, seconds in settlements:
            assert isinstance(work, JobWork)
            assert work.task
            by_job[work.job].append(Settlement(action, work.task, round(seconds * 1000)))
        for job, own in by_job.items():
            self._queue(job).settle(own)


class _Hosts:
    """How much more each host can be given in one round. A class with a delay takes one page at a time."""

    def __init__(self, most: int, downloading: Iterable[JobWork]) -> None:
        self.pauses: dict[str, float] = {}
        self.paced: set[tuple[str, str]] = set()
        self._most = most
        self._busy: Counter[str] = Counter()
        self.add(downloading)
        # A host is topped up in batches.
        self._full = {host for host, busy in self._busy.items() if busy > most // 2}

    def add(self, works: Iterable[JobWork]) -> None:
        for work in works:
            host = urlsplit(work.url).netloc
            if work.rules.delay:
                self.paced.add((host, work.rules.name))
            else:
                self._busy[host] += 1

    def room(self, host: str, rules: PriorityClass) -> int:
        if self.pauses[host] or (host, rules.name) in self.paced:
            return 0
        if rules.delay:
            return 1
        return 0 if host in self._full else max(0, self._most - self._busy[host])
