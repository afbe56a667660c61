import json
import shlex
from itertools import pairwise

import pytest

from steamstore.catalogue.search import FILTERS
from steamstore.web import wording
from tests.support.crawl_fixtures import sqlite_only
from tests.support.findings import at, product, scanned, store
from tests.web.site import HOSTILE, PAGES, attributes, client_of, texts

TITLES = ".product a"


@pytest.mark.parametrize("path", PAGES)
def test_every_page_stands_alone_and_keeps_text_as_text(reader, path):
    page = reader.get(path)
    assert page.status_code == 200
    assert len(texts(page, "h1")) == 1
    assert not texts(
        page, "script:not([src]), style, [style], [onerror], [src^='javascript'], [href^='javascript']"
    )
    for address in [*attributes(page, "script", "src"), *attributes(page, "link", "href")]:
        assert address.startswith("/static/")
        assert reader.get(address).status_code == 200
    assert "None" not in texts(page, "td, dd, small")


def test_hostile_text_is_shown_as_it_is(reader):
    page = reader.get("/app/66")
    assert texts(page, "h1") == texts(page, ".chips a") == [HOSTILE]
    assert texts(reader.get(attributes(page, ".chips a", "href")[0]), TITLES) == [HOSTILE]
    found = reader.get("/", params={"q": HOSTILE})
    assert attributes(found, "[name=q]", "value") == [HOSTILE, HOSTILE]
    assert HOSTILE in texts(reader.get("/crawl"), "#failures small")


def test_control_characters_do_not_reach_a_page(database):
    store(database, scanned(product(title="a\x1b[2Jb\u202ec")))
    assert texts(client_of(database).get("/app/10"), "h1") == ["a [2Jb c"]


def test_the_address_holds_search_sort_country_and_page(reader):
    first = reader.get("/?tag=Puzzle&sort=price&per_page=1&country=US&max_price=")
    assert texts(first, TITLES) == ["灯笼传说"]
    (following,) = attributes(first, "[rel=next]", "href")
    assert following == "/?tag=Puzzle&sort=price&per_page=1&country=US&page=2"
    second = reader.get(following)
    assert attributes(second, TITLES, "href") == ["/app/10?country=US"]
    assert attributes(second, "[aria-sort=ascending] a", "href") == [
        "/?tag=Puzzle&per_page=1&country=US&sort=price&reverse=true"
    ]
    assert attributes(second, "[name=tag]", "value") == ["Puzzle", ""]
    assert texts(reader.get("/?page=9"), ".pager .dim") == ["The list ends on page 1."]


def test_a_long_list_has_a_form_that_goes_to_a_page(reader):
    first = reader.get("/?kind=app&sort=id&per_page=1&page=2")
    names, values = (attributes(first, ".pager [type=hidden]", each) for each in ("name", "value"))
    (path,), (field,) = attributes(first, ".pager form", "action"), attributes(first, ".pager [min]", "name")
    third = reader.get(path, params=[*zip(names, values, strict=True), (field, "3")])
    assert texts(third, TITLES) == texts(reader.get("/?kind=app&sort=id"), TITLES)[2:3]
    assert "page" not in names


def test_the_catalogue_says_why_there_is_no_price(reader):
    def price(query):
        return texts(reader.get(f"/?{query}"), "tbody td:last-child")

    assert price("q=cafe") == ["−40% was $20.00 $12.00"]
    assert price("q=cafe&country=DE") == ["18,00€"]
    assert price("q=lunch") == ["Free"]
    assert price("q=gone") == ["Removed"]
    assert price("q=everywhere&country=DE") == ["Not sold here"]
    assert price("q=77") == ["Not seen"]


def test_the_form_has_every_declared_filter_and_keeps_what_was_typed(reader):
    page = reader.get("/?not_tag=a&not_tag=b&coming_soon=no&platform=macos&ids=10,20")
    assert {*attributes(page, ".filters [name]", "name"), "country"} >= {each.parameter for each in FILTERS}
    assert attributes(page, ".more[open] [name=not_tag]", "value") == ["a", "b", ""]
    assert attributes(page, ".filters [selected]", "value") == ["mac", "false"]
    assert "/?coming_soon=no&platform=macos&ids=10%2C20&not_tag=b" in attributes(page, ".chips a", "href")
    assert not texts(reader.get("/?tag=Puzzle"), ".more[open]")


def test_a_price_limit_stays_only_in_its_own_currency(reader):
    links = attributes(reader.get("/?min_price=1&max_price=40&country=EC"), "[aria-label=Country] a", "href")
    assert links[:2] == ["/?min_price=1&max_price=40&country=US", "/?country=DE"]


@sqlite_only
def test_a_search_links_to_its_follow_form_and_atom_feed(filled):
    client, stranger = (client_of(filled, TOKEN="long-secret") for _ in range(2))
    client.post("/sign-in", data={"token": "long-secret"})
    follow, atom = attributes(client.get("/deals?tag=Cozy&sort=title"), ".heading a.button", "href")
    assert follow == "/follows?tag=Cozy&kind=app&country=US&min_discount=1"
    assert client.get(follow).status_code == 200
    assert ("Lantern™ Café" in stranger.get(atom).text, "WWW" in stranger.get(atom).text) == (True, False)
    for path in ("/?q=lantern", "/changes?change=repriced"):
        (atom,) = attributes(client.get(path), "a[type='application/atom+xml']", "href")
        assert "Lantern™ Café" in stranger.get(atom).text


