"""What search rows and the store's price routes write, beside pages and the API."""

from datetime import date

import pytest

from steamstore.items import Findings, Kind, Offer, PriceClaim
from steamstore.storage.schema.history import current_prices, field_history, prices, reviews
from steamstore.storage.schema.products import app_tags, apps, bundle_apps, subs, tags
from tests.support.findings import at, offer, product, row, rows, scanned, store, swept

only_sqlite = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)


def searched(found, when, claim=PriceClaim.STATED, **fields):
    return swept([row(found, claim)], when, source="search", **fields)


def detailed(final, when, regular=None):
    claim = PriceClaim.UNPAID if final is None else PriceClaim.STATED
    return swept([row(product(10, final, regular, title=""), claim)], when, source="appdetails")


def bundle(final, regular=None, margin=0, app_ids=(1, 2)):
    terms = Offer(
        kind=Kind.BUNDLE, id=5, price_final=final, price_regular=regular or final, regular_margin=margin
    )
    return product(5, kind=Kind.BUNDLE, offers=[terms], app_ids=list(app_ids))


def test_a_doubtful_price_waits_for_another_route(database):
    store(database, searched(product(10, 800_000), at(0), PriceClaim.DOUBTFUL))
    assert rows(database, apps, "title") == ["Game 10"]
    assert rows(database, current_prices, "needs_check", "swept_on", "final") == [(True, None, None)]
    store(database, detailed(999, at(0, 60)), searched(product(10, 800_000), at(0, 120), PriceClaim.DOUBTFUL))
    assert rows(database, current_prices, "needs_check", "swept_on", "final") == [(False, at().date(), 999)]
    store(database, searched(product(10, 800_000), at(1), PriceClaim.DOUBTFUL))
    assert rows(database, current_prices, "needs_check", "swept_on") == [(True, at().date())]
    assert rows(database, prices, "final") == [999]
    assert rows(database, apps, "title") == ["Game 10"]


def test_a_late_row_of_yesterday_leaves_todays_check_due(database):
    doubtful = product(10, 800_000)
    store(database, detailed(999, at(0)), searched(doubtful, at(1), PriceClaim.DOUBTFUL))
    store(database, searched(doubtful, at(0, 60), PriceClaim.DOUBTFUL))
    assert rows(database, current_prices, "needs_check") == [True]


@only_sqlite
def test_an_empty_price_cell_settles_only_an_unreleased_product_without_a_price(database):
    store(database, scanned(product(30, 999)))
    cells = [product(10, None), *(product(each, None, is_coming_soon=True) for each in (20, 30))]
    store(database, swept([row(each, PriceClaim.UNSTATED) for each in cells], at(1), source="search"))
    assert rows(database, current_prices, "product_id", "swept_on", "is_listed", "final") == [
        (20, at(1).date(), True, None),
        (30, None, False, 999),
    ]


@only_sqlite
def test_unpaid_ends_a_paid_price_and_leaves_free_to_the_page(database):
    store(database, scanned(product(10, 999)), detailed(None, at(1)))
    assert rows(database, apps, "needs_scan") == [True]
    for day in (1, 2, 3):
        store(database, detailed(None, at(day, 60)))
        store(database, scanned(product(10, 0), at(day, 120)))
    assert rows(database, prices, "final") == [999, None, 0]


def test_a_page_adds_its_offer_and_the_sales_end_to_a_rows_price(database):
    store(database, searched(product(10, 499, 999), at(0)))
    store(database, scanned(product(10, offers=[offer(11, 499, 999, sale_ends_at=at(3))]), at(0, 60)))
    store(database, detailed(499, at(1), 999), swept([product(10, 499, 999)], at(2)))
    for table in (prices, current_prices):
        assert rows(database, table, "valid_from", "offer_id", "sale_ends_at") == [(at(0), 11, at(3))]
    assert rows(database, apps, "needs_scan") == [False]
    store(database, detailed(499, at(4), 999))
    assert rows(database, current_prices, "valid_from", "sale_ends_at") == [(at(0), None)]


@only_sqlite
@pytest.mark.parametrize(("first_page", "expected"), [(0, [2000, 1500]), (1, [6000])])
def test_a_page_that_chose_another_offer_than_appdetails_does_not_flap(database, first_page, expected):
    for day in range(6):
        if day:
            store(database, detailed(6000, at(day)))
        if day >= first_page:
            single = offer(11, 1500 if day > 3 else 2000, 2000)
            store(database, scanned(product(10, offers=[single, offer(12, 6000)]), at(day, 60)))
    assert rows(database, prices, "final") == expected


@only_sqlite
def test_a_rise_to_another_offers_price_is_believed_of_a_source_that_agreed_before(database):
    store(database, scanned(product(10, offers=[offer(11, 2000), offer(12, 3000)])))
    store(database, detailed(2000, at(1)), detailed(3000, at(2)))
    assert rows(database, prices, "final") == [2000, 3000]


def test_a_bundles_rounded_regular_price_is_no_change_and_gives_way_to_the_exact_one(database):
    store(database, swept([bundle(500, 1004, margin=9)], at(0), source="bundles"))
    store(database, scanned(bundle(500, 1000), at(0, 60)))
    store(database, swept([bundle(500, 1004, margin=9)], at(1), source="bundles"))
    store(database, swept([bundle(250, 993, margin=20)], at(2), source="bundles"))
    assert rows(database, prices, "regular", "final") == [
        (1000, 500),
        (1000, 250),
    ]


