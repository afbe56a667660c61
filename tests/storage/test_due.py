from steamstore.items import Findings, Kind, ProductKey, Ranking, StoreChart
from steamstore.storage.progress import ScanCounts, scan_counts
from steamstore.worker.due import DueCursor, due_retries, has_retries, scan_states
from tests.support.findings import app, at, failed, product, scanned, store, swept

TODAY = at(9).date()


def fill(database):
    """1 and 2 are new, 3 has changed, 4 to 6 are stale, 7 is done, and 8 is backing off."""
    store(database, Findings(discovered=[app(2), app(1)]), swept([product(3)], at(0)), failed(app(8), at(9)))
    store(
        database, *(scanned(product(each), at(day)) for each, day in [(3, 8), (6, 1), (4, 2), (5, 2), (7, 9)])
    )
    store(database, swept([product(3, 1)], at(9)))


def test_new_rows_come_first_then_changed_then_the_stalest_in_steps_of_any_size(database):
    fill(database)
    for size in (1, 2, 50):
        cursor, seen = DueCursor(Kind.APP, TODAY), []
        while found := database.read(cursor.next, size):
            seen += found
        assert seen == [(1, 400), (2, 400), (3, 300), (6, 8), (4, 7), (5, 7)]


def test_a_failed_row_waits_for_its_backoff_and_gets_new_attempts_tomorrow(database):
    fill(database)
    assert database.read(due_retries, Kind.APP, TODAY, at(9, 1), 9) == []
    assert database.read(scan_states, Kind.APP, [8], TODAY, at(9, 1))[8].retry_in == 1
    assert database.read(due_retries, Kind.APP, TODAY, at(9, 2), 9) == [8]
    store(database, failed(app(8), at(9, 5)), failed(app(8), at(9, 20)))
    assert not database.read(has_retries, Kind.APP, TODAY)
    assert database.read(scan_counts, Kind.APP, TODAY) == ScanCounts(
        total=8, due=6, done=1, failed=1, inactive=0
    )
    assert database.read(due_retries, Kind.APP, at(10).date(), at(10), 9) == [8]


def test_pages_go_by_worth_and_none_is_passed_over_for_more_than_a_month(database):
    """1 is overdue, 2 changed, 3 and 4 popular, 5 on sale, 6 and 7 reviewed, 8 new, and 9 just read."""
    read = {1: (-25, None), 2: (8, None), 3: (1, 5000), 9: (8, 90_000)}
    store(
        database,
        *(scanned(product(each, review_count=count), at(day)) for each, (day, count) in read.items()),
    )
    store(database, swept([product(2)], at(8)))
    listed = [product(2, 1), product(4, review_count=70_000), product(5, 499, 999), product(8)]
    store(database, swept([*listed, product(6, review_count=12), product(7, review_count=900)], at(9)))
    for size in (1, 50):
        cursor, seen = DueCursor(Kind.APP, TODAY), []
        while found := database.read(cursor.next, size):
            seen += found
        first_places = list(dict.fromkeys(seen))
        assert [row.id for row in first_places] == [4, 3, 5, 7, 6, 8, 1, 2, 9]
        assert first_places == sorted(first_places, key=lambda row: -row.urgency)


def test_an_apps_own_sub_comes_after_all_other_pages(database):
    own, other = ProductKey(Kind.SUB, 11), ProductKey(Kind.SUB, 99)
    store(database, Findings(discovered=[own, other]), scanned(product(10), at(8)))
    assert database.read(DueCursor(Kind.SUB, TODAY).next, 9) == [(99, 400), (11, 0)]


def test_the_most_wishlisted_take_their_places_among_the_popular(database):
    """1 and 2 are popular, and 3 is reviewed. 4 to 7 are in the chart, 6 just read; 8 was a month ago."""
    counts = {1: 2_000_000, 2: 100_000, 3: 900}
    store(database, swept([product(each, review_count=counts.get(each)) for each in range(1, 9)], at(9)))
    store(database, scanned(product(6), at(8)))
    for day, first_rank, ids in [(9, 1, [7, 6, 5]), (9, 401, [4]), (-20, 1, [8])]:
        chart = {"chart": StoreChart.MOST_WISHLISTED, "country": "US", "day": at(day).date()}
        store(database, Findings(demand=[Ranking(**chart, first_rank=first_rank, keys=list(map(app, ids)))]))
    for size in (1, 2, 50):
        cursor, seen = DueCursor(Kind.APP, TODAY), []
        while found := database.read(cursor.next, size):
            seen += [row.id for row in found]
        assert list(dict.fromkeys(seen)) == [1, 7, 5, 2, 4, 3, 8, 6]
