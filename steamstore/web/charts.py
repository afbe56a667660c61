"""Computes charts for the templates to draw as SVG: steps over time, bars by month, and lines.

Positions are percentages of the plot, measured from its top left corner.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from itertools import count, groupby, zip_longest
from typing import Literal

from steamstore.web import wording
from steamstore.web.wording import day

MOST_VALUE_TICKS = 5
MOST_TIME_TICKS = 7

# The share of its month's width that a bar leaves empty on each side.
BAR_MARGIN = 0.12

# How much of a chart by month a reader may choose to see.
Span = Literal["1y", "3y", "10y", "all"]
SPAN_MONTHS = {"1y": 12, "3y": 36, "10y": 120, "all": None}


@dataclass(frozen=True, slots=True)
class Point:
    """A value that holds from `start` until the next point. None is a gap."""

    start: datetime
    value: int | None
    label: str


@dataclass(frozen=True, slots=True)
class ChartStep:
    left: float
    right: float
    y: float | None
    label: str
    period: str

    @property
    def width(self) -> float:
        return round(self.right - self.left, 3)

    @property
    def middle(self) -> float:
        return round((self.left + self.right) / 2, 3)


@dataclass(frozen=True, slots=True)
class Tick:
    position: float
    label: str


@dataclass(frozen=True, slots=True)
class Chart:
    steps: list[ChartStep]
    value_ticks: list[Tick]
    time_ticks: list[Tick]
    marked: ChartStep | None

    @property
    def line(self) -> str:
        return "".join(f"M{run[0].left} {run[0].y}{_trace(run)}" for run in self._runs())

    @property
    def area(self) -> str:
        return "".join(f"M{run[0].left} 100{_trace(run)}V100Z" for run in self._runs())

    def _runs(self) -> list[list[ChartStep]]:
        return [list(run) for is_gap, run in groupby(self.steps, lambda step: step.y is None) if not is_gap]


def step_chart(
    points: Sequence[Point],
    end: datetime,
    label_value: Callable[[int], str],
    *,
    mark: Point | None = None,
    least_gap: int = 1,
    from_zero: bool = True,
) -> Chart | None:
    """None if no point has a value. Points are in time order; gridlines are multiples of `least_gap`."""
    values = [point.value for point in points if point.value is not None]
    if not values:
        return None
    start, last = points[0].start, points[-1].start
    end = max(end, last)
    # The newest value may be only seconds old, so it gets at least a thirtieth of the width.
    edge = max(end, last + (last - start) / 30, start + timedelta(seconds=1))
    levels = _round_levels(0 if from_zero else min(values), max(values), least_gap)

    def across(moment: datetime) -> float:
        return round(100 * ((moment - start) / (edge - start)), 3)

    def down(value: int) -> float:
        return round(100 * (levels[-1] - value) / (levels[-1] - levels[0]), 3)

    steps = []
    for point, following in zip(points, [*points[1:], None], strict=True):
        until = following.start if following else end
        period = _period(point.start, until)
        y = None if point.value is None else down(point.value)
        steps.append(
            ChartStep(across(point.start), across(until) if following else 100, y, point.label, period)
        )
    return Chart(
        steps=steps,
        value_ticks=[Tick(down(value), label_value(value)) for value in levels],
        time_ticks=time_ticks(start, end, across),
        marked=steps[points.index(mark)] if mark else None,
    )


def time_ticks(start: datetime, end: datetime, across: Callable[[datetime], float]) -> list[Tick]:
    """`across` gives a moment's position on the axis."""
    if end - start < timedelta(days=1):
        return [Tick(50, _period(start, end))]
    return [Tick(across(moment), label) for moment, label in _calendar(start, end)]


@dataclass(frozen=True, slots=True)
class BarChart(Chart):
    @property
    def line(self) -> str:
        return ""

    @property
    def area(self) -> str:
        return "".join(
            f"M{step.left + BAR_MARGIN * step.width:.3f} 100V{step.y}"
            f"h{(1 - 2 * BAR_MARGIN) * step.width:.3f}V100Z"
            for step in self.steps
        )


def monthly_bars(counts: Sequence[tuple[date, int]], noun: str) -> BarChart | None:
    """`counts` has consecutive months, each as its first day. None if there are none."""
    if not counts:
        return None
    levels = _round_levels(0, max(count for _, count in counts))
    starts = [datetime.combine(month, time()) for month, _ in counts]
    ends = [*starts[1:], (starts[-1] + timedelta(days=31)).replace(day=1)]

    def across(moment: datetime) -> float:
        return round(100 * ((moment - starts[0]) / (ends[-1] - starts[0])), 3)

    def down(value: int) -> float:
        return round(100 - 100 * value / levels[-1], 3)

    return BarChart(
        steps=[
            ChartStep(across(start), across(end), down(count), wording.counted(count, noun), f"{start:%B %Y}")
            for start, end, (_, count) in zip(starts, ends, counts, strict=True)
        ],
        value_ticks=[Tick(down(value), wording.number(value)) for value in levels],
        time_ticks=time_ticks(starts[0], ends[-1] - timedelta(days=1), across),
        marked=None,
    )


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
    levels = _powers_of_ten(min(counts), max(counts)) if is_logarithmic else _round_levels(0, max(counts))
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


def _trace(run: list[ChartStep]) -> str:
    return "".join(f"V{step.y}H{step.right}" for step in run)


def _period(first: datetime, last: datetime) -> str:
    if first.date() == last.date():
        return day(last)
    return f"{day(first, year=first.year != last.year)} – {day(last)}"


def _round_levels(lowest: int, highest: int, least_gap: int = 1) -> range:
    """A few round values, evenly spaced, that enclose the others."""
    gaps = (least_gap * digit * int(10**power) for power in count() for digit in (1, 2, 5))
    scales = (range(lowest - lowest % gap, max(highest, lowest + 1) + gap, gap) for gap in gaps)
    return next(scale for scale in scales if len(scale) <= MOST_VALUE_TICKS)


def _calendar(start: datetime, end: datetime) -> list[tuple[datetime, str]]:
    """Midnights, Mondays, first days of months or of years: the finest of which only a few fit."""
    for days in (1, 2, 7, 14):
        if (end - start).days < days * MOST_TIME_TICKS:
            numbers = range(start.toordinal() + 1, end.toordinal() + 1)
            midnights = [datetime.fromordinal(number) for number in numbers if (number - 1) % days == 0]
            return [(moment, day(moment, year=False)) for moment in midnights]
    first, last = (12 * moment.year + moment.month for moment in (start, end))
    months = next((n for n in (1, 2, 3, 6) if last - first <= n * MOST_TIME_TICKS), None)
    months = months or 12 * math.ceil((last - first) / 12 / MOST_TIME_TICKS)
    moments = [datetime(n // 12, n % 12 + 1, 1) for n in range(first, last) if n % months == 0]
    return [(moment, f"{moment:%Y}" if months >= 12 else f"{moment:%b ’%y}") for moment in moments]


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
