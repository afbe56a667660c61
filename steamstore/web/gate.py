"""Middleware that checks access and cleans the query of each request, and adds security headers."""

from urllib.parse import parse_qsl, urlencode

from fastapi import HTTPException, Request
from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from steamstore.web.access import FEED_KEY_PARAMETER, check
from steamstore.web.problems import explain

MAX_QUERY_BYTES = 8192
HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' http: https:; "
        "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "private, no-cache",
}


class Gate:
    def __init__(self, app: ASGIApp, *, token: str) -> None:
        self._app = app
        self._token = token
        # A stored page would still be shown by Back after signing out.
        self._headers = HEADERS | {"Cache-Control": "no-store"} if token else HEADERS

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in self._headers.items():
                    headers.setdefault(name, value)
            await send(message)

        if scope["method"] == "HEAD":
            # The server still sees HEAD in its own scope, and drops the body.
            scope = {**scope, "method": "GET"}
        # Believed from any address: a client that lies spoils only the links in its own reply.
        if Request(scope).headers.get("x-forwarded-proto", "").partition(",")[0].strip().lower() == "https":
            scope = {**scope, "scheme": "https"}
        app = self._app
        try:
            check(Request(scope), self._token)
            _check_body_type(Request(scope))
            scope["query_string"] = _clean_query(scope["query_string"])
        except HTTPException as refusal:
            app = explain(
                Request({**scope, "query_string": scope["query_string"][:MAX_QUERY_BYTES]}), refusal
            )
        await app(scope, receive, send_with_headers)


def _check_body_type(request: Request) -> None:
    """`curl -d` labels JSON as a form unless told otherwise, so name that mistake."""
    sent_as = request.headers.get("content-type", "json").partition(";")[0].strip().lower()
    if (
        request.method == "POST"
        and request.scope["path"].startswith("/api/")
        and not sent_as.endswith("json")
    ):
        raise HTTPException(415, "Send the body with the header 'Content-Type: application/json'.")


def _clean_query(query: bytes) -> bytes:
    """Without a form's empty fields, which mean no filter, and without the feed key, so none can log it."""
    if len(query) > MAX_QUERY_BYTES:
        raise HTTPException(414, f"The address's query is longer than {MAX_QUERY_BYTES} bytes.")
    pairs = parse_qsl(query.decode(errors="replace"))
    if any("\0" in value for _, value in pairs):
        raise HTTPException(400, "A parameter holds a NUL character.")
    filled = [(name, value.strip()) for name, value in pairs if value.strip()]
    return urlencode([pair for pair in filled if pair[0] != FEED_KEY_PARAMETER]).encode()
