"""Pushes the members of a downloaded zip onto the feed's list, from a thread."""

from contextlib import closing
from typing import Any, cast

from scrapy import signals
from scrapy.crawler import Crawler

from steamstore.archive.feed.lists import Member
from steamstore.archive.feed.source import FeedZips, ZipWork
from steamstore.archive.folders import writing_in
from steamstore.archive.reader import Zip, about
from steamstore.errors import ArchiveError
from steamstore.text import printable
from steamstore.worker.component import Component
from steamstore.worker.work import Result

BATCH_MEMBERS = 500
BATCH_BYTES = 4 * 2**20
_LOSSES = (signals.item_dropped, signals.item_error)


class FeedPipeline(Component):
    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._zips = cast(FeedZips, self.spider.work_source)

    def open_spider(self) -> None:
        """An earlier pipeline cannot filter a zip, and must not leave it leased."""
        for signal in _LOSSES:
            self.crawler.signals.connect(self.process_item, signal)

    def close_spider(self) -> None:
        for signal in _LOSSES:
            self.crawler.signals.disconnect(self.process_item, signal)

    async def process_item(self, item: Any) -> Any:
        spider = self.spider
        if not (isinstance(item, Result) and item.work in self.worker.workload.held):
            return item
        try:
            if isinstance(work := item.work, ZipWork):
                fault = item.error or (
                    None if work.is_gone else await self.worker.lifecycle.call(self._push, work)
                )
                if fault:
                    spider.logger.error("%s: %s", work.name, printable(fault))
                    self.crawler.stats.inc_value("feed/faults")
                    self._zips.faults.append(f"{work.name}: {fault}")
            await spider.scheduler.acknowledge([item])
        except Exception as error:
            self.worker.fail(error)
        self.crawler.stats.inc_value("work/done")
        return item

    def _push(self, work: ZipWork) -> str | None:
        """Returns what is wrong with the zip. It is finished only if nothing is."""
        faults, batch, size = list[str](), list[Member](), 0
        try:
            archive = Zip(work.part.path)
        except ArchiveError as error:
            return str(error)
        with closing(archive):
            for info in archive.members:
                if len(batch) >= BATCH_MEMBERS or size >= BATCH_BYTES:
                    if self.worker.lifecycle.is_over:
                        return None
                    self._send(batch)
                    batch, size = [], 0
                try:
                    batch.append(Member(info.filename, archive.read(info)))
                    size += info.file_size
                except ArchiveError as error:
                    faults.append(about(info, error))
        self._send(batch, finishes="" if faults else work.name)
        if faults:
            return faults[0] + (f" (and {len(faults) - 1:,} more)" if faults[1:] else "")
        folder = self._zips.folders.processed / self._zips.feed.id
        with writing_in(folder):
            folder.mkdir(parents=True, exist_ok=True)
            work.part.path.replace(folder / work.name)
        self.crawler.stats.inc_value("feed/zips")
        return None

    def _send(self, batch: list[Member], finishes: str = "") -> None:
        self.crawler.stats.inc_value("feed/members", self._zips.feed.push(batch, finishes=finishes))
