from concurrent.futures import ThreadPoolExecutor
from datetime import date

from hypothesis import given
from hypothesis import strategies as st

from steamstore.items import NEVER, Findings, Kind, Language, Listing, Status
from steamstore.storage.schema import products as tables
from steamstore.storage.schema.columns import fit
from steamstore.storage.schema.crawling import failures
from steamstore.storage.schema.history import events, prices
from steamstore.storage.schema.products import apps
from tests.support.findings import app, at, failed, product, rows, scanned, store, swept

DETAILS = {
    "title": "Café™ 🚀",
    "banner_url": "https://banners.invalid/10.jpg",
    "tags": ["Puzzle", "puzzle", "Co-op"],
    "genres": ["Indie"],
    "developers": ["Ōkami Works"],
    "platforms": ["windows", "linux"],
    "languages": [Language(name="English", interface=True)],
    "release_text": "1 Mar, 2020",
    "release_date": date(2020, 3, 1),
    "metacritic": 88,
    "dlc_ids": [20],
}


def test_registering_adds_unknown_rows_and_never_touches_others(database):
    store(database, scanned(product(10)))
    before = rows(database, apps, id=10)
    assert store(database, Findings(discovered=[app(10), app(20), app(20)])).registered == 1
    assert store(database, Findings(discovered=[app(10), app(20)])).registered == 0
    assert rows(database, apps, id=10) == before
    assert rows(database, apps, "title", "last_scanned_on", "is_active", id=20) == [("Unknown", NEVER, True)]


def test_more_products_than_one_statement_can_name(database):
    ids = range(1, 2502)
    store(database, swept([product(each, developers=["A"]) for each in ids]))
    assert (
        rows(database, prices, "product_id") == rows(database, tables.app_developers, "app_id") == list(ids)
    )


def test_a_scan_fills_the_row_and_its_lists(database):
    store(database, scanned(product(10, **DETAILS)))
    columns = ("title", "search_title", "status", "last_scanned_on", "on_linux", "on_mac", "release_date")
    assert rows(database, apps, *columns) == [
        ("Café™ 🚀", "cafe 🚀", "ok", at().date(), True, False, date(2020, 3, 1))
    ]
    assert rows(database, tables.app_tags, "name") == DETAILS["tags"]
    assert rows(database, tables.app_developers, "search_name") == ["okami works"]
    assert rows(database, tables.app_languages, "name", "has_interface", "has_audio") == [
        ("English", True, False)
    ]
    assert rows(database, tables.app_offers, "offer_id", "country", "final") == [(11, "US", 999)]


def test_what_a_page_does_not_state_is_kept_but_offers_can_end(database):
    store(database, scanned(product(10, **DETAILS)))
    store(database, scanned(product(10, None, tags=["Retro"], release_text="Coming soon"), at(1)))
    assert rows(database, apps, "metacritic", "release_date") == [(88, None)]
    assert rows(database, tables.app_tags, "name") == ["Retro"]
    assert rows(database, tables.app_genres, "name") == ["Indie"]
    assert rows(database, tables.app_offers) == rows(database, tables.app_dlc) == []


def test_contents_are_joinable(database):
    store(
        database, scanned(product(5, kind=Kind.BUNDLE, app_ids=[20, 10], sub_ids=[7], standing_discount=15))
    )
    store(database, swept([product(7, kind=Kind.SUB, app_ids=[30])]))
    assert rows(database, tables.bundle_apps, "bundle_id", "app_id") == [(5, 20), (5, 10)]
    assert rows(database, tables.bundle_subs, "sub_id") == [7]
    assert rows(database, tables.sub_apps, "sub_id", "app_id") == [(7, 30)]
    assert rows(database, tables.bundles, "standing_discount") == [15]


def test_a_removed_product_keeps_its_data_and_can_return(database):
    store(database, scanned(product(10, **DETAILS)))
    for day in (1, 2):
        store(database, scanned(app(10), at(day), Status.REMOVED), scanned(app(99), at(day), Status.REMOVED))
    assert rows(database, apps, "is_active", "title", id=10) == [(False, DETAILS["title"])]
    store(database, scanned(product(10, **DETAILS), at(3)))
    assert rows(database, apps, "is_active", "status", id=10) == [(True, "ok")]
    assert rows(database, events, "product_id", "happened_at", "event") == [
        (10, at(1), "removed"),
        (10, at(3), "returned"),
    ]
    assert rows(database, prices, "final") == [999]


