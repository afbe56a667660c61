"""An app's reviews by month, ranks and players as charts."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import date, datetime, time

from steamstore.items import ReviewMonth
from steamstore.storage.demand import PlayerPoint
from steamstore.web import wording
from steamstore.web.bar_chart import monthly_bars
from steamstore.web.chart import Chart, Point, Tick, step_chart

# A step for each day is too many after a year.
MAX_STEPS = 366


def review_bars(months: Sequence[ReviewMonth]) -> Chart | None:
    """A month that Steam leaves out had no reviews."""
    if not months:
        return None
    known = {each.month: each for each in months}
    first, last = (12 * each.month.year + each.month.month - 1 for each in (months[0], months[-1]))
    starts = (date(number // 12, number % 12 + 1, 1) for number in range(first, last + 1))
    filled = [known.get(start, ReviewMonth(start, 0, 0)) for start in starts]
    chart = monthly_bars([(each.month, each.up + each.down) for each in filled], "review")
    assert chart
    steps = [
        replace(step, label=f"{step.label}, {100 * each.up // total}% positive") if total else step
        for step, each in zip(chart.steps, filled, strict=True)
        for total in [each.up + each.down]
    ]
    return replace(chart, steps=steps)


def rank_chart(ranks: Mapping[date, int], days_read: Sequence[date]) -> Chart | None:
    """First place is at the top. A day on which the chart was read without the app is a gap."""
    points = [
        Point(datetime.combine(day, time()), rank, f"#{rank}" if rank else "Not in the chart")
        for day in days_read[-MAX_STEPS:]
        for rank in [ranks.get(day)]
    ]
    chart = step_chart(points, points[-1].start, lambda rank: f"#{rank}" if rank else "", from_zero=False)
    return chart and replace(
        chart,
        steps=[step if step.y is None else replace(step, y=round(100 - step.y, 3)) for step in chart.steps],
        value_ticks=[Tick(round(100 - tick.position, 3), tick.label) for tick in chart.value_ticks],
    )


def player_chart(counts: Sequence[PlayerPoint]) -> Chart | None:
    points = [
        Point(each.seen_at, each.players, wording.counted(each.players, "player"))
        for each in counts[-MAX_STEPS:]
    ]
    return step_chart(points, points[-1].start, wording.number) if points else None
