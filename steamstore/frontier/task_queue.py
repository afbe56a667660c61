"""One day's queue in Redis: filtered pushes, leased pops, and acknowledgements."""

import secrets
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date
from enum import StrEnum
from itertools import chain
from typing import NamedTuple, cast

from steamstore.frontier.connection import Server
from steamstore.frontier.keys import QUEUE_PARTS, key
from steamstore.frontier.tasks import Task

TASKS_PER_PUSH = 5000


class Action(StrEnum):
    DONE = "done"
    RETURN = "return"
    """Back to its place in the queue, at no cost."""
    RENEW = "renew"
    DEFER = "defer"
    """Back to the queue after a time, at no cost."""
    RETRY = "retry"
    """Costs an attempt. It returns after a backoff, or becomes a dead letter if that was the last."""
    GIVE_UP = "give_up"


class QueueEntry(NamedTuple):
    fingerprint: bytes
    """An empty one is never filtered."""
    priority: int
    task: str


class Settlement(NamedTuple):
    action: Action
    task: Task
    detail: str | int = ""
    """Milliseconds for RENEW and DEFER; the reason for RETRY and GIVE_UP."""


class Taken(NamedTuple):
    tasks: list[Task]
    first_is_quarantined: bool
    left: int
    """Requests that are queued, leased by anyone, or waiting for a retry."""
    epoch: bytes


@dataclass(frozen=True, slots=True)
class Counts:
    queued: int
    leased: int
    seen: int
    set_aside: int
    """Dead letters, under the name that they have in the status JSON."""


class TaskQueue:
    def __init__(self, server: Server, name: str, day: date) -> None:
        self.server = server
        self.keys = {part: key(day, name, part) for part in QUEUE_PARTS}
        self._keys = list(self.keys.values())

    def begin(self, owner: str = "", *, take_over: bool = False) -> tuple[bytes, bool]:
        """The queue's epoch, which begins with its owner, and whether this call began it."""
        epoch, is_new = self.server.run("begin", self._keys, owner, secrets.token_hex(8), int(take_over))
        return epoch, bool(is_new)

    def push(self, tasks: Sequence[Task], *, only_if_idle: bool = False) -> int:
        """Queue the tasks that were not seen today, and return how many."""
        entries = [QueueEntry(task.fingerprint(), task.priority, task.encode()) for task in tasks]
        return self.add(entries, only_if_idle=only_if_idle)

    def add(self, entries: Sequence[QueueEntry], *, only_if_idle: bool = False) -> int:
        """With `only_if_idle`, all are queued if no task is queued or leased, and otherwise none."""
        size = max(len(entries), 1) if only_if_idle else TASKS_PER_PUSH
        batches = (
            chain.from_iterable(entries[start : start + size]) for start in range(0, len(entries), size)
        )
        return sum(self.server.run("push", self._keys, int(only_if_idle), *batch) for batch in batches)

    def take(self, worker: str, count: int, seconds: float, *, allow_quarantined: bool = True) -> Taken:
        epoch, left, quarantined, members = self.server.run(
            "take", self._keys, worker, count, round(seconds * 1000), int(allow_quarantined)
        )
        return Taken([Task.decode(member) for member in members], bool(quarantined), left, epoch)

    def settle(
        self,
        worker: str,
        settlements: Iterable[Settlement],
        *,
        max_attempts: int = 1,
        first_delay: float = 0,
        backoff: float = 1,
    ) -> list[Task]:
        """Apply the settlements of leases that `worker` still holds, and return the new dead letters."""
        fields = [
            field for action, task, detail in settlements for field in (action.value, task.member, detail)
        ]
        if not fields:
            return []
        policy = (max_attempts, round(first_delay * 1000), backoff)
        return [
            Task.decode(member) for member in self.server.run("settle", self._keys, worker, *policy, *fields)
        ]

    def revive(self, tasks: Sequence[Task] = ()) -> None:
        """Give new attempts to these tasks if they are dead letters, by default to all dead letters."""
        priority = max((task.priority for task in tasks), default=0)
        self.server.run("revive", self._keys, priority, *(task.member for task in tasks))

    def counts(self) -> Counts:
        return Counts(*self.server.run("count", self._keys))

    def dead_letters(self) -> list[tuple[Task, str]]:
        """The tasks that were given up on, each with the reason."""
        reasons = cast(dict[bytes, bytes], self.server.hgetall(self.keys["aside"]))
        return [(Task.decode(member), reason.decode()) for member, reason in reasons.items()]
