"""Asking a sandbox for something, over HTTP or without it."""

from http.client import HTTPConnection
from urllib.parse import parse_qsl, urlsplit

from steamstore.sandbox import Request, routes
from steamstore.sandbox.messages import Headers
from steamstore.steam.document import parse_html
from steamstore.steam.pages.reading import read_page

ORIGIN = "http://127.0.0.1:9"
ADULT = "birthtime=1; wants_mature_content=1"


def ask(store, target, cookie=ADULT, max_batch=None):
    parts = urlsplit(target)
    request = Request(
        method="GET",
        path=parts.path,
        query=dict(parse_qsl(parts.query)),
        headers=Headers(cookie=cookie),
        body=b"",
        time=0,
        responder=None,
    )
    return routes.answer(store, request, ORIGIN, max_batch)


def read(store, target, **options):
    return read_page(parse_html(ask(store, target, **options).content))


def connect(sandbox):
    return HTTPConnection(urlsplit(sandbox.url).netloc, timeout=10)


def get(sandbox, target, **headers):
    """The response, with its body read into `content`."""
    connection = connect(sandbox)
    try:
        connection.request("GET", target, headers=headers)
        response = connection.getresponse()
        response.content = response.read()
        return response
    finally:
        connection.close()
