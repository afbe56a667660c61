from datetime import date, datetime, timedelta

from hypothesis import given
from hypothesis import strategies as st

from steamstore.items import NEVER, SweptRange
from steamstore.spiders.sweeps.walks import CATALOGUE, TOP_SELLERS, Batch, WalkProgress

TODAY = date(2026, 3, 9)


def swept(first_row, row_count, total, days_ago=0):
    day = TODAY - timedelta(days_ago)
    return SweptRange(first_row, row_count, total, day, datetime.combine(day, datetime.min.time()))


@given(st.integers(1, 1000), st.sets(st.integers(0, 39)))
def test_a_page_is_due_until_each_of_its_rows_was_swept_today(total, quarters):
    ranges = [swept(25 * quarter, 25, total) for quarter in sorted(quarters)] or [swept(0, 100, total, 1)]
    missing = {row // 100 * 100 for row in range(total) if row // 25 not in quarters}
    assert {start for _, start in WalkProgress(CATALOGUE[0], "US", TODAY, ranges).due_pages()} == missing


def test_the_latest_total_decides_and_the_future_proves_nothing():
    ranges = [
        swept(0, 100, 250),
        swept(100, 100, 900, 3),
        swept(200, 100, 900, -365),
        swept(300, 100, 900, 3),
    ]
    assert WalkProgress(CATALOGUE[0], "US", TODAY, ranges).due_pages() == [
        (date(2026, 3, 6), 100),
        (NEVER, 200),
    ]
    assert len(WalkProgress(TOP_SELLERS, "US", TODAY, [swept(0, 100, 7000)]).due_pages()) == 4


@given(st.integers(0, 3000))
def test_search_is_halved_into_pages_that_it_does_not_round(page):
    batch = Batch(source_name="search", country="US", walk="game", start=100 * page, count=100)
    quarters = [quarter for half in batch.halves() for quarter in half.halves()]
    assert [(each.start, each.count) for each in quarters] == [(100 * page + 25 * n, 25) for n in range(4)]
    assert all(Batch.of(type(task := each.task()).decode(task.encode())) == each for each in quarters)
