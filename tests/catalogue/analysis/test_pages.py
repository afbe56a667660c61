"""The pages and API routes."""

import pytest

from tests.support.crawl_fixtures import sqlite_only
from tests.web.site import HOSTILE, attributes, client_of, texts

pytestmark = sqlite_only


@pytest.fixture
def client(reviewed):
    with client_of(reviewed) as opened:
        yield opened


def test_the_api_answers_each_question(client):
    similar = client.get("/api/apps/20/similar?limit=1&platform=linux&country=DE&tags=x").json()
    assert [(each["id"], each["reason"], each["product"]["currency"]) for each in similar["items"]] == [
        (10, "Shares Puzzle", "EUR")
    ]
    assert "'tags'" in similar["warnings"][0]
    market = client.get("/api/market?tag=puzzle").json()
    assert (market["total"], market["releases"][0]) == (2, {"month": "2024-05-01", "count": 1})
    assert client.get("/api/market?kind=bundle").json()["price"]["count"] == 1
    compared = client.get("/api/compare?product=20,bundle/5&product=10&product=20").json()
    assert [each["product"]["id"] for each in compared["items"]] == [20, 5, 10]
    assert client.get("/api/apps/10/estimate").json()["copies_sold"]["low"] == 76_000
    assert client.get("/openapi.json").status_code == 200


def test_bad_requests_are_explained(client):
    too_many = ",".join(map(str, range(1, 14)))
    for path, status, words in [
        ("/api/apps/9/similar", 404, "app/9 is not in the catalogue"),
        ("/api/apps/9/estimate", 404, "app/9 is not in the catalogue"),
        ("/api/apps/10/similar?limit=0", 422, "limit"),
        ("/api/similar", 422, "?like="),
        ("/api/similar?like=Puzle", 422, "did you mean Puzzle?"),
        ("/api/similar?like=Puzzle&sort=luck", 422, "sort"),
        ("/similar?" + "&".join(f"like={n}" for n in range(21)), 422, "at most 20 tags"),
        ("/api/compare", 422, "name the products"),
        (f"/api/compare?product={too_many}", 422, "at most 12"),
        ("/api/market?min_price=5&max_price=1", 422, "least price"),
        ("/similar/9", 404, "app/9 is not in the catalogue"),
        ("/similar/10?max_price=cheap", 422, "cheap"),
        ("/market?released_from=soon", 422, "soon"),
        ("/api/compare?product=10,9", 404, "app/9 is not in the catalogue"),
        ("/compare?product=9", 404, "app/9 is not in the catalogue"),
        ("/compare?product=lantern", 422, "is not a product"),
    ]:
        reply = client.get(path)
        assert (reply.status_code, words in reply.text) == (status, True), path


def test_pages_show_the_figures_and_label_every_estimate(client):
    market, similar, compared, product = (
        client.get(path)
        for path in ("/market?type=any", "/similar/20", "/compare?product=10,20,66", "/app/10")
    )
    assert texts(similar, "#nearest .product small") == ["Shares Puzzle"]
    assert texts(compared, "#discounts td")[:3] == ["2", "0", "1"]
    assert attributes(compared, ".step", "aria-label")[2] == "2 months after release; Lantern™ Café: 45"
    assert texts(compared, "#fetched td")[:3] == ["Fetched 1 Mar 2026, 12:00 UTC", *["Not fetched yet"] * 2]
    assert HOSTILE in texts(compared, "thead a")
    for page in (similar, compared, product):
        assert "76K–210K" in page.text
    for page in (market, similar, compared, product):
        assert "We have not validated it." in page.text


def test_an_unknown_product_is_left_out_of_a_comparison(client):
    page = client.get("/compare?product=10,9,bundle/8,20")
    assert (page.status_code, texts(page, ".side-by-side thead th")) == (200, ["Lantern™ Café", "灯笼传说"])
    assert texts(page, "#unknown")[0].startswith("app/9, bundle/8 are not in the catalogue")
    found = client.get("/api/compare?product=10,9&skip_unknown=true").json()
    assert (len(found["items"]), found["unknown"]) == (1, ["app/9"])


def test_a_game_is_described_by_tags_that_links_add_move_and_remove(client):
    found = client.get("/api/similar?like=cozy&like=PUZZLE&sort=price").json()
    assert (found["id"], [each["id"] for each in found["items"]]) == (None, [20, 10])
    assert "/similar?like=Puzzle" in attributes(client.get("/similar"), "#common-tags a", "href")
    page = client.get("/similar?like=Cozy&like=Puzzle&like=cozy&min_reviews=1")
    assert texts(page, "#nearest .released") == ["17 May 2024"]
    assert [each.partition("like=")[2] for each in attributes(page, "#liked a", "href")] == [
        "Puzzle",
        "Puzzle&like=Cozy",
        "Cozy",
    ]
    assert attributes(page, ".filters a.button", "href") == ["/similar?like=Cozy&like=Puzzle&like=cozy"]
    mistyped = client.get("/similar?like=Cozy&like=Puzle")
    assert mistyped.status_code == 422
    assert attributes(mistyped, "[role=alert] a", "href") == ["/similar?like=Cozy&like=Puzzle"]


def test_ticks_are_in_the_address_and_outlast_a_filter_that_hides_their_games(client):
    def ticked(query):
        page = client.get(f"/similar?like=Puzzle&{query}")
        return [attributes(page, f"#nearest {part} [checked]", "value") for part in ("table", "#also-ticked")]

    assert ticked("") == [["app/20", "app/10"], []]
    assert ticked("tick=none") == [[], []]
    assert ticked("tick=20,20,999,x&min_reviews=1") == [[], ["app/20"]]
    assert texts(client.get("/similar?like=Puzzle"), "#tick-limit") == ["Tick up to 12 to compare."]
    assert texts(client.get("/similar/10"), "#tick-limit")[0].startswith("Tick up to 11 ")


def test_pages_work_before_the_first_crawl(database):
    with client_of(database) as client:
        assert "No tags are stored yet" in client.get("/market").text
        assert "Nothing matches" in client.get("/market?type=game").text
        assert "Nothing matches" in client.get("/compare").text
        assert "No tags are stored yet" in client.get("/similar").text
