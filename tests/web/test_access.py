import time

import pytest
from fastapi.testclient import TestClient

from steamstore.web import access
from steamstore.web import access as credentials
from steamstore.web.access import RateLimit
from tests.support.crawl_fixtures import sqlite_only
from tests.web.site import attributes, client_of, texts

TOKEN = "correct-hörse-battery"


def bearer(token):
    return {"Authorization": f"Bearer {token}".encode()}


BEARER = bearer(TOKEN)


@pytest.fixture
def guarded(filled):
    with client_of(filled, TOKEN=TOKEN) as client:
        yield client


@pytest.mark.parametrize("host", ["localhost", "LOCALHOST:1", "127.0.0.1:8000", "[::1]:8000"])
def test_loopback_names_are_served(reader, host):
    assert reader.get("/api/apps", headers={"Host": host}).status_code == 200


@pytest.mark.parametrize(
    "host",
    ["other.invalid", "localhost.other.invalid", "127.0.0.1.invalid", "a@localhost", "localhost/a", "[", ""],
)
def test_other_names_are_refused(reader, host):
    for path in ("/", "/api/apps", "/metrics"):
        response = reader.get(path, headers={"Host": host})
        assert response.status_code == 400
        assert "STEAMSTORE_TOKEN" in response.text


@pytest.mark.parametrize(
    "headers",
    [
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site", "Origin": "http://localhost:9"},
        {"Origin": "http://other.invalid"},
        {"Origin": "http://localhost:9"},
        {"Origin": "null"},
        {"Referer": "http://other.invalid/localhost:8000"},
    ],
)
def test_another_site_cannot_write(reader, headers):
    assert reader.post("/watches", data={"product": "10"}, headers=headers).status_code == 403
    assert reader.post("/api/watches", json={"product": "10"}, headers=headers).status_code == 403
    assert reader.delete("/api/watches/app/10", headers=headers).status_code == 403
    assert reader.get("/api/watches", headers=headers).json()["total"] == 0


def test_json_must_say_that_it_is_json(reader):
    response = reader.post("/api/watches", content='{"product": 10}', headers={"Content-Type": "text/plain"})
    assert response.status_code == 415
    assert "application/json" in response.json()["detail"]


def test_scripts_and_its_own_pages_can_write(client):
    for headers in ({}, {"Origin": "http://localhost:8000"}, {"Sec-Fetch-Site": "same-origin"}):
        assert client.post("/api/watches", json={"product": "10"}, headers=headers).status_code == 201


def test_a_token_guards_all_but_health_and_styles(guarded):
    for path in (
        "/",
        "/app/10",
        "/api/apps",
        "/api/status",
        "/metrics",
        "/openapi.json",
        "/banners/app/10.svg",
    ):
        for wrong in ({}, {"Authorization": "Bearer wrong"}, {"Authorization": "Bearer"}):
            refused = guarded.get(path, headers=wrong, params={"token": TOKEN})
            assert (refused.status_code, refused.headers["WWW-Authenticate"]) == (401, "Bearer")
            assert "Lantern" not in refused.text
            assert "battery" not in refused.text
        assert guarded.get(path, headers={**BEARER, "Host": "shelf.invalid"}).status_code == 200
    assert guarded.post("/api/watches", json={"product": "10"}).status_code == 401
    assert guarded.get("/healthz").json() == {"status": "ok"}
    assert guarded.get("/static/base.css").status_code == 200
    assert guarded.get("/openapi.json", headers=BEARER).json()["security"] == [{"token": []}]


def test_signing_in_and_out(guarded):
    (target,) = attributes(guarded.get("/app/10"), "[name=target]", "value")
    wrong = guarded.post("/sign-in", data={"token": "guess", "target": target})
    assert (wrong.status_code, texts(wrong, "[role=alert]")) == (401, ["That is not this server's token."])

    right = guarded.post("/sign-in", data={"token": TOKEN, "target": target})
    assert texts(right, "h1") == ["Lantern™ Café"]
    cookie = right.history[0].headers["Set-Cookie"]
    assert "HttpOnly" in cookie
    assert "SameSite=lax" in cookie
    assert "battery" not in cookie
    assert guarded.post("/watches", data={"product": "10"}, headers={"Origin": "null"}).status_code == 403

    guarded.post("/sign-out")
    assert guarded.get("/").status_code == 401


def test_the_cookie_is_secure_behind_tls(guarded):
    options = {"data": {"token": TOKEN}, "follow_redirects": False}
    assert "Secure" not in guarded.post("/sign-in", **options).headers["Set-Cookie"]
    proxied = guarded.post("/sign-in", headers={"X-Forwarded-Proto": "https"}, **options)
    assert "Secure" in proxied.headers["Set-Cookie"]


def test_only_a_live_session_of_this_token_counts(guarded, monkeypatch):
    def status(session):
        return guarded.get("/api/apps", headers={"Cookie": f"{access.COOKIE}={session}"}).status_code

    good = credentials.new_session(TOKEN)
    assert status(good) == 200
    assert {status(bad) for bad in ("", ".", f"9{good}", credentials.new_session("another"))} == {401}
    later = time.time() + credentials.SESSION_SECONDS + 1
    monkeypatch.setattr(time, "time", lambda: later)
    assert status(good) == 401


