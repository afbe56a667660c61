"""A small catalogue with some of everything, and ways to ask the server about it."""

import threading
from contextlib import contextmanager
from datetime import date

from fastapi.testclient import TestClient
from selectolax.lexbor import LexborHTMLParser

from steamstore.config import Config
from steamstore.items import Kind, Listing, ProductKey, Status
from steamstore.jobs import Jobs
from steamstore.sandbox import BANNER_ORIGIN
from steamstore.web.app import address_of, create_app, create_server, listen
from tests.support.findings import app, at, failed, offer, product, scanned, store, swept
from tests.support.waiting import wait_until

TODAY = 40
HOSTILE = (
    "<script>window.ran=1</script><img src=x onerror=\"window.ran=1\"> 100% =1+1 [b]'{{7*7}}' " + "W" * 100
)
WORKER = {
    "id": "shelf-1",
    "spider": "apps",
    "day": "2026-04-10",
    "started_at": "2026-04-10T11:00:00Z",
    "requests": 1234,
    "rate": 0.5,
    "state": "working",
}
PAGES = (
    *("/", "/?tag=Puzzle&sort=price", "/?q=nothing+like+it", "/deals", "/changes?since=90d", "/watches"),
    *("/jobs", "/jobs/1"),
    *("/crawl", "/docs", "/app/10", "/app/20", "/app/30", "/app/40", "/app/50", "/app/60", "/app/66"),
    *("/app/77", "/bundle/5", "/sub/11", "/app/10?country=DE", "/app/10?country=FR", "/app/60?country=DE"),
)


def fill(database):
    def lantern(final):
        return product(
            10,
            offers=[offer(11, final, 2000)],
            title="Lantern™ Café",
            type="game",
            banner_url=f"{BANNER_ORIGIN}/app/10.svg",
            tags=["Puzzle", "Cozy"],
            genres=["Indie"],
            developers=["Wick Works"],
            platforms=["windows", "linux"],
            release_date=date(2024, 5, 17),
            review_count=5000 - final,
            review_percent=91,
        )

    names = {name: [HOSTILE] for name in ("tags", "genres", "developers", "publishers", "features")}
    texts = dict.fromkeys(("title", "short_description", "release_text", "review_summary"), HOSTILE)
    texts |= dict.fromkeys(("description", "content_notes", "franchise", "age_rating", "drm_notice"), HOSTILE)
    texts |= {"requirements": {"windows": {"minimum": HOSTILE}}, "website": "javascript:window.ran=1"}
    texts |= {"trailers": ["javascript:window.ran=1"], "similar_app_ids": [10]}
    history = [
        scanned(lantern(2000), at(0)),
        scanned(product(10, 1800, title="Lantern™ Café", currency="EUR"), at(0, -9), country="DE"),
        scanned(product(20, 1000, title="灯笼传说", tags=["Puzzle"], banner_url="/missing.png"), at(0)),
        scanned(product(30, 500, title="Came Back"), at(0)),
        scanned(product(40, 700, title="Gone"), at(0)),
        scanned(product(50, 0, title="Free Lunch", banner_url="http://127.0.0.1:1/refused.png"), at(0)),
        scanned(product(60, 300, title="Not Everywhere"), at(0)),
        swept([Listing(key=app(60), is_region_locked=True)], at(0), "DE"),
        scanned(product(66, 800, **names, **texts, banner_url="javascript:window.ran=1"), at(0)),
        scanned(
            product(5, 1500, kind=Kind.BUNDLE, title="Lantern Pack", app_ids=[10, 20], offers=None), at(0)
        ),
        scanned(product(11, 2000, kind=Kind.SUB, title="Single Copy", app_ids=[10, 66]), at(0)),
        scanned(lantern(500), at(10)),
        scanned(app(30), at(10), Status.REMOVED),
        scanned(lantern(2000), at(20)),
        scanned(product(30, 500, title="Came Back"), at(20)),
        scanned(app(40), at(38), Status.REMOVED),
        scanned(product(66, 400, 800, **names, **texts, banner_url="javascript:window.ran=1"), at(38)),
        scanned(lantern(1200), at(38)),
        scanned(lantern(1200), at(TODAY)),
        scanned(product(30, 500, title="Came Back"), at(TODAY)),
        failed(app(66), at(TODAY), HOSTILE),
        failed(ProductKey(Kind.APP, 77), at(TODAY), "HTTP 500"),
    ]
    for findings in sorted(history, key=_moment):
        store(database, findings, now=_moment(findings))
    Jobs(configure(), database).add("/search/?term=" + "W" * 200, metadata={"note": HOSTILE})


def _moment(findings):
    return (findings.scans or findings.sweeps or findings.failures)[0].seen_at


def configure(**settings):
    settings = {"TODAY": at(TODAY, 60).isoformat(), "COUNTRIES": "US,DE", **settings}
    return Config.load({f"STEAMSTORE_{name}": value for name, value in settings.items()})


def client_of(database, **settings):
    return TestClient(create_app(configure(**settings), database), base_url="http://localhost:8000")


@contextmanager
def serving(database, **settings):
    """The address of a real server on loopback."""
    server = create_server(create_app(configure(**settings), database))
    with listen("127.0.0.1", 0, has_token=False) as listener:
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            wait_until(lambda: server.started)
            yield address_of(listener)
        finally:
            server.should_exit = True
            thread.join()


def texts(response, selector):
    """The text of each matching element, with single spaces."""
    return [" ".join(node.text().split()) for node in LexborHTMLParser(response.text).css(selector)]


def attributes(response, selector, name):
    return [node.attributes[name] for node in LexborHTMLParser(response.text).css(selector)]
