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
    """Costs an attempt. It returns after a backoff, or is set aside if that was the last."""
    GIVE_UP = "give_up"


class Settlement(NamedTuple):
    action: Action
    task: Task
    detail: str | int = ""
    """Milliseconds for RENEW and DEFER; the reason for RETRY and GIVE_UP."""


class Taken(NamedTuple):
    tasks: list[Task]
    first_is_suspect: bool
    left: int
    """Requests that are queued, leased by anyone, or waiting for a retry."""
    epoch: bytes


@dataclass(frozen=True, slots=True)
class Counts:
    queued: int
    leased: int
    seen: int
    set_aside: int


class Ledger:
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
        size = max(len(tasks), 1) if only_if_idle else TASKS_PER_PUSH
        added = 0
        for start in range(0, len(tasks), size):
            fields = (
                (task.fingerprint(), task.priority, task.encode()) for task in tasks[start : start + size]
            )
            added += self.server.run("push", self._keys, int(only_if_idle), *chain.from_iterable(fields))
        return added

    def take(self, worker: str, count: int, seconds: float, *, allow_suspect: bool = True) -> Taken:
        epoch, left, suspects, members = self.server.run(
            "take", self._keys, worker, count, round(seconds * 1000), int(allow_suspect)
        )
        return Taken([Task.decode(member) for member in members], bool(suspects), left, epoch)

    def settle(
        self,
        worker: str,
        settlements: Iterable[Settlement],
        *,
        max_attempts: int = 1,
        first_delay: float = 0,
        backoff: float = 1,
    ) -> list[Task]:
        """Apply the settlements of leases that `worker` still holds, and return the tasks set aside."""
        fields = [
            field for action, task, detail in settlements for field in (action.value, task.encode(), detail)
        ]
        if not fields:
            return []
        policy = (max_attempts, round(first_delay * 1000), backoff)
        return [
            Task.decode(member) for member in self.server.run("settle", self._keys, worker, *policy, *fields)
        ]

    def revive(self, tasks: Sequence[Task] = ()) -> None:
        """Give new attempts to these tasks if they were set aside, by default to all that were."""
        priority = max((task.priority for task in tasks), default=0)
        self.server.run("revive", self._keys, priority, *(task.encode() for task in tasks))

    def counts(self) -> Counts:
        return Counts(*self.server.run("count", self._keys))

    def set_aside(self) -> list[tuple[Task, str]]:
        reasons = cast(dict[bytes, bytes], self.server.hgetall(self.keys["aside"]))
        return [(Task.decode(member), reason.decode()) for member, reason in reasons.items()]
