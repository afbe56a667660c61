import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import TypeAdapter

from steamstore.catalogue.search import Change, ProductRecord, ResultPage
from steamstore.web.api.products import PriceHistory
from steamstore.web.parameters import ChangeSearch, SearchOfAnyKind
from tests.web.site import HOSTILE


def ids(response):
    return [item["id"] for item in response.json()["items"]]


def test_a_record_has_the_public_field_names_and_utc_times(client):
    record = client.get("/api/apps/10").json()
    expected = {
        "kind": "app",
        "id": 10,
        "title": "Lantern™ Café",
        "currency": "USD",
        "is_free": False,
        "price_final": 1200,
        "price_regular": 2000,
        "release_date": "2024-05-17",
        "release_text": None,
        "developers": ["Wick Works"],
        "publishers": [],
        "genres": ["Indie"],
        "tags": ["Puzzle", "Cozy"],
        "bundle_ids": [],
        "sub_ids": [11],
        "app_ids": [],
        "price_lowest_at": "2026-03-11T12:00:00Z",
    }
    assert {name: record[name] for name in expected} == expected
    assert client.get("/api/apps/10?country=de").json()["price_final"] == 1800
    assert client.get("/api/bundles/5").json()["app_ids"] == [10, 20]
    assert client.get("/api/subs/11").json()["title"] == "Single Copy"
    assert client.get("/api/apps/66").json()["title"] == HOSTILE


def test_prices_cover_all_countries_unless_one_is_named(reader):
    def history(address):
        reply = reader.get(address).json()
        assert reply["total"] == len(reply["items"])
        return [(row["country"], row["final"]) for row in reply["items"]]

    in_us = [("US", 2000), ("US", 500), ("US", 2000), ("US", 1200)]
    assert history("/api/apps/10/prices") == [("DE", 1800), *in_us]
    assert history("/api/apps/10/prices?country=us") == in_us
    assert history("/api/apps/10/prices?country=FR") == []
    assert history("/api/bundles/5/prices") == [("US", 1500)]
    assert history("/api/subs/11/prices") == [("US", 2000)]


@pytest.mark.parametrize(
    ("address", "expected"),
    [
        ("apps?q=lantern+cafe", [10]),
        ("apps?q=灯笼", [20]),
        ("apps?q=%25", [66]),
        ("apps?tag=puzzle&sort=price", [20, 10]),
        ("apps?tag=puzzle&sort=PRICE&reverse=true", [10, 20]),
        ("apps?tag=puzzle&tag=cozy&platform=linux&genre=indie&developer=wick&type=game", [10]),
        ("apps?min_price=9.99&max_price=10,00", [20]),
        ("apps?min_price=18€&country=DE", [10]),
        ("apps?released_from=2024&released_to=2024-05&min_rating=91&min_reviews=1", [10]),
        ("apps?active=false", [40]),
        ("apps?q=gone&tag=&min_discount=&max_price=+&sort=&page=&country=&active=", [40]),
        ("apps?sort=id&per_page=2&page=2", [30, 40]),
        ("apps?page=99", []),
        ("bundles?q=lantern", [5]),
        ("subs", [11]),
        ("deals", [66, 10]),
        ("deals?min_discount=45", [66]),
        ("deals?kind=bundle", []),
        ("changes?change=removed&since=90d", [40, 30]),
        ("changes?change=removed&change=returned&since=25d", [40, 30]),
        ("changes?change=repriced", [66, 10]),
        ("changes?change=repriced&country=DE", []),
    ],
)
def test_lists(reader, address, expected):
    assert ids(reader.get(f"/api/{address}")) == expected


def test_prices_are_of_the_first_country_unless_the_latest_are_asked_for(reader):
    assert reader.get("/api/apps").json()["country"] == reader.get("/api/apps/10").json()["country"] == "US"
    assert reader.get("/api/apps?latest_price=true").json()["country"] is None


def test_a_misspelt_parameter_is_named_in_the_reply(reader):
    reply = reader.get("/api/apps?max_prize=5&tag=cozy").json()
    assert (reply["total"], reply["warnings"]) == (
        1,
        ["Ignored the unknown parameter 'max_prize' (did you mean max_price?)"],
    )
    for path in ("apps/10", "apps/10/prices", "deals", "changes"):
        assert "did you mean country" in reader.get(f"/api/{path}?contry=DE").json()["warnings"][0]
        assert "warnings" not in reader.get(f"/api/{path}?country=DE").json()


def test_the_total_counts_every_page(reader):
    reply = reader.get("/api/apps?per_page=3").json()
    assert (len(reply["items"]), reply["total"], reply["page"], reply["per_page"]) == (3, 8, 1, 3)


