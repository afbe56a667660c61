"""The feed's downloads: zips go straight to disk, and the index's login is added only on the wire."""

import asyncio
from base64 import b64encode
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self, cast
from urllib.parse import unquote, unquote_to_bytes, urljoin, urlsplit

import aiohttp
from scrapy import Request
from scrapy.exceptions import DownloadConnectionRefusedError, DownloadFailedError, DownloadTimeoutError
from scrapy.http import Response

from steamstore.archive import reader as zips
from steamstore.archive.folders import ZIP_NAME, writing_in
from steamstore.errors import ArchiveError, InputError
from steamstore.worker.download import DownloadHandler

SAVE_TO = "save_to"
LONGEST_DOWNLOAD_SECONDS = 6 * 3600


class FeedDownloadHandler(DownloadHandler):
    async def _download(self, request: Request) -> Response:
        index = cast(Any, self.crawler.spider).index
        if index.authorization and request.url.startswith(f"{index.origin}/"):
            request = request.copy()
            request.headers["Authorization"] = index.authorization
        if SAVE_TO not in request.meta:
            return await super()._download(request)
        try:
            return await self._download_to_disk(request)
        except TimeoutError:
            raise DownloadTimeoutError(
                f"the server was silent for {request.meta['download_timeout']:g} s"
            ) from None
        except aiohttp.ClientConnectorError as error:
            raise DownloadConnectionRefusedError(str(error)) from error
        except aiohttp.ClientError as error:
            raise DownloadFailedError(str(error)) from error

    async def _download_to_disk(self, request: Request) -> Response:
        """Scrapy's handlers gather a whole body in memory, so this uses aiohttp itself."""
        # A large zip takes its time, so Scrapy's time-out is for silence.
        silence = request.meta["download_timeout"]
        timeout = aiohttp.ClientTimeout(LONGEST_DOWNLOAD_SECONDS, sock_connect=silence, sock_read=silence)
        headers = dict(request.headers.to_tuple_list())
        proxy_login = headers.pop("Proxy-Authorization", None)
        async with (
            aiohttp.ClientSession(timeout=timeout, auto_decompress=False) as session,
            session.get(
                request.url,
                headers=headers,
                allow_redirects=False,
                ssl=self.crawler.settings.getbool("DOWNLOAD_VERIFY_CERTIFICATES"),
                proxy=request.meta.get("proxy"),
                proxy_headers={"Proxy-Authorization": proxy_login} if proxy_login else None,
            ) as response,
        ):
            if response.status == 200:
                await _save(response, request.meta[SAVE_TO])
            return Response(request.url, status=response.status, headers=list(response.headers.items()))


async def _save(response: aiohttp.ClientResponse, path: Path) -> None:
    _check_size(response.content_length or 0)
    with writing_in(path.parent):
        file = await asyncio.to_thread(path.open, "wb")
    size = 0
    try:
        async for chunk in response.content.iter_any():
            _check_size(size := size + len(chunk))
            with writing_in(path.parent):
                await asyncio.to_thread(file.write, chunk)
    finally:
        with writing_in(path.parent):
            file.close()


def _check_size(size: int) -> None:
    if size > zips.MAX_ZIP_BYTES:
        raise ArchiveError(f"it is over the limit of {zips.mebibytes(zips.MAX_ZIP_BYTES)}")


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
