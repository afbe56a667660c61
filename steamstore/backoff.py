"""The two ways to try again: after a longer wait, and with a smaller batch."""

import math
from collections.abc import Iterator, Sequence
from typing import Generic, TypeVar

T = TypeVar("T")

BACKOFF_FACTOR = 5
# Beyond any wait that is used, and far from overflowing a float.
_MOST_STEPS = 64


def backoff(
    failures: int, first: float, *, factor: float = BACKOFF_FACTOR, longest: float = math.inf
) -> float:
    """The seconds to wait after this many failures in a row. After one, that is `first`."""
    return min(first * math.pow(factor, min(max(failures - 1, 0), _MOST_STEPS)), longest)


def halves(batch: Sequence[T]) -> tuple[Sequence[T], Sequence[T]]:
    middle = len(batch) // 2
    return batch[:middle], batch[middle:]


class Halving(Generic[T]):
    """Narrows a refused batch down to the entries that are to blame, and keeps their order.

    for part in (parts := Halving(batch)):
        if not write(part) and not parts.split(part):
            report(part[0])
    """

    def __init__(self, batch: Sequence[T]) -> None:
        self._parts = [batch] if batch else []

    def __iter__(self) -> Iterator[Sequence[T]]:
        while self._parts:
            yield self._parts.pop()

    def split(self, part: Sequence[T]) -> bool:
        """Try the halves of this part next. False if it is a single entry."""
        if len(part) > 1:
            self._parts += reversed(halves(part))
        return len(part) > 1
