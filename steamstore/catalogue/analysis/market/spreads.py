"""Quantiles and bands of values, some of which are known only to lie in a range."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from math import ceil
from operator import attrgetter
from typing import Literal

from steamstore.catalogue.analysis.market.niche import NO_UPPER_LIMIT, Member
from steamstore.steam.consistency import SCORED_REVIEWS

# A figure that rests on fewer games is left out.
FEWEST_GAMES = 5
QUARTILES = {"lower_quartile": 25, "median": 50, "upper_quartile": 75}
REVIEW_BANDS = [
    *((0, "0–9"), (10, "10–99"), (100, "100–999")),
    *((1000, "1,000–9,999"), (10_000, "10,000–99,999"), (100_000, "100,000 or more")),
]

Bound = Literal["at_most", "at_least"]


def with_bound(value: int, bound: Bound | None, write: Callable[[int], str] = "{:,}".format) -> str:
    """`1,234`, `1,234+` or `under 10`."""
    return f"under {write(value + 1)}" if bound == "at_most" else write(value) + ("+" if bound else "")


def format_share(share: float | None) -> str:
    """In whole percent. A few games among thousands are not shown as none, nor nearly all as all."""
    if share is None:
        return "–"
    return "<1%" if 0 < share <= 0.005 else ">99%" if 0.995 <= share < 1 else f"{share:.0%}"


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
    """Of the products for which the figure is known. With under five there are no quartiles."""
    lower_quartile: int | None = None
    median: int | None = None
    upper_quartile: int | None = None
    bands: list[Band]
    bounds: dict[str, Bound] = field(default_factory=dict)
    """By the name of each quartile that is not known exactly."""
    partial_count: int = 0
    """How many have only one language's reviews counted, and so may belong in a higher band."""

    def written(self, write: Callable[[int], str]) -> list[str]:
        """The three quartiles, each in the words of `write` and of its bound."""
        return [with_bound(getattr(self, name), self.bounds.get(name), write) for name in QUARTILES]


class Distribution:
    """The known values of one figure, one for each product."""

    def __init__(self, values: Iterable[int | None]) -> None:
        self._values = sorted([each for each in values if each is not None])
        self.count = len(self._values)

    def between(self, low: int, high: int | None = None) -> int:
        end = self.count if high is None else bisect_right(self._values, high)
        return end - bisect_left(self._values, low)

    def share_from(self, low: int) -> float:
        return round(self.between(low) / self.count, 4)

    def quantile(self, percent: int) -> int:
        """The least value that this share of the products does not exceed. 0 if there are none."""
        return self._values[ceil(percent * self.count / 100) - 1] if self.count else 0

    def spread(self, bands: Sequence[tuple[int, str]]) -> Spread:
        """`bands` has each one's lowest value and its label, in order."""
        highs = [*(low - 1 for low, _ in bands[1:]), None]
        spread = Spread(
            count=self.count,
            bands=[
                Band(low=low, high=high, label=label, count=self.between(low, high))
                for (low, label), high in zip(bands, highs, strict=True)
            ],
        )
        if self.count < FEWEST_GAMES:
            return spread
        lower, median, upper = map(self.quantile, QUARTILES.values())
        return replace(spread, lower_quartile=lower, median=median, upper_quartile=upper)


class ReviewCounts:
    """A quantile is exact if it is the same whether every app has the least or the most that it may have."""

    def __init__(self, members: Sequence[Member]) -> None:
        self.least = Distribution(map(attrgetter("reviews"), members))
        self._most = Distribution(map(attrgetter("most_reviews"), members))
        self.count = self.least.count
        self.partial_count = self._most.between(NO_UPPER_LIMIT)

    def quantile(self, percent: int) -> tuple[int, Bound | None]:
        least, most = self.least.quantile(percent), self._most.quantile(percent)
        if least == most:
            return least, None
        return (SCORED_REVIEWS - 1, "at_most") if most < SCORED_REVIEWS else (least, "at_least")

    def quantiles(self, percents: Mapping[str, int]) -> tuple[dict[str, int], dict[str, Bound]]:
        """The values by their names, and the bounds of those that are not exact."""
        found = {name: self.quantile(percent) for name, percent in percents.items()}
        values = {name: value for name, (value, _) in found.items()}
        return values, {name: bound for name, (_, bound) in found.items() if bound}

    def spread(self) -> Spread:
        spread = replace(self.least.spread(REVIEW_BANDS), partial_count=self.partial_count)
        if spread.median is None:
            return spread
        values, bounds = self.quantiles(QUARTILES)
        lower, median, upper = values.values()
        return replace(spread, lower_quartile=lower, median=median, upper_quartile=upper, bounds=bounds)
