import pytest
from scrapy import Request
from scrapy.http import Response

from steamstore.worker.redirects import MAX_REDIRECTS, RedirectLoopError, follow


def step(request, url, cookie):
    response = Response(request.url, status=302, headers={"Set-Cookie": cookie}, request=request)
    return follow(response, Request(url, headers={"Cookie": "age=1"} if "store" in url else {}))


def test_cookies_gather_within_an_origin_and_never_leave_it():
    request = step(Request("http://store.test/"), "http://store.test/a", "seen=1; Path=/")
    request = step(request, "http://store.test/b", "age=0")
    assert request.headers["Cookie"] == b"seen=1; age=1"
    request = step(request, "http://other.test/", "secret=1")
    assert "Cookie" not in request.headers
    assert step(request, "http://other.test/a", "own=1").headers["Cookie"] == b"own=1"


def test_hops_are_counted_across_hosts():
    request = Request("http://0.test/")
    for number in range(MAX_REDIRECTS):
        request = step(request, f"http://{number}.test/", "")
    with pytest.raises(RedirectLoopError):
        step(request, "http://store.test/", "")
