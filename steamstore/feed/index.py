"""A web server's directory index of zips: its address, and the links in it."""

from base64 import b64encode
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Self
from urllib.parse import unquote, unquote_to_bytes, urljoin, urlsplit

from steamstore.archive.folders import ZIP_NAME
from steamstore.errors import InputError

_DEFAULT_PORTS = {"http": 80, "https": 443}


@dataclass(frozen=True, slots=True)
class Index:
    origin: str
    path: str
    query: str = field(repr=False)
    authorization: str = field(repr=False)

    @classmethod
    def at(cls, text: object) -> Self:
        url = str(text or "").strip()
        if not (origin := _origin_of(url)):
            # The value is not echoed: a password in a malformed address cannot be picked out.
            raise InputError(
                "index must be the address of a directory index, starting with http:// or https://"
            )
        parts = urlsplit(url)
        login = unquote_to_bytes(f"{parts.username}:{parts.password or ''}")
        authorization = "" if parts.username is None else f"Basic {b64encode(login).decode()}"
        return cls(origin, parts.path or "/", parts.query, authorization)

    def __str__(self) -> str:
        """Safe to log, and the same however the address was spelt."""
        return self.origin + self.path.rstrip("/")

    @property
    def url(self) -> str:
        return self.origin + self.path + (f"?{self.query}" if self.query else "")

    def resolve(self, base: str, link: str) -> str | None:
        """Where a link leads, unless that is another origin."""
        with suppress(ValueError):
            url = urljoin(base, link.strip())
            if link and _origin_of(url) == self.origin:
                return self.origin + urlsplit(url)._replace(scheme="", netloc="", fragment="").geturl()
        return None

    def zips_among(self, base: str, links: list[str]) -> dict[str, str]:
        """The address of each timestamp-named zip by its name, oldest first."""
        found: dict[str, str] = {}
        for url in filter(None, (self.resolve(base, link) for link in links)):
            if ZIP_NAME.fullmatch(name := unquote(urlsplit(url).path.rpartition("/")[2])):
                found.setdefault(name, url)
        return dict(sorted(found.items(), key=lambda entry: int(entry[0].partition(".")[0])))


def _origin_of(url: str) -> str | None:
    try:
        parts = urlsplit(url)
        host, port = parts.hostname, parts.port
    except ValueError:
        return None
    if parts.scheme not in _DEFAULT_PORTS or not host or not host.isprintable() or " " in host:
        return None
    host = f"[{host}]" if ":" in host else host
    return f"{parts.scheme}://{host}" + ("" if port in (None, _DEFAULT_PORTS[parts.scheme]) else f":{port}")