def test_walls_and_redirects_leave_a_product_active(database):
    store(
        database,
        scanned(app(1), status=Status.REGION_LOCKED),
        scanned(app(2), status=Status.LOGIN_REQUIRED),
        scanned(app(3), status=Status.REDIRECTED, redirects_to=app(4)),
    )
    assert rows(database, apps, "status", "is_active", "redirects_to") == [
        ("region_locked", True, None),
        ("login_required", True, None),
        ("redirected", True, "app/4"),
    ]


def test_a_late_scan_does_not_replace_a_newer_one(database):
    store(database, scanned(product(10, title="New"), at(1)))
    store(database, scanned(product(10, title="Old"), at(0)), scanned(app(10), at(0, 5), Status.REMOVED))
    assert rows(database, apps, "title", "is_active", "last_scanned_on") == [("New", True, at(1).date())]


def test_failures_back_off_leave_the_row_alone_and_end_with_a_scan(database):
    store(database, scanned(product(10)))
    before = rows(database, apps)
    retries = []
    for second in (0, 10, 30):
        store(database, failed(app(10), at(1, second)))
        retries += rows(database, failures, "retry_at")
    assert retries == [at(1, 2), at(1, 20), None]
    assert rows(database, apps) == before
    store(database, failed(app(10), at(2)))
    assert rows(database, failures, "attempts") == [1]
    store(database, scanned(product(10), at(2, 5)))
    store(database, failed(app(10), at(2, 1)))
    assert rows(database, failures) == []


def test_a_sweep_neither_marks_a_scan_nor_erases_what_only_a_page_gives(database):
    store(database, swept([product(20, title="Listed", developers=["Batch"])]))
    assert rows(database, apps, "title", "last_scanned_on", "status") == [("Listed", NEVER, "new")]
    store(database, scanned(product(10, **DETAILS)))
    for day in (1, 2):
        store(database, swept([product(10, title="Cafe", developers=["Okami"], type="game")], at(day)))
    assert rows(database, apps, "title", "type", "needs_scan", id=10) == [(DETAILS["title"], "game", False)]
    store(database, swept([product(10, title="Renamed", release_date=date(2020, 3, 1))], at(3)))
    assert rows(
        database, apps, "title", "metacritic", "release_text", "needs_scan", "last_scanned_on", id=10
    ) == [("Renamed", 88, "1 Mar, 2020", True, at().date())]
    assert rows(database, tables.app_tags, "name") == DETAILS["tags"]


def test_news_from_a_sweep_sends_the_page_ahead_but_decides_nothing(database):
    ids = (10, 20, 30)
    store(database, swept([product(each) for each in ids]), *(scanned(product(each)) for each in ids))
    store(database, swept([product(10), product(20, 499), Listing(key=app(30))], at(1)))
    assert rows(database, apps, "needs_scan", "is_active") == [(False, True), (True, True), (True, True)]


def test_concurrent_writers_of_the_same_new_products_double_nothing(database):
    def write(worker):
        ids = sorted(range(1, 40), reverse=worker % 2)
        store(database, *(scanned(product(each, tags=["A", "B"]), at(0, worker)) for each in ids))

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(write, range(8)))
    assert len(rows(database, prices)) == 39
    assert len(rows(database, tables.app_tags)) == 78


def test_text_that_no_database_takes_is_made_to_fit(database):
    store(database, scanned(product(10, title="a\0\ud800" + "🚀" * 500, tags=["x" * 999])))
    assert rows(database, apps, "title") == ["a?" + "🚀" * 199]


@given(st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\0")), st.integers(1, 20))
def test_fit_keeps_a_whole_prefix_within_the_length(text, length):
    fitted = fit(text, length)
    assert text.startswith(fitted)
    assert (
        min(length - 1, len(text.encode("utf-16-le")) // 2) <= len(fitted.encode("utf-16-le")) // 2 <= length
    )