def test_a_form_leads_only_to_this_server(guarded):
    def location(target):
        form = {"token": TOKEN, "target": target}
        return guarded.post("/sign-in", data=form, follow_redirects=False).headers["Location"]

    assert location("//other.invalid") == location("https://other.invalid") == "/"
    assert location("/\\other.invalid") == "/%5Cother.invalid"
    assert location("/\t/other.invalid\r\n") == "/%09/other.invalid%0D%0A"


def test_without_a_token_no_one_can_sign_in(reader):
    assert "Set-Cookie" not in reader.post("/sign-in", data={"token": ""}).headers


@pytest.mark.parametrize("path", ["/", "/api/apps", "/nothing", "/static/icon.svg", "/?q=%00"])
def test_every_reply_forbids_inline_code_and_framing(reader, path):
    headers = reader.get(path).headers
    assert "script-src 'self';" in headers["Content-Security-Policy"]
    assert "frame-ancestors 'none'" in headers["Content-Security-Policy"]
    assert "unsafe" not in headers["Content-Security-Policy"]
    assert headers["X-Content-Type-Options"] == "nosniff"


def test_signing_in_leads_back_to_the_whole_address(guarded):
    def target(response):
        return attributes(response, "[name=target]", "value")[0]

    assert target(guarded.get("/deals?tag=Co-op&tag=灯&token=oops")) == "/deals?tag=Co-op&tag=%E7%81%AF"
    referer = {"Referer": "http://localhost:8000/app/10?country=DE"}
    assert target(guarded.post("/watches", data={"product": "10"}, headers=referer)) == "/app/10?country=DE"
    expired = guarded.get("/", headers={"Cookie": f"{access.COOKIE}=1.old"})
    assert texts(expired, "[role=alert]") == ["Your sign-in has expired."]
    assert "Max-Age=0" in expired.headers["Set-Cookie"]


@sqlite_only
@pytest.mark.parametrize("way", ["header", "form", "cookie"])
def test_guesses_are_limited_for_each_client(guarded, way):
    def offer(client, token):
        if way == "form":
            return client.post("/sign-in", data={"token": token}, follow_redirects=False)
        cookie = {"Cookie": f"{access.COOKIE}={credentials.new_session(token)}"}
        return client.get("/api/apps", headers=cookie if way == "cookie" else bearer(token))

    guarded.post("/sign-in", data={"token": TOKEN})
    guesser, elsewhere = TestClient(guarded.app), TestClient(guarded.app, client=("192.0.2.7", 1))
    assert [offer(guesser, f"guess {n}").status_code for n in range(11)] == [401] * 10 + [429]
    right = offer(guesser, TOKEN)
    assert (right.status_code, 0 < int(right.headers["Retry-After"]) <= 60) == (429, True)
    assert "Too many wrong tokens" in right.text
    assert offer(elsewhere, TOKEN).status_code in (200, 303)
    assert guarded.get("/").status_code == guesser.get("/healthz").status_code == 200


def test_the_limit_holds_over_all_clients_and_passes():
    now = 0
    limit = RateLimit(4, 2, lambda: now)
    for client in "aab":
        limit.count(client)
        now += 10
    assert [limit.seconds_to_wait(client) for client in "abc"] == [30, 0, 0]
    limit.count("c")
    assert limit.seconds_to_wait("d") == 30
    now = 60
    assert [limit.seconds_to_wait(client) for client in "abcd"] == [0] * 4


@sqlite_only
def test_a_cookie_is_dead_after_signing_out_and_others_live_on(filled, guarded):
    ended, other = ({"Cookie": f"{access.COOKIE}={access.new_session(TOKEN)}"} for _ in range(2))
    assert guarded.get("/", headers=ended).status_code == 200
    guarded.post("/sign-out", headers=ended)
    for server in (guarded, client_of(filled, TOKEN=TOKEN)):
        assert [server.get("/", headers=each).status_code for each in (ended, other)] == [401, 200]


@sqlite_only
def test_signing_in_never_leads_to_an_address_that_only_takes_a_form(guarded):
    pages = {
        "/watches/import?country=DE": "/watches",
        "/watches/app/10/remove": "/watches",
        "/follows/remove": "/follows",
        "/jobs/1/cancel": "/jobs/1",
        "/sign-out": "/",
        "/watches?page=2": "/watches?page=2",
    }
    for target, page in pages.items():
        landed = guarded.post("/sign-in", data={"token": TOKEN, "target": target})
        assert (landed.status_code, landed.history[0].headers["Location"]) == (200, page)


def test_a_feed_links_to_https_behind_any_tls_proxy(reader):
    assert "<id>https://" in reader.get("/deals.atom", headers={"X-Forwarded-Proto": "https"}).text
    assert "<id>http://" in reader.get("/deals.atom").text
