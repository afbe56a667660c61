"""Who may ask: the Host check, credentials and the limit on guessing them, and no cross-site writes."""

import re
from collections.abc import Callable, Iterable
from ipaddress import ip_address
from urllib.parse import urlsplit

from fastapi import APIRouter, Depends, HTTPException, Request
from fastapi.routing import APIRoute

from steamstore.web.credentials import is_feed_key, is_session, is_token, new_session
from steamstore.web.limits import RateLimit

COOKIE = "steamstore_session"
FEED_KEY_PARAMETER = "key"
SIGN_IN_PATH = "/sign-in"
OPEN_PATHS = {"/healthz", "/favicon.ico", SIGN_IN_PATH, "/sign-out"}
MOST_GUESSES = 100
MOST_GUESSES_EACH = 10

AcceptsFeedKey = Depends(lambda: None)
"""Among the `dependencies` of a page's GET route, it lets the feed key stand in for the token."""


class Authenticator:
    """Checks credentials, and stops checking for a client that has offered too many wrong ones."""

    def __init__(self, token: str, routers: Iterable[APIRouter]) -> None:
        self._token = token
        self._guesses = RateLimit(MOST_GUESSES, MOST_GUESSES_EACH)
        self._accepted_sessions: set[str] = set()
        self._feed_paths: list[re.Pattern[str]] = [
            route.path_regex
            for router in routers
            for route in router.routes
            if isinstance(route, APIRoute) and AcceptsFeedKey in route.dependencies
        ]

    def is_feed(self, request: Request) -> bool:
        return request.method == "GET" and any(path.match(request.scope["path"]) for path in self._feed_paths)

    def admits(self, request: Request) -> bool:
        # A session is signed with the token, so an unknown one is a guess too. One that was accepted
        # before is not, which keeps a browser signed in while someone at its address is guessing.
        session = request.cookies.get(COOKIE, "")
        if session in self._accepted_sessions and is_session(session, self._token):
            return True
        if self._is_right(request, _bearer_token(request), is_token):
            return True
        key = request.query_params.get(FEED_KEY_PARAMETER, "") if self.is_feed(request) else ""
        if self._is_right(request, key, is_feed_key):
            return True
        if self._is_right(request, session, is_session):
            self._accepted_sessions.add(session)
            return True
        return False

    def sign_in(self, request: Request, offered: str) -> str | None:
        """A new session, if that is the token."""
        return new_session(self._token) if self._is_right(request, offered, is_token) else None

    def _is_right(self, request: Request, offered: str, matches: Callable[[str, str], bool]) -> bool:
        if not offered:
            return False
        client = request.client.host if request.client else ""
        # The right value is refused too: to accept it would tell a guesser which guess was right.
        if wait := self._guesses.seconds_to_wait(client):
            message = f"Too many wrong tokens were tried. Wait {wait} s."
            raise HTTPException(429, message, {"Retry-After": str(wait)})
        if matches(offered, self._token):
            return True
        self._guesses.count(client)
        return False


def is_loopback(host: str) -> bool:
    try:
        return host.lower() == "localhost" or ip_address(host).is_loopback
    except ValueError:
        return False


def check(request: Request, token: str) -> None:
    """Raises an HTTPException unless the request may go on."""
    # Against DNS rebinding. With a token no check is needed, as such a page has no token or cookie to send.
    if not token and not _names_loopback(request.headers.get("host", "")):
        raise HTTPException(
            400, "This server answers only as localhost. Set STEAMSTORE_TOKEN to reach it by another name."
        )
    if request.method not in {"GET", "OPTIONS"} and _is_cross_site(request):
        raise HTTPException(403, "Another site may not change anything here.")
    path = request.scope["path"]
    authenticator: Authenticator = request.app.state.authenticator
    if not token or path in OPEN_PATHS or path.startswith("/static/") or authenticator.admits(request):
        return
    if authenticator.is_feed(request):
        raise unauthorized("Copy this Atom feed's address from the dashboard: it holds the feed key.")
    raise unauthorized("Send the value of STEAMSTORE_TOKEN in the header 'Authorization: Bearer ...'.")


def unauthorized(message: str) -> HTTPException:
    return HTTPException(401, message, {"WWW-Authenticate": "Bearer"})


def _names_loopback(host_header: str) -> bool:
    try:
        parts = urlsplit(f"//{host_header}")
    except ValueError:
        return False
    return parts.netloc == host_header and "@" not in host_header and is_loopback(parts.hostname or "")


def _is_cross_site(request: Request) -> bool:
    """Browsers say where a write comes from, and a page cannot stop them. Scripts say nothing."""
    if site := request.headers.get("sec-fetch-site"):
        return site not in {"same-origin", "none"}
    source = request.headers.get("origin") or request.headers.get("referer")
    if source is None:
        return False
    return source.partition("://")[2].partition("/")[0].lower() != request.headers.get("host", "").lower()


def _bearer_token(request: Request) -> str:
    scheme, _, offered = request.headers.get("authorization", "").partition(" ")
    # Headers arrive as Latin-1, whatever the token's own letters.
    return offered.encode("latin-1").decode(errors="replace") if scheme.lower() == "bearer" else ""
