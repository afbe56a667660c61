import pytest

from steamstore.items import Status
from steamstore.operations.runs.future_dates import SlowClockError, future_dates, repair_future_dates
from steamstore.storage.field_history import timeline
from steamstore.storage.progress import note_crawl
from steamstore.storage.schema.crawling import failures
from steamstore.storage.schema.history import current_prices, events, prices, reviews
from steamstore.storage.schema.products import apps
from tests.support.contents import contents
from tests.support.findings import app, at, failed, offer, product, rows, scanned, store, swept


def crawl(database, day, final, title="Game", ends=None):
    found = product(offers=[offer(11, final, 999, sale_ends_at=ends)], title=title, review_count=final)
    database.write(note_crawl, "catalog", at(day).date(), at(day))
    store(database, swept([found], at(day)), now=at(day))
    store(database, scanned(found, at(day, 60)), now=at(day))


def test_what_a_fast_clock_dated_is_kept_in_order_and_freezes_nothing(database):
    crawl(database, 0, 999)
    store(database, scanned(product(20)))
    crawl(database, 365, 499, "Renamed")
    crawl(database, 366, 299, "Renamed", ends=at(370))
    store(database, scanned(app(20), at(366), Status.REMOVED), failed(app(30), at(366)), now=at(366))
    found = database.read(future_dates, at(2))
    assert {
        "prices.valid_from": 2,
        "apps.last_scanned_on": 2,
        "failures.retry_at": 1,
    }.items() <= found.items()
    assert database.write(repair_future_dates, at(2)) == found
    assert database.read(future_dates, at(2)) == {}
    assert rows(database, current_prices, "valid_from", "sale_ends_at", product_id=10) == [(at(2, -1), None)]
    assert rows(database, failures, "retry_at") == [at(2, -1)]

    crawl(database, 2, 799, "Third")
    store(database, scanned(product(20), at(2)))
    history = [(at(0), 999), (at(2, -2), 499), (at(2, -1), 299), (at(2), 799)]
    assert rows(database, prices, "valid_from", "final", product_id=10) == history
    assert rows(database, reviews, "valid_from", "review_count") == history
    assert rows(database, events, "event") == ["removed", "returned"]
    assert [each.after for each in database.read(timeline, app(10))] == ["Renamed", "Third"]
    assert rows(database, apps, "title", "is_active", "last_scanned_on", id=10) == [
        ("Third", True, at(2).date())
    ]


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
def test_a_slow_clock_moves_no_date_unless_forced(database):
    for day, final in enumerate((999, 499, 999, 299)):
        crawl(database, day, final, ends=at(9))
    before = contents(database)
    for now in (at(-365), at(1, 120)):
        with pytest.raises(SlowClockError, match="crawls up to 2026-03-04"):
            database.write(repair_future_dates, now)
    assert database.write(repair_future_dates, at(3, -300)) == {}
    assert contents(database) == before
    database.write(repair_future_dates, at(-365), force=True)
    assert rows(database, prices, "final") == [999, 499, 999, 299]
    assert database.read(future_dates, at(-365)) == {}


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
def test_what_the_store_announces_is_no_fault_of_the_clock(database):
    sale = offer(11, 499, 999, sale_ends_at=at(9))
    store(database, scanned(product(10, release_text="Q4 2030", offers=[sale])), failed(app(30)))
    store(database, scanned(product(20, release_date=at(400).date())))
    assert database.read(future_dates, at(0)) == {}


def test_a_sale_that_a_fast_clock_took_for_a_second_one_is_one_again(database):
    crawl(database, 0, 499, ends=at(5))
    crawl(database, 365, 499)
    assert len(rows(database, prices)) == 2
    database.write(repair_future_dates, at(1))
    sale = [(at(0), at(5))]
    assert rows(database, prices, "valid_from", "sale_ends_at") == sale
    assert rows(database, current_prices, "valid_from", "sale_ends_at") == sale
