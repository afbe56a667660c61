"""`scrapy crawl feed`: push each member of a directory index's zips onto a Redis list, exactly once."""

from typing import Any, ClassVar

from scrapy import Request
from scrapy.http import Response

from steamstore import settings
from steamstore.archive.feed.download import SAVE_TO, Index
from steamstore.archive.feed.lists import Feed, list_name
from steamstore.archive.feed.source import FeedZips, ZipWork
from steamstore.archive.folders import Folders
from steamstore.errors import SteamstoreError, UnreachableError
from steamstore.steam.document import MAX_PAGE_BYTES, parse_html
from steamstore.steam.pages.verdict import REDIRECTS
from steamstore.worker import redirects
from steamstore.worker.spider import WorkerSpider
from steamstore.worker.work import Result, Work

GONE = (404, 410)


class FeedSpider(WorkerSpider):
    """`-a index=URL -a list=NAME`. It needs Redis, but no database."""

    name = "feed"
    needs_database = False
    work_source: FeedZips
    custom_settings: ClassVar[dict[Any, Any]] = {  # type: ignore[misc]
        "DOWNLOAD_HANDLERS": settings.DOWNLOAD_HANDLERS
        | dict.fromkeys(("http", "https"), "steamstore.archive.feed.download.FeedDownloadHandler"),
        "DOWNLOAD_MAXSIZE": MAX_PAGE_BYTES,
        "DOWNLOADER_MIDDLEWARES": settings.DOWNLOADER_MIDDLEWARES
        | {"steamstore.middlewares.archive.ArchiveMiddleware": None},
        "ITEM_PIPELINES": {"steamstore.archive.feed.pipeline.FeedPipeline": 100},
        "EXTENSIONS": settings.EXTENSIONS | {"steamstore.extensions.alerts.AlertDelivery": None},
    }
    # One zip at a time keeps a worker's members in order.
    most_held = 1

    def __init__(self, *, index: object = None, **arguments: Any) -> None:
        name = arguments.pop("list", None)
        super().__init__(**arguments)
        self.index = Index.at(index)
        self._list = list_name(name)

    def configure(self) -> None:
        super().configure()
        self.folders = Folders(self.config.data_dir)
        lease_seconds = self.config.lease_seconds
        self.feed = Feed(
            self.worker.redis, self._list, str(self.index), worker=self.worker.id, lease_seconds=lease_seconds
        )
        self.work_source = FeedZips(self.feed, self.folders)

    @property
    def origin(self) -> str:
        return self.index.origin

    def first_request(self, work: Work) -> Request:
        if isinstance(work, ZipWork):
            return self._request(work, work.url)
        # Only zips count against `limit`.
        self.worker.quota.taken -= 1
        return self._request(work, self.index.url)

    def _request(self, work: Work, url: str) -> Request:
        if isinstance(work, ZipWork):
            meta = {SAVE_TO: work.part.path, "dont_cache": True}
            return self.request(work, url, meta=meta, headers={"Accept-Encoding": "identity"})
        return self.request(work, url)

    def read(self, work: Work, response: Response) -> Result | Request:
        if response.status in REDIRECTS:
            if target := self.index.resolve(response.url, redirects.location_of(response)):
                return redirects.follow(response, self._request(work, target))
            return self.failed(work, f"redirected away from {self.origin}")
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
            listed = self.work_source.listed = self.index.zips_among(response.url, links)
            self.logger.info("%s lists %d zips", self.index, len(listed))
        return Result(work=work)

    def failed(self, work: Work, reason: str, *, is_final: bool = False) -> Result:
        if not isinstance(work, ZipWork):
            self.worker.fail(UnreachableError(f"cannot read the index {self.index}: {reason}"))
        return super().failed(work, reason, is_final=is_final)

    def closed(self, reason: str) -> None:
        if (faults := self.work_source.faults) and self.worker.error is None:
            self.worker.error = SteamstoreError(
                f"{len(faults):,} of the zips at {self.index} failed, and will be tried next time: "
                f"{faults[0]}"
            )
