"""Which rows a scanner tries to reserve next."""

import time
from collections.abc import Sequence
from datetime import date

from steamstore.clock import Clock
from steamstore.items import Kind
from steamstore.storage.database import Database
from steamstore.storage.due import DueCursor, due_retries, has_retries

RETRY_SHARE = 0.25
WIDEST_WINDOW = 4000


class DueCandidates:
    """Passes over the due rows, best first. Rows that failed have a lane of their own, so neither starves.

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
