"""Counts by month as bars, which the `step_chart` macro draws with the class `bars`."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta

from steamstore.web import wording
from steamstore.web.chart import Chart, Step, Tick, round_levels, time_ticks

# The share of its month's width that a bar leaves empty on each side.
MARGIN = 0.12


@dataclass(frozen=True, slots=True)
class BarChart(Chart):
    @property
    def line(self) -> str:
        return ""

    @property
    def area(self) -> str:
        return "".join(
            f"M{step.left + MARGIN * step.width:.3f} 100V{step.y}h{(1 - 2 * MARGIN) * step.width:.3f}V100Z"
            for step in self.steps
        )


def monthly_bars(counts: Sequence[tuple[date, int]], noun: str) -> BarChart | None:
    """`counts` has consecutive months, each as its first day. None if there are none."""
    if not counts:
        return None
    levels = round_levels(0, max(count for _, count in counts))
    starts = [datetime.combine(month, time()) for month, _ in counts]
    ends = [*starts[1:], (starts[-1] + timedelta(days=31)).replace(day=1)]

    def across(moment: datetime) -> float:
        return round(100 * ((moment - starts[0]) / (ends[-1] - starts[0])), 3)

    def down(value: int) -> float:
        return round(100 - 100 * value / levels[-1], 3)

    return BarChart(
        steps=[
            Step(across(start), across(end), down(count), wording.counted(count, noun), f"{start:%B %Y}")
            for start, end, (_, count) in zip(starts, ends, counts, strict=True)
        ],
        value_ticks=[Tick(down(value), wording.number(value)) for value in levels],
        time_ticks=time_ticks(starts[0], ends[-1] - timedelta(days=1), across),
        marked=None,
    )
