"""Ways for the store to misbehave, to be passed to `Sandbox.override`. A bare `Reply` is one too."""

import threading
import time
from dataclasses import replace
from urllib.parse import urlencode

from steamstore.sandbox import markup
from steamstore.sandbox.messages import Handler, Reply, Request


def too_many_requests(retry_after: object = None) -> Reply:
    return Reply(429, headers={} if retry_after is None else {"Retry-After": retry_after})


def access_denied() -> Reply:
    return Reply(
        403, "<html><head><title>Access Denied</title></head><body><h1>Access Denied</h1></body></html>"
    )


def site_error() -> Reply:
    """A passing fault, which the store reports with status 200."""
    return Reply(
        body=markup.error_page("There was a problem with the servers. Please try again later.", "US")
    )


def dropped() -> Reply:
    """Hangs up without a word."""
    return Reply(cut_after=-1)


def truncated(share: float = 0.5, *, matching_length: bool = True) -> Handler:
    """The start of the usual page. Content-Length fits the piece, or else promises the whole."""

    def handle(request: Request) -> Reply:
        reply = request.usual_reply()
        size = int(len(reply.content) * share)
        return (
            replace(reply, body=reply.content[:size]) if matching_length else replace(reply, cut_after=size)
        )

    return handle


def redirect_loop() -> Handler:
    """Redirects to the very address that was asked for."""
    return lambda request: Reply.redirect(f"{request.path}?{urlencode(request.query)}".removesuffix("?"))


def slow(seconds: float) -> Handler:
    return lambda _request: time.sleep(seconds)


class Held:
    """Keeps requests waiting until `release()`, then answers them as usual. `requests` lists them."""

    def __init__(self) -> None:
        self.requests: list[Request] = []
        self._released = threading.Event()

    def __call__(self, request: Request) -> None:
        self.requests.append(request)
        self._released.wait()

    def release(self) -> None:
        self._released.set()
