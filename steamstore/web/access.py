"""Access control: the Host check, credentials, the limit on wrong guesses, and no cross-site writes.

There are three credentials: STEAMSTORE_TOKEN, and the browser sessions and feed key derived from it.
Neither of those reveals the token, and changing the token revokes both.
"""

import hmac
import math
import secrets
import time
from collections import deque
from collections.abc import Callable, Iterable
from ipaddress import ip_address
from pathlib import Path
from urllib.parse import urlsplit

from fastapi import APIRouter, Depends, HTTPException, Request
from fastapi.routing import APIRoute

SESSION_SECONDS = 30 * 86_400

WINDOW_SECONDS = 60

COOKIE = "steamstore_session"
FEED_KEY_PARAMETER = "key"
SIGN_IN_PATH = "/sign-in"
OPEN_PATHS = {"/healthz", "/favicon.ico", SIGN_IN_PATH, "/sign-out"}
MOST_GUESSES = 100
MOST_GUESSES_EACH = 10

AcceptsFeedKey = Depends(lambda: None)
"""Among the `dependencies` of a page's GET route, it lets the feed key stand in for the token."""


def new_session(token: str) -> str:
    return _signed(token, f"{int(time.time()) + SESSION_SECONDS}.{secrets.token_hex(16)}")


def feed_key(token: str) -> str:
    """Grants access to the Atom feeds only, so it is safe to put in a URL."""
    return _signature(token, "feed key")[:32]


class RateLimit:
    """At most `most` events in any minute, of which at most `most_each` from one client."""

    def __init__(
        self, most: int, most_each: int | None = None, clock: Callable[[], float] = time.monotonic
    ) -> None:
        self._most, self._most_each, self._clock = most, most_each or most, clock
        self._latest: deque[tuple[float, str]] = deque(maxlen=most)

    def count(self, client: str = "") -> None:
        self._latest.append((self._clock(), client))

    def seconds_to_wait(self, client: str = "", *, events: int = 1) -> int:
        """0 while there is room for that many more events."""
        everyones = [moment for moment, _ in self._latest]
        own = [moment for moment, sender in self._latest if sender == client]
        return max(
            self._until_room(everyones, self._most - events + 1),
            self._until_room(own, self._most_each - events + 1),
        )

    def _until_room(self, moments: list[float], most: int) -> int:
        if len(moments) < most:
            return 0
        return max(0, math.ceil(moments[-most] + WINDOW_SECONDS - self._clock()))


class Authenticator:
    """Checks credentials, and stops checking for a client that has offered too many wrong ones."""

    def __init__(self, token: str, routers: Iterable[APIRouter], signed_out: Path) -> None:
        """`signed_out` is a folder with a file for each ended session, so that a restart revives none."""
        self._token, self._signed_out = token, signed_out
        self._guesses = RateLimit(MOST_GUESSES, MOST_GUESSES_EACH)
        self._accepted_sessions: set[str] = set()
        routes = [route for router in routers for route in router.routes if isinstance(route, APIRoute)]
        self._feed_paths = [route.path_regex for route in routes if AcceptsFeedKey in route.dependencies]
        self._page_paths = [route.path_regex for route in routes if "GET" in (route.methods or ())]
        self._form_paths = [route.path_regex for route in routes if "POST" in (route.methods or ())]

    def page_for(self, target: str) -> str:
        """Where signing in leads. An address that only takes a form gives way to the nearest page above."""
        path = asked = target.partition("?")[0]
        if path in OPEN_PATHS:
            return "/"
        if any(form.match(path) for form in self._form_paths):
            while path and not any(page.match(path) for page in self._page_paths):
                path = path.rpartition("/")[0]
        return target if path == asked else path or "/"

    def is_feed(self, request: Request) -> bool:
        return request.method == "GET" and any(path.match(request.scope["path"]) for path in self._feed_paths)

    def admits(self, request: Request) -> bool:
        # A session is signed with the token, so an unknown one is a guess too. One that was accepted
        # before is not, which keeps a browser signed in while someone at its address is guessing.
        session = request.cookies.get(COOKIE, "")
        if session and self._mark_of(session).exists():
            session = ""
        if session in self._accepted_sessions and _is_session(session, self._token):
            return True
        if self._is_right(request, _bearer_token(request), _is_token):
            return True
        key = request.query_params.get(FEED_KEY_PARAMETER, "") if self.is_feed(request) else ""
        if self._is_right(request, key, _is_feed_key):
            return True
        if self._is_right(request, session, _is_session):
            self._accepted_sessions.add(session)
            return True
        return False

    def sign_in(self, request: Request, offered: str) -> str | None:
        """A new session, if that is the token."""
        return new_session(self._token) if self._is_right(request, offered, _is_token) else None

    def sign_out(self, request: Request) -> None:
        """Ends the request's session, so that a copy of its cookie stops working too."""
        session = request.cookies.get(COOKIE, "")
        if self._token and _is_session(session, self._token):
            self._signed_out.mkdir(parents=True, exist_ok=True)
            self._mark_of(session).touch()
            for mark in self._signed_out.iterdir():
                if mark.stat().st_mtime < time.time() - SESSION_SECONDS:
                    mark.unlink(missing_ok=True)

    def _mark_of(self, session: str) -> Path:
        return self._signed_out / _signature(self._token, f"signed out {session}")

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


def _is_token(offered: str, token: str) -> bool:
    return bool(token) and _are_equal(offered.strip(), token)


def _is_session(offered: str, token: str) -> bool:
    is_genuine = _are_equal(offered, _signed(token, offered.rpartition(".")[0]))
    return is_genuine and int(offered.partition(".")[0]) > time.time()


def _is_feed_key(offered: str, token: str) -> bool:
    return _are_equal(offered.strip(), feed_key(token))


def _signed(token: str, text: str) -> str:
    return f"{text}.{_signature(token, f'session {text}')}"


def _signature(token: str, text: str) -> str:
    return hmac.digest(_bytes(token), _bytes(text), "sha256").hex()


def _are_equal(first: str, second: str) -> bool:
    return hmac.compare_digest(_bytes(first), _bytes(second))


def _bytes(text: str) -> bytes:
    return text.encode(errors="surrogatepass")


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
