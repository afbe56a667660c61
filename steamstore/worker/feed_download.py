"""The feed's downloads: zips go straight to disk, and the index's login is added only on the wire."""

import asyncio
from pathlib import Path
from typing import Any

from scrapy import Request
from scrapy.core.downloader.handlers._aiohttp import AiohttpDownloadHandler
from scrapy.exceptions import DownloadTimeoutError
from scrapy.http import Response

from steamstore.archive import zips
from steamstore.archive.folders import writing_in
from steamstore.archive.pages import ArchiveError
from steamstore.worker.download import Interruptible

SAVE_TO = "save_to"
LONGEST_DOWNLOAD_SECONDS = 6 * 3600


class _Saving(AiohttpDownloadHandler):
    async def download_request(self, request: Request) -> Response:
        index = self.crawler.spider.index  # type: ignore[union-attr]
        if index.authorization and request.url.startswith(f"{index.origin}/"):
            request = request.copy()
            request.headers["Authorization"] = index.authorization
        if SAVE_TO not in request.meta:
            return await super().download_request(request)
        # A large zip takes its time, so the time-out is for silence.
        patience = request.meta["download_timeout"]
        try:
            async with (
                asyncio.timeout(patience) as silence,
                self._make_request(request, LONGEST_DOWNLOAD_SECONDS) as response,
            ):
                if response.status == 200:
                    await self._save(response, request.meta[SAVE_TO], silence, patience)
                return Response(request.url, status=response.status, headers=self._extract_headers(response))
        except TimeoutError:
            raise DownloadTimeoutError(f"the server was silent for {patience:g} s") from None

    async def _save(self, response: Any, path: Path, silence: asyncio.Timeout, patience: float) -> None:
        _check_size(response.content_length or 0)
        with writing_in(path.parent):
            file = await asyncio.to_thread(path.open, "wb")
        size = 0
        try:
            async for chunk in self._iter_body_chunks(response):
                _check_size(size := size + len(chunk))
                with writing_in(path.parent):
                    await asyncio.to_thread(file.write, chunk)
                silence.reschedule(asyncio.get_running_loop().time() + patience)
        finally:
            with writing_in(path.parent):
                file.close()


def _check_size(size: int) -> None:
    if size > zips.MAX_ZIP_BYTES:
        raise ArchiveError(f"it is over the limit of {zips.mebibytes(zips.MAX_ZIP_BYTES)}")


class FeedDownloadHandler(Interruptible, _Saving):
    experimental = False
    lazy = True
