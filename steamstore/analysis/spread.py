"""How a figure is spread over many products."""

from bisect import bisect_left
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate


@dataclass(frozen=True, slots=True, kw_only=True)
class Band:
    low: int
    high: int | None
    """Inclusive, as `low` is. None where the last band has no end."""
    label: str
    count: int


@dataclass(frozen=True, slots=True, kw_only=True)
class Spread:
    """Quartiles are values that occur: the least that a quarter, half or three quarters do not exceed."""

    count: int
    """Of the products for which the figure is known."""
    lower_quartile: int | None
    median: int | None
    upper_quartile: int | None
    bands: list[Band]


class Distribution:
    """How many products have each value."""

    def __init__(self, counts: Mapping[str, int]) -> None:
        pairs = sorted((int(value), count) for value, count in counts.items())
        self._values = [value for value, _ in pairs]
        self._before = [0, *accumulate(count for _, count in pairs)]
        self.count = self._before[-1]

    def between(self, low: int, high: int | None) -> int:
        below_end = self.count if high is None else self._before[bisect_left(self._values, high + 1)]
        return below_end - self._before[bisect_left(self._values, low)]

    def quantile(self, share: float) -> int | None:
        return self._values[bisect_left(self._before, share * self.count) - 1] if self.count else None

    def spread(self, bands: Sequence[tuple[int, str]]) -> Spread:
        """`bands` has each one's lowest value and its label, in order."""
        highs = [*(low - 1 for low, _ in bands[1:]), None]
        return Spread(
            count=self.count,
            lower_quartile=self.quantile(0.25),
            median=self.quantile(0.5),
            upper_quartile=self.quantile(0.75),
            bands=[
                Band(low=low, high=high, label=label, count=self.between(low, high))
                for (low, label), high in zip(bands, highs, strict=True)
            ],
        )
