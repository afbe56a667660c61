"""How much more a worker may take: its own limit, and its spider's share of the day."""

import math
from datetime import date

from steamstore.frontier.throttle import Throttle

SECONDS_A_DAY = 86_400


class RequestQuota:
    def __init__(self, *, limit: int | None, share: float | None, rate: float) -> None:
        self.taken = 0
        self._limit = math.inf if limit is None else limit
        self._quota = math.ceil(share * rate * SECONDS_A_DAY) if share and rate else math.inf
        self._spent = 0
        self._reported = 0

    @property
    def left(self) -> float:
        return max(0, min(self._limit - self.taken, self._quota - self._spent))

    def reconcile(self, throttle: Throttle, day: date, spider: str) -> None:
        """Tell the other workers what this one took, and learn what they did."""
        if self._quota < math.inf:
            self._spent = throttle.spend(day, spider, self.taken - self._reported)
            self._reported = self.taken