def test_a_bad_filter_keeps_the_form(reader):
    page = reader.get("/?q=lantern&max_price=cheap")
    assert page.status_code == 422
    assert "'cheap' is not a price" in texts(page, "[role=alert]")[0]
    assert attributes(page, "[name=max_price]", "value") == ["cheap"]


@pytest.mark.parametrize(
    ("path", "status", "cause"),
    [
        ("/app/999", 404, "app/999 is not in the catalogue"),
        ("/sub/99999999999", 422, "2147483647"),
        ("/deals?country=Germany", 422, "did you mean DE"),
        ("/app/portal", 422, "The “id” in this address must be a whole number, not “portal”."),
        ("/?sort=best", 422, "The “sort” in this address must be 'relevance', "),
        ("/?min_discount=lots", 422, "a discount must be a whole number"),
        ("/static/nothing.css", 404, "No page"),
        ("/banners/app/20.svg", 404, "No page"),
    ],
)
def test_a_refusal_is_a_page(reader, path, status, cause):
    page = reader.get(path)
    assert page.status_code == status
    assert cause in texts(page, "[role=alert]")[0]


def test_deals_and_changes(reader):
    assert texts(reader.get("/deals"), TITLES) == [HOSTILE, "Lantern™ Café"]
    assert texts(reader.get("/deals?country=DE"), ".empty h2") == ["Nothing is on sale"]
    assert texts(reader.get("/changes?since=90d&kind=bundle"), TITLES) == []
    changes = reader.get("/changes?since=25d")
    assert sorted(texts(changes, "td.wide-only .badge")) == sorted(
        ["New", "On sale", "On sale", "Removed", "Returned", "Sale ended"]
    )


def test_a_product_page(reader):
    page = reader.get("/app/10/Lantern_Cafe/")
    assert texts(page, ".tiles dt + dd") == ["−40% was $20.00 $12.00", "$5.00", "91%", "17 May 2024"]
    assert texts(page, "#history .value") == ["$20.00", "$5.00 (−75%)", "$20.00", "$12.00 (−40%)"]
    assert texts(page, "#reviews .value")[-1] == "3,800 reviews, 91% positive"
    assert texts(page, TITLES) == ["Lantern Pack", "Single Copy"]
    assert texts(reader.get("/app/10?country=DE"), "#history .value") == ["18,00€"]
    assert "No crawl has looked" in texts(reader.get("/app/10?country=FR"), "#history p")[0]


def test_a_product_page_has_what_the_store_said_and_what_changed(database):
    details = {
        "description": "One.\nTwo.\nThree.\nFour.",
        "requirements": {"mac": {"minimum": "OS: 12\nMemory: 4 GB", "recommended": "Memory: 8 GB"}},
        "tag_votes": {"Cozy": 1200},
        "website": "https://wick.invalid/",
        "trailers": ["https://wick.invalid/1.mp4"],
        "similar_app_ids": [20],
        "review_positive": 90,
        "review_negative": 10,
        "review_count": 80,
        "review_languages": {"english": 20, "schinese": 50},
        "recent_review_count": 12,
        "recent_review_percent": 75,
        "controller_support": "full",
    }
    early = {"title": "Lamp", "is_coming_soon": True, "tags": ["Puzzle"], "deck_status": "playable"}
    late = {"title": "Lantern", "is_coming_soon": False, "tags": ["Cozy"], "deck_status": "verified"}
    for findings in (
        scanned(product(20), at(30)),
        scanned(product(10, None, release_text="Q1 2026", **early), at(30)),
        scanned(product(10, None, release_text="Q2 2026", **early | {"drm_notice": "Denuvo"}), at(35)),
        scanned(
            product(10, release_text="8 Apr, 2026", release_date=at(38).date(), **late, **details), at(38)
        ),
    ):
        store(database, findings, now=findings.scans[0].seen_at)
    client = client_of(database)
    page = client.get("/app/10")
    assert texts(page, "#about p") == ["One.", "Two.", "Three.", "Four."]
    assert texts(page, "#requirements :is(b, h3, p)") == [
        *("macOS", "Minimum", "OS: 12", "Memory: 4 GB", "Recommended", "Memory: 8 GB")
    ]
    assert texts(page, ".chips a") == ["Cozy 1,200", "Trailer 1"]
    assert (texts(page, "h2:has(+ table)")[-1], texts(page, TITLES)[-1]) == ("Steam suggests", "Game 20")
    (totals,) = texts(page, "#review-totals")
    assert "The score counts 80 reviews" in totals
    assert "The 100 positive and negative reviews include those from keys" in totals
    facts = dict(zip(texts(page, ".facts dt"), texts(page, ".facts dd"), strict=True))
    assert (
        facts.items()
        >= {
            "Website": "wick.invalid",
            "Steam Deck": "Verified",
            "Controller": "Full support",
            "Reviews": "90 positive, 10 negative",
            "By language": "Simplified Chinese 50, English 20",
            "Last 30 days": "75% positive, of 12",
        }.items()
    )
    assert {
        "Renamed 8 Apr 2026 Lamp → Lantern",
        "Released 8 Apr 2026",
        "Tags 8 Apr 2026 Added Cozy Removed Puzzle",
        "Steam Deck 8 Apr 2026 Playable → Verified",
        "Delayed 5 Apr 2026 Q1 2026 → Q2 2026",
        "DRM 5 Apr 2026 none → Denuvo",
        "Changes are known from 31 Mar 2026",
    } <= set(texts(page, "#timeline li"))
    for change, told in {
        "renamed": "was Lamp",
        "delayed": "from Q1 2026 to Q2 2026",
        "released": "8 Apr",
    }.items():
        listed = client.get(f"/changes?change={change}")
        assert texts(listed, "td.wide-only .badge") == [change.capitalize()]
        assert texts(listed, ".product small")[0].endswith(told)


