"""Archives every answer to a piece of work, and answers a retry with the page that failed to import."""

import asyncio
import logging
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured
from scrapy.http import Headers, Response
from scrapy.responsetypes import responsetypes

from steamstore.archive.folders import Folders
from steamstore.archive.unimported import Unimported, remove_stale
from steamstore.archive.warc import encode
from steamstore.archive.writer import ZipWriter, recover
from steamstore.errors import ArchiveError
from steamstore.steam.response import Page
from steamstore.worker.component import Component
from steamstore.worker.lifecycle import StoppedError
from steamstore.worker.work import WORK, Result, Work

logger = logging.getLogger(__name__)

REFUSALS = (403, 429)
ROTATION_CHECK_SECONDS = 10
_KEPT = "unimported"


class ArchiveMiddleware(Component):
    """It comes early, so a kept page costs no budget, and a response has been decoded when it gets here."""

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        if not (self.config.archive or self.spider.keeps_unimported):
            raise NotConfigured
        self._folders = Folders(self.config.data_dir)
        self._recorder = _Recorder(self) if self.config.archive else None
        self.worker.keep_unimported = self._keep_unimported
        crawler.signals.connect(self._open, signals.spider_opened)

    @property
    def _unimported(self) -> Unimported:
        """The jobs spider can live on into another day."""
        return Unimported(self._folders, self.worker.day)

    async def process_request(self, request: Request) -> Response | None:
        work: Work | None = request.meta.get(WORK)
        if work is None:
            return None
        work.page = None
        if work.first_url:
            return None
        work.first_url = request.url
        if self._unimported.has(request.url):
            work.page = await asyncio.to_thread(self._unimported.load, request.url)
        if (page := work.page) is None:
            return None
        self.crawler.stats.inc_value("archive/retried")
        headers = Headers(page.headers)
        kind = responsetypes.from_args(headers=headers, url=page.url, body=page.body)
        return kind(page.url, status=page.status, headers=headers, body=page.body, flags=[_KEPT])

    async def process_response(self, request: Request, response: Response) -> Response:
        work: Work | None = request.meta.get(WORK)
        if work and not {_KEPT, "cached"} & set(response.flags) and response.status not in REFUSALS:
            work.page = self.spider.page_of(work, response, **request.meta.get("archive", {}))
            if self._recorder:
                await self._recorder.record(work.page)
        return response

    async def _open(self) -> None:
        await asyncio.to_thread(remove_stale, self._folders, self.config.clock.today())

    def _keep_unimported(self, results: Sequence[Result]) -> None:
        for result in results:
            work = result.work
            if work.page and result.is_unimported and not result.is_final:
                self._unimported.keep(work.first_url, work.page)
            elif work.page and work.page.imports:
                self._unimported.forget(work.first_url)


class _Recorder:
    """Writes from one thread, in the order of arrival. A page is on disk before the spider sees it."""

    def __init__(self, owner: Component) -> None:
        folders, clock = Folders(owner.config.data_dir), owner.config.clock
        self._worker, self._stats = owner.worker, owner.crawler.stats
        self._encode = encode
        self._recover = partial(recover, folders, clock)
        self._writer = ZipWriter(folders, clock)
        self._thread = ThreadPoolExecutor(1, "archive")
        self._tending: asyncio.Task[None] | None = None
        owner.crawler.signals.connect(self._open, signals.spider_opened)
        owner.crawler.signals.connect(self._close, signals.spider_closed)

    async def record(self, page: Page) -> None:
        if not await self._do(lambda: self._writer.add(self._encode(page))):
            raise StoppedError
        self._stats.inc_value("archive/pages")

    def _open(self) -> None:
        self._tending = asyncio.create_task(self._tend())

    async def _tend(self) -> None:
        while await self._do(self._rotate_and_recover):
            await asyncio.sleep(ROTATION_CHECK_SECONDS)

    def _rotate_and_recover(self) -> None:
        self._writer.close_if_due()
        if count := self._recover():
            logger.info("Recovered %d archived pages of a worker that died", count)

    async def _close(self) -> None:
        if self._tending:
            self._tending.cancel()
        await self._do(self._writer.close)
        self._thread.shutdown()

    async def _do(self, step: Callable[[], None]) -> bool:
        try:
            await asyncio.get_running_loop().run_in_executor(self._thread, step)
        except ArchiveError as error:
            self._worker.fail(error)
            # A run that is ending anyway must still tell of it.
            self._worker.error = self._worker.error or error
            return False
        return True
