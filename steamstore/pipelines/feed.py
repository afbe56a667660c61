"""Pushes the members of a downloaded zip onto the feed's list, from a thread."""

import asyncio
from contextlib import closing, suppress
from typing import Any, cast

from steamstore.archive.folders import writing_in
from steamstore.archive.pages import ArchiveError
from steamstore.archive.zips import Zip, about
from steamstore.errors import UnreachableError
from steamstore.frontier.feed import Member
from steamstore.spiders.feed import FeedSpider, ZipWork
from steamstore.worker.component import Component
from steamstore.worker.work import Result

BATCH_MEMBERS = 500
BATCH_BYTES = 4 * 2**20


class FeedPipeline(Component):
    spider: FeedSpider

    async def open_spider(self) -> None:
        await self.spider.connect()

    async def process_item(self, item: Any) -> Any:
        spider, result = self.spider, cast(Result, item)
        try:
            if isinstance(work := result.work, ZipWork):
                fault = result.error or (
                    None if work.is_gone else await spider.lifecycle.call(self._push, work)
                )
                if fault:
                    spider.note_fault(f"{work.name}: {fault}")
                await spider.lifecycle.call(spider.hand_back, [work])
            elif result.error:
                raise UnreachableError(f"cannot read the index {spider.index}: {result.error}")
        except Exception as error:
            spider.fail(error)
        spider.held.discard(result.work)
        self.crawler.stats.inc_value("work/done")
        spider.progressed.set()
        return item

    async def close_spider(self) -> None:
        self.spider.lifecycle.end()
        with suppress(UnreachableError):
            await asyncio.to_thread(self.spider.leave)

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
                    if self.spider.lifecycle.is_over:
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
        folder = self.spider.folders.processed / self.spider.feed.id
        with writing_in(folder):
            folder.mkdir(parents=True, exist_ok=True)
            work.part.path.replace(folder / work.name)
        self.crawler.stats.inc_value("feed/zips")
        return None

    def _send(self, batch: list[Member], finishes: str = "") -> None:
        self.crawler.stats.inc_value("feed/members", self.spider.feed.push(batch, finishes=finishes))
