"""The geometry of the bar and line charts."""

from datetime import date
from random import Random

import pytest

from steamstore.catalogue.analysis.releases import months_between
from steamstore.web.charts import line_chart, monthly_bars


def test_bars_fill_the_width_and_are_as_high_as_their_counts():
    chart = monthly_bars([(date(2025, 12, 1), 4), (date(2026, 1, 1), 1)], "release")
    assert [(step.left, step.right, step.y, step.label, step.period) for step in chart.steps] == [
        (0, 50, 0, "4 releases", "December 2025"),
        (50, 100, 75, "1 release", "January 2026"),
    ]
    assert chart.area == "M6.000 100V0.0h38.000V100ZM56.000 100V75.0h38.000V100Z"
    assert monthly_bars([], "release") is None


def test_on_a_logarithmic_scale_each_power_of_ten_is_one_gridline_higher():
    chart = line_chart([[1000, 10], [], [0]], is_logarithmic=True)
    assert [tick.label for tick in chart.value_ticks] == ["0", "1", "10", "100", "1,000"]
    assert chart.lines == ["M25.0 0.0L75.0 50.0h0", "", "M25.0 100.0h0"]
    assert [month.values for month in chart.months] == [(1000, None, 0), (10, None, None)]
    narrow = line_chart([[300, 4800]], is_logarithmic=True)
    assert [tick.label for tick in narrow.value_ticks] == ["100", "1,000", "10,000"]
    assert line_chart([[], []], is_logarithmic=True) is None


@pytest.mark.parametrize("is_logarithmic", [False, True])
def test_everything_is_drawn_inside_the_frame(is_logarithmic):
    chance = Random(1)
    for _ in range(60):
        most, length = chance.choice((0, 1, 10, 11, 10**6)), chance.choice((1, 2, 13, 200, 400))
        counts = [chance.randint(0, most) for _ in range(length)]
        lines = line_chart([counts], is_logarithmic=is_logarithmic)
        bars = monthly_bars(
            list(zip(months_between(date(1990, 1, 1), date(2030, 1, 1)), counts, strict=False)), "x"
        )
        drawn = [float(each) for each in lines.lines[0][1:-2].replace("L", " ").split()]
        drawn += [tick.position for chart in (lines, bars) for tick in chart.value_ticks + chart.time_ticks]
        assert all(0 <= each <= 100 for each in [*drawn, *(step.y for step in bars.steps)])
        assert len(lines.time_ticks) <= 7
