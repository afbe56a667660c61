from dataclasses import replace

import pytest

from steamstore.catalogue.review_texts import ReviewSort, find_reviews
from steamstore.items import Findings, ReviewPage
from tests.spiders.demand.test_showing import REVIEW
from tests.support.crawl_fixtures import sqlite_only
from tests.support.findings import at, store
from tests.web.site import HOSTILE, attributes, client_of, fill, texts

REVIEWS = {
    1: ("english", 5, "The save file CRASHES it.\nDon’t buy."),
    2: ("english", 9, "File a bug: it crashes when I save. 100% [b]bad[/b]"),
    3: ("russian", 0, "Вылетает. ОЧЕНЬ плохо"),
    4: ("german", 9, "ÜBERRASCHEND gut"),
    5: ("schinese", 1, "太短了。"),
    6: ("english", 0, HOSTILE),
}


def store_reviews(database):
    reviews = [
        replace(REVIEW, id=id, written_at=at(id), language=language, votes_up=votes, text=text)
        for id, (language, votes, text) in REVIEWS.items()
    ]
    pages = [ReviewPage(app_id=each, seen_at=at(30), reviews=reviews, next_cursor=None) for each in (10, 20)]
    store(database, Findings(demand=pages), now=at(30))


def test_reviews_are_searched_filtered_and_sorted(database):
    def ids(text="", **options):
        return [each.id for each in database.read(find_reviews, 10, text=text, **options).items]

    store_reviews(database)
    for text, expected in {
        "Save crash": [2, 1],
        '"save  file" crash': [1],
        "“save file”": [1],
        '"save': [2, 1],
        "don't": [1],
        "вылетает очень ПЛОХО": [3],
        "überraschend": [4],
        "短": [5],
        "100% [b]bad": [2],
        "s_ve": [],
        "s%e": [],
        "[s]ave": [],
        "save\0\ud800": [],
        ' " " ': [6, 5, 4, 3, 2, 1],
        " ".join(chr(0x430 + n % 32) + "'" * (n // 32) for n in range(64)): [],
    }.items():
        assert ids(text) == expected, ascii(text)
    assert ids(sort=ReviewSort.HELPFUL) == [4, 2, 1, 5, 6, 3]
    assert ids(language="English", sort=ReviewSort.OLDEST) == [1, 2, 6]
    second = database.read(find_reviews, 10, text="save", page=2, per_page=1)
    assert (second.total, [each.id for each in second.items]) == (2, [1])


@pytest.fixture
def client(database):
    fill(database)
    store_reviews(database)
    with client_of(database) as opened:
        yield opened


@sqlite_only
def test_the_page_and_the_api_search_alike(client):
    query = "?q=crash&language=english&sort=helpful"
    assert [each["id"] for each in client.get("/api/apps/10/reviews" + query).json()["items"]] == [2, 1]
    page = client.get("/reviews/10" + query)
    assert texts(page, "#found h2") == ["2 of 6 stored reviews"]
    assert texts(page, ".review-search [selected]") == ["English (3)", "Most helpful"]
    hostile = client.get("/reviews/10", params={"q": HOSTILE[:60]})
    assert attributes(hostile, ".review-search [name=q]", "value") == [HOSTILE[:60]]
    assert attributes(hostile, ".top [name=q]", "value") == [""]
    assert texts(hostile, ".review-texts p") == [HOSTILE]
    assert "No such review" in client.get("/reviews/10?language=klingon").text
    for path in ("/reviews/10", "/api/apps/10/reviews"):
        assert client.get(path + "?q=&language=&sort=").status_code == 200
        for bad in ("q=" + "x" * 201, "sort=luck", "language=a%25", "page=0", f"page={10**30}"):
            assert client.get(f"{path}?{bad}").status_code == 422, bad