def test_packages_show_their_contents_and_real_saving(reader):
    bundle = reader.get("/bundle/5")
    assert texts(bundle, TITLES) == ["Lantern™ Café", "灯笼传说"]
    assert texts(bundle, ".tiles dt + dd")[2:] == ["$22.00", "$7.00 (32%)"]
    assert texts(reader.get("/sub/11"), ".tiles dt + dd")[3] == "$4.00 dearer"


def test_a_product_known_only_abroad_shows_that_price(database):
    store(database, scanned(product(10)), scanned(product(20, 500, currency="EUR"), at(1), country="DE"))
    assert texts(client_of(database).get("/app/20"), "#history .value") == ["5,00€"]


def test_only_web_addresses_are_banners(reader):
    def banner(app_id):
        return attributes(reader.get(f"/app/{app_id}"), ".hero img", "src")

    assert banner(20) == banner(30) == banner(66) == []
    assert banner(50) == ["http://127.0.0.1:1/refused.png"]
    drawn = reader.get(banner(10)[0])
    assert drawn.headers["Content-Type"] == "image/svg+xml"
    assert "Lantern" in drawn.text


def test_the_watch_forms(client):
    page = client.post("/watches", data={"product": "10", "country": "DE", "below": "9,99", "discount": ""})
    assert texts(page, "tbody td:nth-child(3)") == ["9,99€ or less"]
    assert texts(client.get("/app/10?country=DE"), "[role=status]") == ["Watching for 9,99€ or less"]
    assert not texts(client.get("/app/10"), "[role=status]")

    refused = client.post("/watches", data={"product": "lantern", "below": "5"})
    assert refused.status_code == 422
    assert "'lantern' is not a product" in texts(refused, "[role=alert]")[0]
    assert attributes(refused, "[name=below]", "value") == ["5"]

    emptied = client.post(attributes(page, "td form", "action")[0], data={"country": "DE"})
    assert texts(emptied, ".empty h2") == ["You are not watching anything"]


def test_an_empty_database_says_what_to_do(database):
    client = client_of(database)
    for path in ("/", "/deals", "/crawl"):
        assert "steamstore run" in texts(client.get(path), ".empty code")
    assert texts(client.get("/changes"), ".empty h2") == ["No changes in this period"]


def test_suggestions_put_the_commonest_first(reader):
    assert reader.get("/suggestions/tag").json() == ["Puzzle", HOSTILE, "Cozy"]


def test_the_reference_lists_every_endpoint_and_record(reader):
    page = reader.get("/docs")
    assert set(reader.get("/openapi.json").json()["paths"]) <= set(texts(page, "summary code"))
    linked = {address[1:] for address in attributes(page, "main a[href^='#']", "href")}
    assert {"ProductRecord", "NewWatch"} <= linked <= set(attributes(page, "table[id]", "id"))


@sqlite_only
def test_every_example_in_the_reference_is_a_valid_request(client):
    page = client.get("/docs")
    examples = texts(page, "pre")
    assert len(examples) == len(texts(page, "summary .badge"))
    assert "curl 'http://localhost:8000/api/apps?max_price=19.99&tag=Puzzle'" in examples
    for example in examples:
        words = shlex.split(example)
        after = dict(pairwise(words))
        method = after.get("-X", "POST" if "--json" in after else "GET")
        address = next(word for word in words if word.startswith("http"))
        reply = client.request(method, address, json=json.loads(after.get("--json", "null")))
        assert reply.status_code in (200, 201, 204, 404, 409), (example, reply.text)
    assert texts(page, "#NewJob th:has(.warn) code") == ["url"]


@pytest.mark.parametrize(
    ("seconds", "expected"), [(0.2, "0 s"), (61, "1 min 1 s"), (3605, "1 h"), (93_700, "1 d 2 h")]
)
def test_durations(seconds, expected):
    assert wording.duration(seconds) == expected


def test_an_unknown_tag_gets_a_suggestion(reader):
    assert "Puzzle" in texts(reader.get("/?tag=Puzle"), ".notice")[0]
