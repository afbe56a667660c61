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
        ("/api/compare", 422, "name the products"),
        (f"/api/compare?product={too_many}", 422, "at most 12"),
        ("/api/market?min_price=5&max_price=1", 422, "least price"),
        ("/similar/9", 404, "app/9 is not in the catalogue"),
        ("/similar/10?max_price=cheap", 422, "cheap"),
        ("/market?released_from=soon", 422, "soon"),
        ("/compare?product=10,9", 404, "app/9 is not in the catalogue"),
        ("/compare?product=lantern", 422, "is not a product"),
    ]:
        reply = client.get(path)
        assert (reply.status_code, words in reply.text) == (status, True), path


def test_pages_show_the_figures_and_label_every_estimate(client):
    market, similar, compared, product = (
        client.get(path)
        for path in ("/market?type=any", "/similar/20", "/compare?product=10,20,66", "/app/10")
    )
    assert texts(market, "#ratings tr")[-1] == "90–100% 1 100%"
    assert texts(similar, "#nearest .product small") == ["Shares Puzzle"]
    assert texts(compared, "#discounts td")[:3] == ["2", "0", "1"]
    assert attributes(compared, ".step", "aria-label")[2] == "2 months after release; Lantern™ Café: 45"
    assert texts(compared, "#reviews code") == ["steamstore demand 20 66"]
    assert HOSTILE in texts(compared, "thead a")
    for page in (similar, compared, product):
        assert "76K–210K" in page.text
    for page in (market, similar, compared, product):
        assert "We have not validated it." in page.text


def test_pages_work_before_the_first_crawl(database):
    with client_of(database) as client:
        assert "No tags are stored yet" in client.get("/market").text
        assert "Nothing matches" in client.get("/market?type=game").text
        assert "Nothing matches" in client.get("/compare").text
