"""What a new module in `pages` gets without a change to any other file."""

import logging
import sys

import pytest

from steamstore.web import app, pages
from steamstore.web.access import feed_key
from steamstore.web.additions import modules_with_routes
from tests.support.crawl_fixtures import sqlite_only
from tests.web.site import attributes, client_of, texts

pytestmark = sqlite_only

TOKEN = "correct-horse-battery"
KEY = feed_key(TOKEN)
BEARER = {"Authorization": f"Bearer {TOKEN}"}
MODULE = """
from fastapi import APIRouter, Request
from steamstore.web.access import AcceptsFeedKey
from steamstore.web.additions import NavigationEntry, Panel
from steamstore.web.rendering import PageLinks

router = APIRouter()
NAVIGATION = [NavigationEntry("/news", "News", order=15)]
STYLESHEET = "icon.svg"
PANELS = [Panel("aside", "parts/jobs.html"), Panel("main", "absent.html", read=lambda *_: None)]

@router.get("/news.atom", dependencies=[AcceptsFeedKey])
def news(request: Request):
    return {"query": request.url.query, "address": PageLinks(request).atom("/news.atom")}

@router.post("/news.atom")
def write():
    return {}
"""


@pytest.fixture
def extended(filled, tmp_path, monkeypatch):
    (tmp_path / "news.py").write_text(MODULE)
    monkeypatch.setattr(pages, "__path__", [*pages.__path__, str(tmp_path)])
    monkeypatch.setattr(app, "PAGES", modules_with_routes(pages))
    yield client_of(filled, TOKEN=TOKEN)
    del sys.modules["steamstore.web.pages.news"]


def test_a_module_adds_its_entry_styles_and_panels(extended):
    page = extended.get("/app/10", headers=BEARER)
    assert texts(page, "header nav a")[:3] == ["Catalogue", "News", "Deals"]
    assert any("icon.svg" in each for each in attributes(page, "[rel=stylesheet]", "href"))


def test_the_feed_key_opens_atom_feeds_and_nothing_else(extended, caplog):
    caplog.set_level(logging.DEBUG, "steamstore")
    assert extended.get(f"/news.atom?tag=a&key={KEY}&page=2").json() == {
        "query": "tag=a&page=2",
        "address": f"/news.atom?tag=a&key={KEY}",
    }
    assert extended.get("/news.atom", headers=BEARER).status_code == 200
    assert "feed key" in extended.get("/news.atom").json()["detail"]
    refused = [
        *(extended.get(f"/news.atom?key={wrong}") for wrong in (TOKEN, feed_key("another"))),
        *(extended.get(f"{path}?key={KEY}") for path in ("/", "/api/apps", "/metrics", "/news.atom/a")),
        extended.post(f"/news.atom?key={KEY}"),
        extended.get("/api/apps", headers={"Authorization": f"Bearer {KEY}"}),
        extended.post("/sign-in", data={"token": KEY}),
    ]
    assert {(each.status_code, KEY in each.text) for each in refused} == {(401, False)}
    assert not [each for each in caplog.records if each.name.startswith("steamstore") and KEY in each.message]


def test_wrong_feed_keys_count_as_guesses(extended):
    assert [extended.get(f"/news.atom?key={n}").status_code for n in range(11)] == [401] * 10 + [429]
