"""Ways for the store to misbehave, to be passed to `Sandbox.override`. A bare `Reply` is one too."""

import json
import re
import threading
import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any
from urllib.parse import urlencode

from steamstore.sandbox import markup
from steamstore.sandbox.messages import Handler, Reply, Request

# Changes of format: the start of a path, and a pattern in its replies with what replaces it.
FORMAT_CHANGES = {
    "whole units": ("/api/appdetails", rb'("(?:initial|final)": ?[0-9]+)[0-9]{2}', rb"\1"),
    "no prices": ("/api/appdetails", rb'\{"price_overview": ?\{[^}]*\}\}', b"[]"),
    "renamed struck price in rows": ("/search/results", rb"discount_original_price|data-discount", b"was"),
    "renamed sale on pages": ("/app/", rb"discount_(original_price|pct)\b(?!&)|data-discount", b"was"),
    "renamed DRM notice": ("/app/", b"DRM_notice", b"protection"),
    "renamed tags": ("/app/", b"app_tag|AppTagModal", b"label"),
    "no review data": ("/app/", rb'(data-featuretarget="appreviews") data-props="[^"]*"', rb"\1"),
    "badges in titles": ("/search/results", rb'(<span class=\\"title\\">)', rb"\1NEW! "),
}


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


def maintenance() -> Reply:
    """Status 200, and nothing of the store's own markup."""
    return Reply(body="<html><body><h1>The store is being repainted</h1></body></html>")


def with_entries(edit: Callable[[list[Any]], list[Any]]) -> Handler:
    """Lets `edit` drop or reorder the products in any sweep's reply. Its totals stay as they were."""

    def handle(request: Request) -> Reply:
        reply = request.usual_reply()
        if reply.status != 200 or "json" not in str(reply.headers.get("Content-Type")):
            return reply
        match body := json.loads(reply.content):
            case list():
                body = edit(body)
            case {"results_html": rows}:
                body["results_html"] = "".join(edit(rows.splitlines(keepends=True)))
            case {"response": {"store_items": items}}:
                body["response"]["store_items"] = edit(items)
            case _ if "appids" in request.query:
                body = dict(edit(list(body.items())))
        return Reply.json(body)

    return handle


def changed_format(name: str) -> tuple[str, Handler]:
    """Use it as `sandbox.override(*changed_format("whole units"))`."""
    prefix, pattern, replacement = FORMAT_CHANGES[name]

    def handle(request: Request) -> Reply:
        reply = request.usual_reply()
        is_affected = request.path.startswith(prefix)
        return replace(reply, body=re.sub(pattern, replacement, reply.content)) if is_affected else reply

    return prefix, handle


def dropped() -> Reply:
    """Closes the connection without a reply."""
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
