from copy import deepcopy
from itertools import groupby

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from steamstore.items import Listing, Status
from steamstore.storage.schema.history import current_prices, prices, reviews
from steamstore.storage.writes.price_rules import SweptListing, apply, blank_state
from tests.support.findings import app, at, offer, product, rows, scanned, store, swept

BASE, DELUXE = 11, 12


def history(database, **where):
    return rows(database, prices, "final", **where)


def test_only_a_change_adds_a_row(database):
    for day, final in enumerate([999, 999, 499, 499, 999]):
        store(database, scanned(product(10, final, 999), at(day)))
    assert rows(database, prices, "valid_from", "final") == [(at(0), 999), (at(2), 499), (at(4), 999)]
    assert rows(database, current_prices, "final", "lowest", "lowest_at", "seen_at") == [
        (999, 499, at(2), at(4))
    ]


def test_the_first_price_stays_dated(database):
    store(database, *(scanned(product(10, final), at(day)) for day, final in enumerate([None, 999, 499])))
    assert rows(database, current_prices, "first_from", "valid_from") == [(at(1), at(2))]


def test_countries_have_their_own_history(database):
    store(
        database,
        swept([product(10, 999)]),
        swept([product(10, 19_800_000_000, currency="VND")], country="VN"),
    )
    assert rows(database, prices, "country", "currency", "final") == [
        ("US", "USD", 999),
        ("VN", "VND", 19_800_000_000),
    ]


def test_an_older_observation_changes_nothing(database):
    store(database, scanned(product(10, 499), at(1)))
    store(database, scanned(product(10, 999), at(0)))
    store(database, swept([product(10, 799)], at(0)))
    assert history(database) == [499]


def test_two_prices_in_one_second_leave_the_later(database):
    store(database, scanned(product(10, 999)), scanned(product(10, 499)))
    assert history(database) == rows(database, current_prices, "final") == [499]


def test_nothing_to_buy_is_a_change_only_after_a_price(database):
    for day, final in enumerate([None, 999, None, None]):
        store(database, scanned(product(10, final), at(day)))
    assert history(database) == [999, None]


def test_free_is_the_same_with_or_without_a_currency(database):
    store(database, scanned(product(10, 0, currency=None), at(0)))
    store(database, swept([product(10, 0)], at(1)))
    assert history(database) == [0]


def test_a_new_currency_starts_a_new_lowest(database):
    store(database, swept([product(10, 100, currency="TRY")], at(0)), swept([product(10, 999)], at(1)))
    assert rows(database, current_prices, "currency", "lowest") == [("USD", 999)]


def test_a_giveaway_is_kept_but_is_not_the_lowest_price(database):
    giveaway = offer(BASE, 0, 999, is_free_to_keep=True, sale_ends_at=at(3))
    store(database, swept([product(10, 999)], at(0)), swept([product(10, offers=[giveaway])], at(1)))
    assert rows(database, prices, "final", "is_free_to_keep", "sale_ends_at") == [
        (999, False, None),
        (0, True, at(3)),
    ]
    assert rows(database, current_prices, "lowest", "discount_percent") == [(999, 100)]


def test_a_sale_end_learnt_later_joins_its_row_and_a_page_does_not_erase_it(database):
    store(database, scanned(product(10, 499, 999), at(0)))
    store(database, swept([product(10, offers=[offer(BASE, 499, 999, sale_ends_at=at(7))])], at(0, 60)))
    store(database, scanned(product(10, 499, 999), at(1)))
    assert rows(database, prices, "valid_from", "sale_ends_at") == [(at(0), at(7))]


def test_sources_that_disagree_do_not_flap(database):
    for day in range(6):
        store(database, scanned(product(10, offers=[offer(77, 5999)]), at(day)))
        store(database, swept([product(10, 199)], at(day, 60)))
        store(database, scanned(product(10, offers=[offer(77, 5999)]), at(day, 120)))
    assert rows(database, prices, "final", "source", "offer_id") == [(5999, "page", 77), (199, "batch", BASE)]


def test_the_sweep_follows_the_offer_that_the_page_chose(database):
    both = [offer(DELUXE, 1999), offer(BASE, 999)]
    store(database, swept([product(10, offers=both)], at(0)))
    store(database, scanned(product(10, offers=both[::-1]), at(0, 60)))
    for day in (1, 2):
        store(database, swept([product(10, offers=both)], at(day)))
    assert rows(database, prices, "offer_id", "final") == [(DELUXE, 1999), (BASE, 999)]


