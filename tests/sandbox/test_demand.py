import json
from datetime import UTC, date, datetime, timedelta
from urllib.parse import urlencode

import pytest

from steamstore.sandbox import reviews as demand
from steamstore.sandbox.store import WISHLIST_STEAM_ID, Store
from tests.sandbox.visiting import ask

DAY = date(2026, 3, 2)
EVERY_REVIEW = {"filter": "recent", "language": "all", "purchase_type": "all", "num_per_page": 500}


@pytest.fixture
def store():
    store = Store(30, today=DAY)
    for product in store.products.values():
        product.rhythm.reviews_per_day = 1
    return store


def reply(store, target):
    return json.loads(ask(store, target).content)


def review_pages(store, app_id, **options):
    """Until a cursor comes for the second time."""
    cursors = ["*"]
    while cursors[-1] not in cursors[:-1]:
        asked = urlencode({"cursor": cursors[-1], **options})
        yield (page := reply(store, f"/ajaxappreviews/{app_id}?{asked}"))
        cursors.append(page["cursor"])


@pytest.mark.parametrize(("case", "ends_by_repeating"), [("ordinary", True), ("with_dlc", False)])
def test_cursors_lead_through_every_review_once(store, case, ends_by_repeating):
    key = store.cases[case]
    first, *middle, last = pages = list(review_pages(store, key.id, **EVERY_REVIEW))
    found = [review for page in pages for review in page.get("reviews", [])]
    totals = first["query_summary"]
    assert len({review["recommendationid"] for review in found}) == len(found) == store.reviews(key).total
    assert (totals["total_reviews"], totals["total_positive"]) == (
        len(found),
        sum(r["voted_up"] for r in found),
    )
    assert "total_reviews" not in last["query_summary"]
    assert bool(last["reviews"]) == ends_by_repeating
    assert {len(page["reviews"]) for page in middle[:-1]} == {0, 67, 100}
    times = [review["timestamp_created"] for review in found]
    assert times == sorted(set(times), reverse=True)
    assert datetime.fromtimestamp(times[-1], UTC).date() == store.release_date(key)


def test_new_reviews_come_first_and_the_old_ones_stay(store):
    before = next(review_pages(store, 1000, **EVERY_REVIEW))["reviews"]
    store.today += timedelta(3)
    after = next(review_pages(store, 1000, **EVERY_REVIEW))["reviews"]
    new = after.index(before[0])
    assert new >= 3
    assert after[new:] == before[:-new]


def test_the_defaults_leave_reviews_out_and_a_cursor_must_be_encoded(store):
    page = next(review_pages(store, 1000))
    assert {(review["language"], review["steam_purchase"]) for review in page["reviews"]} == {
        ("english", True)
    }
    asked = (urlencode({"cursor": page["cursor"]}, safe=safe) for safe in ("", "+"))
    assert [ask(store, f"/ajaxappreviews/1000?{each}").status for each in asked] == [200, 400]


def test_an_unknown_app_is_no_success(store):
    assert reply(store, "/ajaxappreviews/7") == reply(store, "/appreviewhistogram/7") == {"success": 2}


def test_the_histogram_goes_back_to_the_release(store):
    kinds = set()
    for key in filter(lambda key: store.products[key].is_app, store.readable()):
        results = reply(store, f"/appreviewhistogram/{key.id}?l=english")["results"]
        if not (reviews := store.reviews(key)):
            assert results["rollups"] == results["recent"] == []
            continue
        kinds.add(results["rollup_type"])
        counts = [row["recommendations_up"] + row["recommendations_down"] for row in results["rollups"]]
        assert sum(counts) == reviews.total
        assert len(results["recent"]) == min((DAY - store.release_date(key)).days + 1, 30)
    assert kinds == {"week", "month"}


def test_player_counts(store):
    route = "/ISteamUserStats/GetNumberOfCurrentPlayers/v1/?appid="
    assert reply(store, f"{route}1000")["response"]["player_count"] == demand.player_count(store, 1000) > 0
    for case in ("coming_soon", "soundtrack", "removed"):
        refusal = ask(store, f"{route}{store.cases[case].id}")
        assert (refusal.status, json.loads(refusal.content)) == (404, {"response": {"result": 42}})


def test_wishlists(store):
    route = "/IWishlistService/GetWishlist/v1/?steamid="
    items = reply(store, route + WISHLIST_STEAM_ID)["response"]["items"]
    assert [item["appid"] for item in items] == [1000, 1020, 1040, 1060, 1080, 1100]
    assert reply(store, route + "1") == {"response": {}}
