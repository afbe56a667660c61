"""Rate limits on what clients may try."""

import math
import time
from collections import deque
from collections.abc import Callable

WINDOW_SECONDS = 60


class RateLimit:
    """At most `most` events in any minute, of which at most `most_each` from one client."""

    def __init__(
        self, most: int, most_each: int | None = None, clock: Callable[[], float] = time.monotonic
    ) -> None:
        self._most, self._most_each, self._clock = most, most_each or most, clock
        self._latest: deque[tuple[float, str]] = deque(maxlen=most)

    def count(self, client: str = "") -> None:
        self._latest.append((self._clock(), client))

    def seconds_to_wait(self, client: str = "") -> int:
        """0 while there is room for another event."""
        everyones = [moment for moment, _ in self._latest]
        own = [moment for moment, sender in self._latest if sender == client]
        return max(self._until_room(everyones, self._most), self._until_room(own, self._most_each))

    def _until_room(self, moments: list[float], most: int) -> int:
        if len(moments) < most:
            return 0
        return max(0, math.ceil(moments[-most] + WINDOW_SECONDS - self._clock()))
