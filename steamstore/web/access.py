"""Who may ask: the Host check, the token and its cookie, and the refusal of cross-site writes."""

import hmac
import time
from ipaddress import ip_address
from urllib.parse import urlsplit

from fastapi import HTTPException, Request

COOKIE = "steamstore_session"
SESSION_SECONDS = 30 * 86_400
SIGN_IN_PATH = "/sign-in"
OPEN_PATHS = {"/healthz", "/favicon.ico", SIGN_IN_PATH}


def is_loopback(host: str) -> bool:
    try:
        return host.lower() == "localhost" or ip_address(host).is_loopback
    except ValueError:
        return False


def is_token(offered: str, token: str) -> bool:
    return bool(token) and _are_equal(offered.strip(), token)


def new_session(token: str) -> str:
    """A cookie that proves the token was given without holding it. A new token ends every session."""
    return _signed(token, str(int(time.time()) + SESSION_SECONDS))


def check(request: Request, token: str) -> None:
    """Raises the refusal, if the request earns one."""
    # A page that points its own name at this machine sends that name. It has no token or cookie to send.
    if not token and not _names_loopback(request.headers.get("host", "")):
        raise HTTPException(
            400, "This server answers only as localhost. Set STEAMSTORE_TOKEN to reach it by another name."
        )
    if request.method not in {"GET", "OPTIONS"} and _is_cross_site(request):
        raise HTTPException(403, "Another site may not change anything here.")
    path = request.scope["path"]
    if token and not (path in OPEN_PATHS or path.startswith("/static/") or _is_signed_in(request, token)):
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


def _is_signed_in(request: Request, token: str) -> bool:
    scheme, _, offered = request.headers.get("authorization", "").partition(" ")
    # Headers arrive as Latin-1, whatever the token's own letters.
    if scheme.lower() == "bearer" and is_token(offered.encode("latin-1").decode(errors="replace"), token):
        return True
    session = request.cookies.get(COOKIE, "")
    expiry = session.partition(".")[0]
    return _are_equal(session, _signed(token, expiry)) and int(expiry) > time.time()


def _signed(token: str, expiry: str) -> str:
    return f"{expiry}.{hmac.digest(_bytes(token), _bytes(f'session {expiry}'), 'sha256').hex()}"


def _are_equal(first: str, second: str) -> bool:
    return hmac.compare_digest(_bytes(first), _bytes(second))


def _bytes(text: str) -> bytes:
    return text.encode(errors="surrogatepass")
