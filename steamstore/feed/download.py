"""The feed's downloads: zips go straight to disk, and the index's login is added only on the wire."""

import asyncio
from pathlib import Path
from typing import Any, cast

import aiohttp
from scrapy import Request
from scrapy.exceptions import DownloadConnectionRefusedError, DownloadFailedError, DownloadTimeoutError
from scrapy.http import Response

from steamstore.archive import zips
from steamstore.archive.folders import writing_in
from steamstore.errors import ArchiveError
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
