from datetime import date

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from steamstore.items import Findings, Kind, Language, Listing, Status
from steamstore.storage.database import Database
from steamstore.storage.documents import build_documents
from steamstore.storage.schema.products import apps
from tests.support.findings import app, at, offer, product, rows, scanned, store, swept


def document(database, product_id=10, kind=Kind.APP):
    return database.read(build_documents, kind, [product_id])[product_id].document


def test_an_app_has_its_details_lists_and_prices_by_country(database):
    details = {
        "title": "Snail 🐌",
        "tags": ["Slow", "Casual"],
        "platforms": ["windows", "linux"],
        "release_date": date(2020, 5, 4),
        "languages": [Language(name="English", audio=True)],
    }
    for day, final in enumerate((999, 499, 799)):
        store(database, scanned(product(10, final, 999, **details), at(day)))
    store(database, swept([product(10, 198000, currency="JPY", **details)], at(3), "JP"))
    found = document(database)
    assert (found["kind"], found["title"], found["release_date"]) == ("app", "Snail 🐌", "2020-05-04")
    assert (found["tags"], found["genres"]) == (["Slow", "Casual"], [])
    assert (found["platforms"], found["sub_ids"], found["bundle_ids"]) == (["windows", "linux"], [11], [])
    assert found["languages"] == [
        {"name": "English", "has_interface": False, "has_audio": True, "has_subtitles": False}
    ]
    home, japan = found["prices"]["US"], found["prices"]["JP"]
    assert [change["final"] for change in home["history"]] == [999, 499, 799]
    assert (home["final"], home["lowest"], home["lowest_at"]) == (799, 499, "2026-03-02T12:00:00Z")
    assert (japan["currency"], japan["lowest"], len(japan["history"])) == ("JPY", 198000, 1)


def test_kinds_that_share_an_id_keep_their_own_contents_and_prices(database):
    bundle = product(10, 500, kind=Kind.BUNDLE, app_ids=[3, 1], sub_ids=[7], standing_discount=10)
    sub = product(10, 300, kind=Kind.SUB, app_ids=[2])
    store(database, scanned(bundle), scanned(sub), Findings(discovered=[app(10)]))
    found = {kind: document(database, 10, kind) for kind in Kind}
    assert (found["bundle"]["app_ids"], found["bundle"]["sub_ids"], found["sub"]["app_ids"]) == (
        [3, 1],
        [7],
        [2],
    )
    assert (found["bundle"]["prices"]["US"]["final"], found["sub"]["prices"]["US"]["final"]) == (500, 300)
    assert (found["app"]["title"], found["app"]["prices"]) == ("Unknown", {})


def test_a_day_without_news_changes_nothing(database):
    store(database, swept([product()]), scanned(product()))
    before = document(database)
    store(database, swept([product()], at(1)), scanned(product(), at(1)))
    assert document(database) == before


products = st.builds(
    product,
    offers=st.lists(
        st.builds(
            offer,
            st.sampled_from([11, 12]),
            st.sampled_from([0, 499, 999]),
            st.sampled_from([999, 1999]),
            sale_ends_at=st.sampled_from([None, at(30)]),
            is_free_to_keep=st.booleans(),
        ),
        max_size=2,
    ),
    title=st.sampled_from(["One", "Two"]),
    tags=st.lists(st.sampled_from(["A", "B"]), max_size=1),
    review_count=st.sampled_from([None, 1, 2]),
)
listings = st.builds(
    Listing, key=st.just(app(10)), product=st.none() | products, is_region_locked=st.booleans()
)
observations = st.tuples(listings, st.booleans(), st.integers(0, 3), st.sampled_from(["US", "DE"]))


@pytest.mark.parametrize("is_in_order", [True, False])
@pytest.mark.slow
def test_whatever_changes_a_document_marks_it_stale(tmp_path_factory, is_in_order):
    database = Database.open(f"sqlite:///{tmp_path_factory.mktemp('documents')}/test.db")
    ids = iter(range(100, 10**6))

    @settings(phases=[Phase.generate])
    @given(st.lists(observations, min_size=2, max_size=8))
    def check(history):
        key = app(next(ids))
        history = sorted(history, key=lambda each: is_in_order and each[2])
        store(database, Findings(discovered=[key]))
        for second, (listing, is_page, day, country) in enumerate(history):
            before = document(database, key.id)
            database.write(
                lambda connection: connection.execute(apps.update().values(document_is_stale=False))
            )
            listing.key, when = key, at(day, second)
            if listing.product:
                listing.product.id = key.id
            status = Status.OK if listing.product else Status.REMOVED
            page = scanned(listing.product or key, when, status, country)
            store(database, page if is_page else swept([listing], when, country))
            if rows(database, apps, "document_is_stale", id=key.id) == [False]:
                assert document(database, key.id) == before

    check()
    database.close()
