"""`scrapy crawl feed`: push each member of a directory index's zips onto a Redis list, exactly once."""

import asyncio
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any, ClassVar

from scrapy import Request
from scrapy.exceptions import CloseSpider
from scrapy.http import Response

from steamstore import settings
from steamstore.archive.folders import Folders, Part, writing_in
from steamstore.archive.index import Index
from steamstore.errors import SteamstoreError
from steamstore.frontier.feed import Feed, list_name
from steamstore.steam.document import MAX_PAGE_BYTES, parse_html
from steamstore.steam.verdict import REDIRECTS
from steamstore.text import printable
from steamstore.worker.feed_download import SAVE_TO
from steamstore.worker.pages import MAX_REDIRECTS, location_of
from steamstore.worker.spider import WorkerSpider
from steamstore.worker.work import Result, Work

GONE = (404, 410)
NAMES_PER_CLAIM = 1000


@dataclass(slots=True, kw_only=True, eq=False)
class ZipWork(Work):
    name: str
    part: Part
    is_gone: bool = False


class FeedSpider(WorkerSpider):
    """`-a index=URL -a list=NAME`. It needs Redis, but no database."""

    name = "feed"
    custom_settings: ClassVar[dict[Any, Any]] = {  # type: ignore[misc]
        "DOWNLOAD_HANDLERS": settings.DOWNLOAD_HANDLERS
        | dict.fromkeys(("http", "https"), "steamstore.worker.feed_download.FeedDownloadHandler"),
        "DOWNLOAD_MAXSIZE": MAX_PAGE_BYTES,
        "DOWNLOADER_MIDDLEWARES": settings.DOWNLOADER_MIDDLEWARES
        | {"steamstore.middlewares.archive.ArchiveMiddleware": None},
        "ITEM_PIPELINES": {"steamstore.pipelines.feed.FeedPipeline": 100},
        "EXTENSIONS": settings.EXTENSIONS | {"steamstore.extensions.alerts.AlertDelivery": None},
    }
    # One zip at a time keeps a worker's members in order.
    most_held = 1

    def __init__(self, *, index: object = None, **arguments: Any) -> None:
        name = arguments.pop("list", None)
        super().__init__(**arguments)
        self.index = Index.at(index)
        self._list = list_name(name)
        self._waiting: dict[str, str] | None = None
        """The zips that this worker has neither tried nor seen finished. None until the index is read."""
        self._faults: list[str] = []

    def configure(self) -> None:
        super().configure()
        self.folders = Folders(self.config.data_dir)
        self.feed = Feed(
            self.redis,
            self._list,
            str(self.index),
            worker=self.worker,
            lease_seconds=self.config.lease_seconds,
        )

    @property
    def origin(self) -> str:
        return self.index.origin

    async def connect(self) -> None:
        try:
            await asyncio.to_thread(self.redis.open)
        except SteamstoreError as error:
            self.error = error
            raise CloseSpider("error") from None
        self.is_connected = True

    def prepare(self) -> None:
        with writing_in(self.folders.incoming):
            for part in Part.abandoned(self.folders.incoming):
                part.discard()

    def start_requests(self) -> Iterator[Request]:
        if self._waiting is None:
            self._waiting = {}
            yield self._request(Work(), self.index.url)
            # Only zips count against `limit`.
            self.quota.taken -= 1
        elif name := self._claim(self._waiting):
            with writing_in(self.folders.incoming):
                work = ZipWork(name=name, part=Part.new(self.folders.incoming))
            yield self._request(work, self._waiting.pop(name))
        self.is_waiting_for_others = bool(self._waiting)

    def _claim(self, waiting: dict[str, str]) -> str | None:
        while waiting:
            claim = self.feed.claim(list(islice(waiting, NAMES_PER_CLAIM)))
            for name in claim.finished:
                del waiting[name]
            if claim.name or not claim.finished:
                return claim.name
        return None

    def _request(self, work: Work, url: str, hops: int = 0) -> Request:
        if isinstance(work, ZipWork):
            meta = {SAVE_TO: work.part.path, "hops": hops}
            return self.request(work, url, meta=meta, headers={"Accept-Encoding": "identity"})
        return self.request(work, url, meta={"hops": hops})

    def read(self, work: Work, response: Response) -> Result | Request:
        if response.status in REDIRECTS:
            target = self.index.resolve(response.url, location_of(response))
            if target and response.meta["hops"] < MAX_REDIRECTS:
                return self._request(work, target, response.meta["hops"] + 1)
            return self.failed(work, "redirect loop" if target else f"redirected away from {self.origin}")
        if isinstance(work, ZipWork) and response.status in GONE:
            work.is_gone = True
            self.logger.info("%s has been rotated away, and is skipped", work.name)
            self.crawler.stats.inc_value("feed/gone")
        elif response.status != 200:
            return self.failed(work, f"HTTP {response.status}")
        elif not isinstance(work, ZipWork):
            document = parse_html(response.body)
            if document.refusal:
                return self.failed(work, document.refusal)
            links = [node.attrs.sget("href") for node in document.root.css("a[href]")]
            self._waiting = self.index.zips_among(response.url, links)
            self.logger.info("%s lists %d zips", self.index, len(self._waiting))
        return Result(work=work)

    def renew(self, works: Sequence[Work]) -> None:
        for work in works:
            if isinstance(work, ZipWork):
                self.feed.renew(work.name)

    def hand_back(self, works: Sequence[Work]) -> None:
        for work in works:
            if isinstance(work, ZipWork):
                work.part.discard()
                self.feed.release(work.name)

    def note_fault(self, fault: str) -> None:
        self.logger.error("%s", printable(fault))
        self.crawler.stats.inc_value("feed/faults")
        self._faults.append(fault)

    def closed(self, reason: str) -> None:
        if self._faults and self.error is None:
            self.error = SteamstoreError(
                f"{len(self._faults):,} of the zips at {self.index} failed, and will be tried next time: "
                f"{self._faults[0]}"
            )