def test_the_sweep_stays_with_its_offer_when_another_becomes_the_best(database):
    store(database, swept([product(10, 999)], at(0)))
    store(database, swept([product(10, offers=[offer(DELUXE, 499, 1999), offer(BASE, 999)])], at(1)))
    assert history(database) == [999]


def test_a_page_may_report_the_same_offer_before_the_days_sweep(database):
    store(database, swept([product(10, 999)], at(0)))
    store(database, scanned(product(10, 499, 999), at(1)))
    assert history(database) == [999, 499]


def test_pages_take_over_when_sweeps_stop(database):
    store(database, swept([product(10, 199)], at(0)))
    for day in (1, 2, 3):
        store(database, scanned(product(10, offers=[offer(77, 5999)]), at(day)))
    assert rows(database, prices, "valid_from") == [at(0), at(3)]


def test_availability_follows_the_same_rule_and_keeps_the_price(database):
    store(database, swept([product(10, 999)], at(0)))
    store(database, scanned(app(10), at(0, 60), Status.REGION_LOCKED))
    assert rows(database, current_prices, "is_available") == [True]
    store(database, swept([Listing(key=app(10), is_region_locked=True)], at(1)))
    store(database, scanned(product(10, 999), at(2)))
    assert rows(database, current_prices, "is_available", "final") == [(False, 999)]


def test_an_id_unknown_to_the_endpoint_leaves_the_price_to_its_page(database):
    store(database, swept([product(10, 999)], at(0)), swept([Listing(key=app(10))], at(1)))
    assert rows(database, current_prices, "is_available", "final") == [(False, 999)]
    store(database, scanned(product(10, 499), at(1, 60)))
    assert rows(database, current_prices, "is_available", "final") == [(True, 499)]
    assert history(database) == [999, 499]


def test_reviews_gain_a_row_per_change_and_pages_yield_to_sweeps(database):
    for day, count in enumerate([100, 100, 130]):
        store(database, swept([product(10, review_count=count, review_percent=90)], at(day)))
        store(database, scanned(product(10, review_count=555, review_percent=80), at(day, 60)))
    assert rows(database, reviews, "valid_from", "review_count") == [(at(0), 100), (at(2), 130)]


@settings(max_examples=15, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.tuples(st.sampled_from([199, 499, 999]), st.booleans()), min_size=1, max_size=8))
def test_history_is_the_run_of_distinct_prices_whoever_saw_them_and_however_often(database, days):
    app_id = 10 * (1 + len(rows(database, current_prices)))
    for day, (final, by_page) in enumerate(days):
        seen = product(app_id, final, 999)
        findings = scanned(seen, at(day)) if by_page else swept([seen], at(day))
        store(database, findings, findings)
    assert history(database, product_id=app_id) == [final for final, _ in groupby(final for final, _ in days)]
    assert rows(database, current_prices, "lowest", product_id=app_id) == [min(final for final, _ in days)]


@settings(max_examples=50, derandomize=True)
@given(
    st.lists(st.tuples(st.booleans(), st.sampled_from([None, 0, 499, 999]), st.integers(0, 5)), max_size=8)
)
def test_apply_leaves_its_arguments_alone_and_a_repeat_is_no_change(steps):
    state = blank_state("app", 10, "US")
    for is_page, final, day in steps:
        found = product(10, final, 999 if final else None)
        [sweep] = swept([found], at(day)).sweeps
        observation = (
            scanned(found, at(day)).scans[0] if is_page else SweptListing(*sweep.listings, sweep, ())
        )
        arguments = deepcopy((state, observation))
        after = apply(state, observation).state
        assert (state, observation) == arguments
        assert apply(after, observation).change is None
        state = after


def test_a_large_sweep_confirms_repeats_and_stores_the_changes_among_them(database):
    ids = range(10, 110, 2)
    store(database, swept([product(each) for each in ids]), swept([product(10)], country="DE"))
    store(database, swept([product(each, 499 if each == 20 else 999, 999) for each in ids], at(1)))
    assert rows(database, prices, "product_id", "final", valid_from=at(1)) == [(20, 499)]
    assert rows(database, current_prices, "seen_at", country="US") == [at(1)] * len(ids)
    assert rows(database, current_prices, "seen_at", country="DE") == [at(0)]
