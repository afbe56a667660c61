"""Commits results in batches from a thread, and only then acknowledges their work."""

import asyncio
import time
from typing import Any

from scrapy.crawler import Crawler

from steamstore.errors import SteamstoreError, UnreachableError
from steamstore.text import cause
from steamstore.worker.component import Component
from steamstore.worker.lifecycle import wait_for
from steamstore.worker.work import Result

LINGER_SECONDS = 0.5


class SqlPipeline(Component):
    """A slow database holds the crawl back, as the spider takes no more than `most_held` uncommitted."""

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._pending: list[Result] = []
        self._wake = asyncio.Event()
        self._is_closing = False
        self._writer: asyncio.Task[None] | None = None

    async def open_spider(self) -> None:
        await self.spider.connect()
        self._writer = asyncio.create_task(self._write_until_closed())

    def process_item(self, item: Any) -> Any:
        if isinstance(item, Result):
            self._pending.append(item)
            if len(self._pending) == 1 or self._is_batch_ready():
                self._wake.set()
        return item

    async def close_spider(self) -> None:
        self.spider.lifecycle.end()
        self._is_closing = True
        self._wake.set()
        if self._writer is None:
            return
        await self._writer
        try:
            await asyncio.to_thread(self.spider.leave)
        except UnreachableError as error:
            self.spider.logger.info("What this worker holds returns when its lease ends: %s", error)

    def _is_batch_ready(self) -> bool:
        return (
            len(self._pending) >= self.spider.commit_size or not self.spider.downloading or self._is_closing
        )

    async def _write_until_closed(self) -> None:
        while self._pending or not self._is_closing:
            self._wake.clear()
            if not self._pending:
                await self._wake.wait()
                continue
            deadline = time.monotonic() + LINGER_SECONDS
            while not self._is_batch_ready() and time.monotonic() < deadline:
                await wait_for(self._wake, deadline - time.monotonic())
                self._wake.clear()
            size = 2 * self.spider.commit_size
            batch, self._pending = self._pending[:size], self._pending[size:]
            try:
                await self._write(batch)
            except Exception as error:
                # What is not acknowledged is handed back, or returns when its lease ends.
                if self.spider.lifecycle.is_over:
                    self.spider.logger.warning("The last pages will be downloaded again: %s", cause(error))
                self.spider.fail(error)
                return

    async def _write(self, batch: list[Result]) -> None:
        spider = self.spider
        await spider.lifecycle.call(spider.before_commit)
        committed = await self._commit(batch)
        for result in committed:
            self._count(result)
        if spider.keep_unimported:
            await asyncio.to_thread(spider.keep_unimported, committed)
        # Let go first: once Redis has the acknowledgement, the same work may be taken again as a retry.
        spider.held.difference_update(result.work for result in batch)
        await spider.lifecycle.call(spider.acknowledge, committed)
        spider.progressed.set()

    async def _commit(self, batch: list[Result], *, is_failure_note: bool = False) -> list[Result]:
        """Commit the batch, halving it until a result that the database refuses stands alone."""
        spider = self.spider
        try:
            saved = await spider.lifecycle.call(spider.database.write, spider.commit, batch)
        except UnreachableError:
            raise
        except Exception as error:
            if is_failure_note:
                raise SteamstoreError(
                    f"the database refuses even a note of a failure: {cause(error)}"
                ) from error
            if len(batch) > 1:
                middle = len(batch) // 2
                return await self._commit(batch[:middle]) + await self._commit(batch[middle:])
            return await self._commit([spider.unsaved(batch[0], cause(error))], is_failure_note=True)
        self.crawler.stats.inc_value("products/registered", saved.registered)
        self.crawler.stats.inc_value("prices/changed", len(saved.price_changes))
        return batch

    def _count(self, result: Result) -> None:
        stats = self.crawler.stats
        stats.inc_value("work/failed" if result.error else "work/done")
        for scan in result.scans:
            stats.inc_value(f"scans/{scan.status}")
        for sweep in result.sweeps:
            stats.inc_value("batch/listings", len(sweep.listings))
        for failure in result.failures:
            self.spider.logger.info("%s failed: %s", failure.key, failure.reason)
