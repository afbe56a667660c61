"""Several products' reviews a month, on one axis of months since release."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest

from steamstore.web import wording
from steamstore.web.chart import MOST_TIME_TICKS, Tick, round_levels


@dataclass(frozen=True, slots=True)
class Month:
    left: float
    width: float
    label: str
    values: tuple[int | None, ...]
    """One for each line; None past its end."""


@dataclass(frozen=True, slots=True)
class LineChart:
    lines: list[str]
    months: list[Month]
    value_ticks: list[Tick]
    time_ticks: list[Tick]


def line_chart(series: Sequence[Sequence[int]], *, is_logarithmic: bool) -> LineChart | None:
    """None if every series is empty. On a logarithmic scale, 0 stands one gridline below 1."""
    length = max(map(len, series), default=0)
    if not length:
        return None
    counts = [value for values in series for value in values]
    levels = _powers_of_ten(min(counts), max(counts)) if is_logarithmic else round_levels(0, max(counts))
    width = 100 / length

    def height(value: int) -> float:
        return 1 + math.log10(value) if is_logarithmic and value else value

    def down(value: int) -> float:
        return round(100 * (height(levels[-1]) - height(value)) / (height(levels[-1]) - height(levels[0])), 3)

    def across(month: int) -> float:
        return round((month + 0.5) * width, 3)

    def line(values: Sequence[int]) -> str:
        points = "L".join(f"{across(month)} {down(value)}" for month, value in enumerate(values))
        # The closing stroke of no length makes a single month show as a dot.
        return points and f"M{points}h0"

    gap = next(each for each in (1, 2, 3, 6, 12, 24, 48, length) if length <= each * MOST_TIME_TICKS)
    return LineChart(
        lines=[line(values) for values in series],
        months=[
            Month(round(month * width, 3), round(width, 3), _month_label(month), values)
            for month, values in enumerate(zip_longest(*series))
        ],
        value_ticks=[Tick(down(value), wording.number(value)) for value in levels],
        time_ticks=[Tick(across(month), _tick_label(month, gap)) for month in range(0, length, gap)],
    )


def _powers_of_ten(lowest: int, highest: int) -> list[int]:
    """At least two that enclose the values, with 0 before them if it is one of the values."""
    first = len(str(lowest)) - 1
    last = max(len(str(max(highest - 1, 0))), first + 1)
    return ([] if lowest else [0]) + [10**power for power in range(first, last + 1)]


def _month_label(month: int) -> str:
    return f"{wording.counted(month, 'month')} after release" if month else "The month of release"


def _tick_label(month: int, gap: int) -> str:
    if not month:
        return "Release"
    return f"{month // 12} yr" if gap % 12 == 0 else f"{month} mo"
