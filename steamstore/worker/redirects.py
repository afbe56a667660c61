"""The one way in which a crawl follows a redirect. Where it may lead is for the caller to decide."""

from urllib.parse import urlsplit

from scrapy import Request
from scrapy.http import Response

from steamstore.errors import SteamstoreError

MAX_REDIRECTS = 5


class RedirectLoopError(SteamstoreError):
    """More than MAX_REDIRECTS redirects in a row."""


def location_of(response: Response) -> str:
    return (response.headers.get("Location") or b"").decode(errors="replace")


def cookie_header(cookies: dict[str, str]) -> dict[str, str]:
    return {"Cookie": "; ".join(f"{name}={value}" for name, value in cookies.items())}


def follow(response: Response, request: Request) -> Request:
    """Make `request` the step after this redirect. Within an origin, it gains the cookies just set."""
    request.meta["hops"] = response.meta.get("hops", 0) + 1
    if request.meta["hops"] > MAX_REDIRECTS:
        raise RedirectLoopError("redirect loop")
    if urlsplit(request.url)[:2] == urlsplit(response.url)[:2]:
        offered = [line.partition(b";")[0] for line in response.headers.getlist("Set-Cookie")]
        cookies = request.meta["cookies"] = response.meta.get("cookies", {}) | _cookies(offered)
        if cookies:
            own = _cookies((request.headers.get("Cookie") or b"").split(b"; "))
            request.headers.update(cookie_header(cookies | own))
    return request


def _cookies(pairs: list[bytes]) -> dict[str, str]:
    return dict(pair.decode("latin-1").split("=", 1) for pair in pairs if b"=" in pair)
