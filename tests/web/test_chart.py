from datetime import timedelta
from itertools import accumulate, pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from steamstore.items import Status
from steamstore.web.charts import Point, step_chart
from steamstore.web.pages.product import MAX_REVIEW_STEPS
from tests.support.findings import app, at, product, scanned, store
from tests.web.site import attributes, client_of, texts

VALUES = "#history .value"


def points(*values):
    return [Point(at(10 * index), value, str(value)) for index, value in enumerate(values)]


def test_the_line_steps_and_breaks_at_a_gap():
    series = points(400, 100, None, 200)
    chart = step_chart(series, at(40), str, mark=series[1], least_gap=100)
    assert chart.line == "M0.0 0.0V0.0H25.0V75.0H50.0M75.0 50.0V50.0H100"
    assert [tick.label for tick in chart.value_ticks] == ["0", "100", "200", "300", "400"]
    assert [tick.label for tick in chart.time_ticks] == [
        "2 Mar",
        "9 Mar",
        "16 Mar",
        "23 Mar",
        "30 Mar",
        "6 Apr",
    ]
    assert (chart.marked.middle, chart.marked.y, chart.marked.period) == (37.5, 75, "11 Mar – 21 Mar 2026")


def test_a_first_price_fills_the_chart_under_its_own_date():
    chart = step_chart(points(999), at(), str)
    assert (chart.steps[0].width, [tick.label for tick in chart.time_ticks]) == (100, ["1 Mar 2026"])


def test_nothing_to_draw():
    assert step_chart([], at(), str) is step_chart(points(None), at(), str) is None


@given(
    st.lists(st.tuples(st.integers(0, 10**8), st.none() | st.integers(0, 10**13)), max_size=12),
    st.integers(0, 10**9),
    st.integers(0, 10**5),
    st.booleans(),
)
def test_everything_stays_inside_the_frame(later, tail, first, from_zero):
    moments = accumulate((timedelta(seconds=seconds) for seconds, _ in later), initial=at())
    series = [
        Point(moment, value, "")
        for moment, value in zip(moments, [first, *(v for _, v in later)], strict=True)
    ]
    chart = step_chart(series, series[-1].start + timedelta(seconds=tail), str, from_zero=from_zero)
    assert (chart.steps[0].left, chart.steps[-1].right) == (0, 100)
    assert chart.steps[-1].width > 3
    assert all(before.left <= before.right == after.left for before, after in pairwise(chart.steps))
    assert all(0 <= step.y <= 100 for step in chart.steps if step.y is not None)
    assert 2 <= len(chart.value_ticks) <= 5
    assert 1 <= len(chart.time_ticks) <= 7
    assert all(0 < tick.position <= 100 for tick in chart.time_ticks)


def test_a_removal_is_a_gap(reader):
    returned = reader.get("/app/30")
    assert texts(returned, VALUES) == ["$5.00", "Removed from the store", "$5.00"]
    assert attributes(returned, ".gap", "x") == attributes(returned, ".gap", "width") == ["25.0%"]
    assert texts(reader.get("/app/40"), VALUES) == ["$7.00", "Removed from the store"]


def test_a_period_starts_with_the_price_that_held_then(reader):
    page = reader.get("/app/10?span=1m")
    assert attributes(page, "#history .step", "aria-label")[0] == "$5.00 (−75%), 11 Mar – 21 Mar 2026"
    assert texts(page, "[aria-label=Period] a") == ["1M", "All"]


def test_a_giveaway_is_drawn_but_is_not_the_lowest(database):
    for day, final in enumerate([1000, 0, None, 500]):
        store(database, scanned(product(10, final, 1000), at(day)))
    store(database, scanned(product(10, 500, 1000), at(4)), scanned(app(10), at(5), Status.REGION_LOCKED))
    page = client_of(database).get("/app/10")
    assert texts(page, VALUES) == [
        *("$10.00", "Free (−100%)", "Not for sale", "$5.00 (−50%)", "Not available in United States")
    ]
    assert attributes(page, ".mark circle", "cy") == ["50.0%"]


@pytest.mark.parametrize(
    ("currency", "final", "top"), [("EUR", 199_900, "2.000€"), ("JPY", 198_000, "¥2,000"), ("USD", 99, "$1")]
)
def test_the_axis_is_in_the_latest_currency_alone(database, currency, final, top):
    store(database, scanned(product(10, 9_999_900, currency="TRY")))
    store(database, scanned(product(10, final, currency=currency), at(5)))
    page = client_of(database).get("/app/10")
    assert len(texts(page, VALUES)) == 1
    assert texts(page, "#history text[x='-8']")[-1] == top
    assert texts(page, "#history summary") == ["2 recorded prices"]


def test_a_long_review_history_is_thinned(database):
    store(database, *(scanned(product(review_count=100 + day), at(day)) for day in range(130)))
    counts = texts(client_of(database).get("/app/10"), "#reviews .value")
    assert len(counts) <= MAX_REVIEW_STEPS
    assert (counts[0], counts[-1]) == ("100 reviews", "229 reviews")