def test_a_bundles_lowest_price_begins_again_with_its_contents(database):
    def sweep(day, final, app_ids):
        for second, country in enumerate(("US", "GB")):
            store(
                database, swept([bundle(final, app_ids=app_ids)], at(day, second), country, source="bundles")
            )
        return rows(database, current_prices, "lowest", "lowest_since")

    sweep(0, 500, [1, 2])
    assert sweep(1, 900, [2, 1]) == [(500, None)] * 2
    assert sweep(2, 1500, [1, 2, 3]) == [(1500, at(2))] * 2
    assert sweep(3, 1200, [1, 2, 3]) == sweep(4, 1500, [1, 2, 3]) == [(1200, at(2))] * 2
    assert rows(database, prices, "final", country="GB") == [500, 900, 1500, 1200, 1500]


@only_sqlite
def test_a_country_that_lacks_part_of_a_bundle_does_not_change_it(database):
    for day in range(3):
        store(database, swept([bundle(900)], at(day), source="bundles"))
        store(database, swept([bundle(500, app_ids=[1])], at(day, 60), "DE", source="bundles"))
    assert rows(database, bundle_apps, "app_id") == [1, 2]
    assert rows(database, field_history, "change", field="app_ids") == [None]


@only_sqlite
def test_several_replies_a_day_add_up_and_never_take_turns_with_pages_or_the_api(database):
    released = {"release_date": date(2019, 7, 29)}
    store(database, Findings(tag_names={1: "Puzzle", 2: "Co-op"}))
    store(database, searched(product(release_text="Jul 29, 2019", tag_ids=[1], **released), at(0)))
    store(
        database,
        searched(product(type="game", release_text="Jul 29, 2019", tag_ids=[1], **released), at(0, 9)),
    )
    assert rows(database, apps, "type") == ["game"]
    page = product(
        title="Game™", type="mod", release_text="29 July 2019", tags=["Co-op", "Puzzle"], **released
    )
    store(database, scanned(page, at(0, 60)))
    for day in (1, 2):
        for country, text in (("US", "Jul 29, 2019"), ("DE", "29 Jul, 2019")):
            listed = product(type="game", release_text=text, tag_ids=[day], **released)
            store(database, searched(listed, at(day), country=country))
        store(database, swept([product(title="The Game", **released)], at(day, 60)))
    assert rows(database, apps, "title", "type", "release_text", "needs_scan") == [
        ("Game™", "mod", "29 July 2019", False)
    ]
    assert rows(database, app_tags, "name") == ["Co-op", "Puzzle"]
    assert set(rows(database, field_history, "change")) == {None}
    store(database, searched(product(title="Sequel", **released), at(3)))
    assert rows(database, apps, "title", "needs_scan") == [("Sequel", True)]


@only_sqlite
def test_one_source_counts_the_reviews(database):
    for day in range(6):
        if day < 2:
            store(database, swept([product(review_count=100)], at(day)))
        store(database, searched(product(review_count=90), at(day, 60)))
        store(database, searched(product(review_count=91), at(day, 90), country="DE"))
        store(database, scanned(product(review_count=555), at(day, 120)))
    assert rows(database, reviews, "valid_from", "review_count") == [(at(0), 100), (at(4, 60), 90)]


@only_sqlite
def test_a_count_of_one_languages_reviews_only_fills_an_unknown_one(database):
    for day in range(3):
        findings = searched(product(review_count=40 + day), at(day))
        findings.sweeps[0].listings[0].has_partial_reviews = True
        store(database, findings, *([scanned(product(review_count=900), at(1, 60))] if day == 1 else []))
    assert rows(database, reviews, "review_count", "source") == [(40, "partial"), (900, "page")]
    assert rows(database, apps, "review_count") == [900]


def test_a_tag_named_later_is_resolved_by_a_later_sweep_in_its_language(database):
    listed = product(tag_ids=[2, 1])
    store(database, Findings(tag_names={1: "Puzzle"}), searched(listed, at(0)))
    assert rows(database, app_tags, "name") == ["Puzzle"]
    store(database, scanned(product(20, tags=["puzzle", "Rare"], tag_ids=[1, 2])), searched(listed, at(1)))
    assert rows(database, app_tags, "name", app_id=10) == ["Rare", "Puzzle"]
    store(
        database,
        Findings(tag_names={1: "Rätsel"}, language="german"),
        searched(listed, at(2), language="german"),
    )
    assert rows(database, app_tags, "name", app_id=10) == ["Rätsel"]
    assert len(rows(database, tags)) == 3
    assert set(rows(database, field_history, "change")) == {None}


def test_an_apps_own_sub_is_marked_until_it_is_known_to_hold_other_apps(database):
    def sub(sub_id, *app_ids):
        return product(sub_id, kind=Kind.SUB, app_ids=list(app_ids))

    store(database, swept([sub(11), sub(21, 20, 99), sub(31, 30), sub(77, 10)], source="subs"))
    store(database, scanned(product(10)), scanned(product(20)), swept([product(30)]))
    assert rows(database, subs, "own_app_id") == [10, None, 30, None]
    store(database, swept([sub(11, 10, 99), sub(31, 30)], at(1), source="subs"))
    assert rows(database, subs, "own_app_id") == [None, None, 30, None]
    store(database, scanned(product(10, offers=[offer(77, 500)]), at(2)))
    store(database, scanned(product(30, offers=[offer(32, 500), offer(31, 999)]), at(2)))
    assert rows(database, subs, "own_app_id") == [None, None, None, 10]


@only_sqlite
def test_a_product_first_seen_on_sale_has_its_page_read_sooner(database):
    store(database, swept([row(product(10)), row(product(20, 499, 999))], source="search"))
    assert rows(database, apps, "needs_scan") == [False, True]
