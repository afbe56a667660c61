import socket
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from http.client import IncompleteRead, RemoteDisconnected
from types import SimpleNamespace
from urllib.request import urlopen

import pytest

from steamstore.errors import SteamstoreError
from steamstore.items import Kind, Outcome, ProductKey
from steamstore.sandbox import Reply, Sandbox, faults
from steamstore.steam.document import parse_html
from steamstore.steam.pages.reading import read_page
from steamstore.steam.routes.api import items_path
from tests.sandbox.visiting import connect, get
from tests.support.network import reserve_port
from tests.support.processes import Process
from tests.support.waiting import wait_until

PAGE = "/app/1000/"


def test_one_connection_serves_many_requests_and_each_is_logged(sandbox, capfd):
    connection = connect(sandbox)
    sockets = set()
    for method, body in (("GET", None), ("HEAD", None), ("POST", b"hello"), ("GET", None)):
        connection.request(method, PAGE + "?cc=DE", body, {"User-Agent": "test", "Cookie": "a=1; b=2"})
        sockets.add(connection.sock)
        assert bool(connection.getresponse().read()) == (method != "HEAD")
    connection.close()
    assert len(sockets) == 1
    assert sandbox.hits == {PAGE: 4}
    posted = sandbox.requests[2]
    assert (posted.path, posted.query, posted.body) == (PAGE, {"cc": "DE"}, b"hello")
    assert (posted.headers["User-Agent"], posted.cookies) == ("test", {"a": "1", "b": "2"})
    assert sandbox.requests[0].time <= posted.time <= time.monotonic()
    assert capfd.readouterr() == ("", "")


def test_the_newest_override_wins_until_it_is_used_up_or_cleared(sandbox):
    sandbox.override("/app/", faults.access_denied())
    sandbox.override(PAGE, faults.too_many_requests(retry_after=3), times=2)
    replies = [get(sandbox, path) for path in (PAGE, "/", PAGE, PAGE)]
    assert [reply.status for reply in replies] == [429, 200, 429, 403]
    assert replies[0].headers["Retry-After"] == "3"
    sandbox.clear_overrides()
    assert get(sandbox, PAGE).status == 200


def test_a_handler_may_leave_a_request_to_the_store(sandbox):
    sandbox.override("/", lambda request: Reply(599, "no") if request.query.get("cc") == "JP" else None)
    assert [get(sandbox, f"{PAGE}?cc={country}").status for country in ("JP", "US")] == [599, 200]


def test_broken_deliveries(sandbox):
    whole = get(sandbox, PAGE).content
    sandbox.override(PAGE, faults.truncated())
    assert get(sandbox, PAGE).content == whole[: len(whole) // 2]
    sandbox.override(PAGE, faults.truncated(matching_length=False))
    with pytest.raises(IncompleteRead):
        get(sandbox, PAGE)
    sandbox.override(PAGE, faults.dropped())
    with pytest.raises(RemoteDisconnected):
        get(sandbox, PAGE)
    sandbox.override(PAGE, faults.redirect_loop())
    assert get(sandbox, PAGE + "?cc=US").headers["Location"] == PAGE + "?cc=US"
    sandbox.override(PAGE, faults.site_error())
    assert read_page(parse_html(get(sandbox, PAGE).content)).outcome is Outcome.STORE_ERROR


def test_a_held_reply_waits_alone_until_released(sandbox):
    sandbox.override(PAGE, held := faults.Held())
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(get, sandbox, PAGE)
        wait_until(lambda: held.requests)
        assert get(sandbox, "/").status == 200
        assert not waiting.done()
        held.release()
        assert waiting.result().status == 200


def test_delays_add_up(sandbox):
    sandbox.delay = 0.05
    sandbox.override(PAGE, faults.slow(0.05))
    assert get(sandbox, PAGE).status == 200
    assert time.monotonic() - sandbox.requests[0].time >= 0.09


def test_stopping_hangs_up_and_starting_comes_back_at_the_same_address():
    with Sandbox(3, port=reserve_port()) as sandbox:
        connection, url = connect(sandbox), sandbox.url
        connection.request("GET", "/robots.txt")
        assert b"Disallow" in connection.getresponse().read()
        sandbox.stop()
        assert connection.sock.recv(1) == b""
        connection.close()
        with pytest.raises(ConnectionError):
            get(sandbox, "/")
        sandbox.start()
        assert (sandbox.url, get(sandbox, "/").status) == (url, 200)


def test_a_handler_s_error_is_not_lost(sandbox):
    sandbox.override("/", lambda request: 1 / 0)
    assert get(sandbox, "/").status == 500
    with pytest.raises(ZeroDivisionError):
        sandbox.stop()


def test_what_is_not_http_gets_a_400(sandbox):
    connection = connect(sandbox)
    connection.send(b"hello\r\n")
    assert connection.sock.recv(12) == b"HTTP/1.1 400"
    connection.close()


def test_a_taken_port_is_named():
    with (
        socket.create_server(("127.0.0.1", 0)) as taken,
        pytest.raises(SteamstoreError, match="cannot listen"),
    ):
        Sandbox(1, port=taken.getsockname()[1]).start()


def test_it_runs_as_a_module(tmp_path):
    process = Process([sys.executable, "-m", "steamstore.sandbox", "--apps", "3"], tmp_path / "log")
    try:
        with urlopen(wait_until(process.output).strip() + "/banners/app/1000.svg") as response:
            assert b"Lighthouse" in response.read()
    finally:
        process.end()


def test_two_hosts_each_serve_their_own_paths():
    api_path = items_path([ProductKey(Kind.APP, 1000)], country="US", language="english")
    with Sandbox(3, two_hosts=True, port=reserve_port(), api_port=reserve_port()) as sandbox:
        api = SimpleNamespace(url=sandbox.api_url)
        assert [get(host, path).status for host in (sandbox, api) for path in (PAGE, api_path)] == [
            *(200, 404, 404, 200)
        ]
        assert get(api, "/robots.txt").content.endswith(b"Disallow: /\n")
        assert b"Disallow: /\n" not in get(sandbox, "/robots.txt").content
        assert (sandbox.hits["/robots.txt"], sandbox.api_hits["/robots.txt"]) == (2, 1)
        assert [request.to_api_host for request in sandbox.requests[-2:]] == [True, False]
        sandbox.stop()
        sandbox.start()
        sandbox.override("/", Reply(503))
        assert get(api, "/").status == get(sandbox, "/").status == 503


def test_one_host_is_the_default(sandbox):
    assert sandbox.api_url == sandbox.url