@pytest.mark.parametrize(
    ("address", "status", "cause"),
    [
        ("apps/999", 404, "app/999 is not in the catalogue"),
        ("subs/10/prices", 404, "sub/10 is not in the catalogue"),
        ("apps/0", 422, "id: "),
        ("apps/2147483648", 422, "2147483647"),
        (f"apps/{'9' * 5000}/prices", 422, "id: "),
        ("apps/ten", 422, "id: "),
        ("apps/10/prices?country=UK", 422, "did you mean GB"),
        ("apps?per_page=201", 422, "per_page: "),
        ("apps?page=0", 422, "page: "),
        ("apps?sort=luck", 422, "'relevance'"),
        ("apps?max_price=cheap", 422, "'cheap' is not a price"),
        ("apps?platform=amiga", 422, "windows, mac, linux"),
        ("apps?q=%00", 400, "NUL"),
        (f"apps?q={'a' * 501}", 422, "at most 500"),
        (f"apps?q={'a' * 9000}", 414, "8192"),
        ("changes?since=soon", 422, "'soon' is not a moment"),
        ("nothing", 404, "Not Found"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_refusals_name_the_cause(reader, address, status, cause):
    response = reader.get(f"/api/{address}")
    assert response.status_code == status
    assert cause in response.json()["detail"]


@given(
    st.sampled_from(["/", "/deals", "/changes", "/watches", "/app/10", "/api/apps", "/api/changes"]),
    st.dictionaries(
        st.sampled_from(sorted({*SearchOfAnyKind.model_fields, *ChangeSearch.model_fields, "span"})),
        st.text(max_size=12) | st.integers().map(str) | st.sampled_from(["DE", "0001-01-01", "9999w", "1m"]),
        max_size=2,
    ),
)
def test_no_parameter_breaks_the_server(reader, path, parameters):
    assert reader.get(path, params=parameters).status_code in {200, 400, 422}


@pytest.mark.parametrize(
    ("path", "shape"),
    [
        ("/api/apps", ResultPage[ProductRecord]),
        ("/api/bundles/{id}", ProductRecord),
        ("/api/bundles/{id}/prices", PriceHistory),
        ("/api/changes", ResultPage[Change]),
    ],
)
def test_replies_are_what_openapi_says(reader, path, shape):
    document = reader.get("/openapi.json").json()
    promised = document["paths"][path]["get"]["responses"]["200"]["content"]["application/json"]["schema"]
    schema = document["components"]["schemas"][promised["$ref"].rpartition("/")[2]]
    response = reader.get(path.format(id=5))
    assert set(response.json()) == set(schema["properties"])
    TypeAdapter(shape).validate_json(response.content, strict=True, extra="forbid")


def test_a_script_adds_replaces_and_removes_a_watch(client):
    added = client.post("/api/watches", json={"product": 10, "below": 12.5})
    assert added.status_code == 201
    rule = {"rule": "below", "threshold": 1250, "threshold_currency": "USD", "is_met": True}
    assert added.json().items() >= rule.items()
    client.post("/api/watches", json={"product": "app/10", "discount": 75})
    client.post("/api/watches", json={"product": "https://store.steampowered.com/sub/999/", "country": "de"})
    listed = client.get("/api/watches").json()["items"]
    assert [(each["id"], each["country"], each["rule"]) for each in listed] == [
        (10, "US", "discount"),
        (999, "DE", "lowest"),
    ]
    assert client.get("/api/watches?per_page=1&page=2").json()["items"] == listed[1:]
    assert (
        client.delete("/api/watches/sub/999?country=US").json()["detail"] == "sub/999 is not watched in US."
    )
    assert client.delete("/api/watches/sub/999").status_code == 204
    assert client.get("/api/watches").json()["total"] == 1


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        ("{}", 422, "product: Field required"),
        ("{", 422, "JSON"),
        ('{"product": "portal"}', 422, "is not a product"),
        ('{"product": 10, "price": 5}', 422, "price: "),
        ('{"product": 10, "below": 5, "discount": 5}', 422, "one rule"),
        ('{"product": 10, "below": -5}', 422, "not a price"),
        ('{"product": "\\ud800", "\\ud800": 1}', 422, ": "),
        ("[" * 60_000, 400, "body"),
        (" " * 70_000, 413, "Too Large"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_watch_is_refused(reader, body, status, cause):
    response = reader.post("/api/watches", content=body, headers={"Content-Type": "application/json"})
    assert response.status_code == status
    assert cause in response.text
    assert reader.get("/api/watches").json()["total"] == 0
