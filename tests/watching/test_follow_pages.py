from urllib.parse import urlsplit

import feedparser
import pytest

from steamstore.catalogue.search import Filters
from steamstore.config import Config
from steamstore.items import Status
from steamstore.watching.follows import add_follow
from steamstore.watching.notifier import deliver_all
from steamstore.watching.rules import Rule
from steamstore.watching.watches import add_watch
from tests.support.browser_fixtures import PHONE, assert_fits_every_width
from tests.support.findings import app, at, product, scanned, store
from tests.web.site import HOSTILE, TODAY, attributes, client_of, fill, serving, texts

only_sqlite = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)


@pytest.fixture
def client(database):
    fill(database)
    return client_of(database)


def parsed(response):
    feed = feedparser.parse(response.content, response_headers=dict(response.headers))
    assert (response.status_code, feed.bozo, feed.version) == (200, False, "atom10")
    return feed


def titles(response):
    return [entry.title for entry in parsed(response).entries]


def test_the_atom_feeds_take_the_filters_and_put_the_newest_first(client, database):
    before = parsed(client.get("/deals.atom")).entries
    store(database, scanned(product(30, 450, 500, title="Came Back"), at(TODAY, 9)))
    after = parsed(client.get("/deals.atom")).entries
    assert after[0].title == "Came Back is $4.50 (10% off)"
    assert after[0].link == "https://store.steampowered.com/app/30/"
    assert [entry.id for entry in after[1:]] == [entry.id for entry in before] != []
    assert titles(client.get("/deals.atom?per_page=1")) == [after[0].title]
    assert titles(client.get("/deals.atom?tag=Cozy&max_price=12")) == ["Lantern™ Café is $12.00 (40% off)"]
    assert titles(client.get("/deals.atom?country=DE")) == []

    assert titles(client.get("/changes.atom?tag=Cozy")) == ["Lantern™ Café is $12.00 (40% off) in US"]
    assert titles(client.get("/changes.atom?change=removed")) == ["Gone was removed from the store"]
    everything = parsed(client.get("/changes.atom?since=90d")).entries
    assert len({entry.id for entry in everything}) == len(everything) == 9
    assert client.get("/deals.atom?max_price=cheap").status_code in (400, 422)


@only_sqlite
def test_hostile_titles_stay_text_in_the_atom_feeds(client, database):
    store(database, scanned(product(70, 1, 9, title="]]>&amp;\x1b\uffff"), at(TODAY)), now=at(TODAY))
    for path in ("/deals.atom", "/changes.atom"):
        entries = parsed(client.get(path)).entries
        assert {entry.title_detail.type for entry in entries} == {"text/plain"}
        for title in (HOSTILE, "]]>&amp; \ufffd"):
            assert any(entry.title.startswith(title) for entry in entries)


@only_sqlite
def test_the_feed_key_opens_the_atom_feeds_and_nothing_else(client, database):
    guarded = client_of(database, TOKEN="long-secret")
    page = guarded.get("/deals", headers={"Authorization": "Bearer long-secret"})
    address = attributes(page, "a[href^='/deals.atom']", "href")[0]
    key = urlsplit(address).query.rpartition("key=")[2]
    feed = guarded.get(address)
    assert titles(feed)
    assert key not in feed.text
    assert titles(guarded.get(f"/changes.atom?key={key}"))
    for path in ("/deals.atom", "/deals.atom?key=wrong", f"/api/follows?key={key}"):
        assert guarded.get(path).status_code == 401


def test_a_script_follows_lists_and_removes(client):
    wanted = {
        "name": "Puzzles / cheap",
        "filters": {"tag": ["Puzzle"], "max_price": 10.5, "at_lowest": False},
    }
    added = client.post("/api/follows", json=wanted)
    assert (added.status_code, added.json()["matches"]) == (201, 1)
    assert added.json()["query"] == "country=US&max_price=10.50&tag=Puzzle"
    assert client.get("/api/follows").json()["items"] == [added.json()]
    assert (
        "did you mean tag" in client.post("/api/follows", json={"name": "b", "filters": {"tags": "x"}}).text
    )
    assert [client.delete("/api/follows/Puzzles%20%2F%20cheap").status_code for _ in range(2)] == [204, 404]


@only_sqlite
def test_a_refused_name_keeps_the_search_on_the_page(client):
    client.post("/follows", data={"name": "Mine", "query": "tag=Cozy"})
    refused = client.post("/follows", data={"name": "mine", "query": "giveaway=true&early_access=false"})
    assert "another search" in texts(refused, "[role=alert]")[0]
    assert texts(refused, "form .filter-words li") == ["Giveaway", "Early access: no"]


@pytest.mark.services
@only_sqlite
def test_following_from_the_deals_page_on_a_phone(database, open_page):
    from playwright.sync_api import expect

    fill(database)
    with serving(database) as url:
        page = open_page(url, **PHONE)
        page.goto("/deals?tag=Cozy")
        page.get_by_role("link", name="Follow this search").click()
        page.get_by_label("Name").fill(HOSTILE[:80])
        assert_fits_every_width(page)
        page.keyboard.press("Enter")
        expect(page.get_by_role("status")).to_contain_text(f"Following {HOSTILE[:80].strip()}.")
        expect(page.locator("tbody li")).to_contain_text(["Min. % off: 1", "Tag: Cozy"])
        assert_fits_every_width(page)
        page.get_by_role("button", name="Stop following").click()
        expect(page.get_by_text("You are not following a search")).to_be_visible()


def test_a_price_limit_is_named_as_one(database):
    page = client_of(database).get("/follows?max_price=5")
    assert texts(page, "form .filter-words li") == ["Price up to: 5"]


@only_sqlite
def test_the_pages_show_a_failing_target_its_refused_news_and_a_redirect(client, database, json_webhook):
    settings = {
        "STEAMSTORE_NOTIFY_URLS": f"{json_webhook.url} typo://hunter2",
        "STEAMSTORE_RETRY_SECONDS": 60,
    }
    config = Config.load(settings | {"STEAMSTORE_TODAY": at(TODAY).isoformat()})
    database.write(add_follow, config, "Steep", Filters(min_discount=99))
    database.write(add_watch, app(7), "US", Rule(), at(TODAY))
    store(database, scanned(app(7), at(TODAY), Status.REDIRECTED, redirects_to=app(8)))
    store(database, scanned(product(8, 1, 1000), at(TODAY)), now=at(TODAY))
    json_webhook.failures = 9
    deliver_all(database, config)
    watched, followed = (client.get(path).text for path in ("/watches", "/follows"))
    for page in (watched, followed):
        assert all(words in page for words in ("it answered HTTP 500", "Notification target 2 is mistyped"))
        assert "hunter2" not in page
    assert "Last news not delivered" in followed
    assert 'redirects to <a href="/app/8"><bdi>Game 8' in watched
