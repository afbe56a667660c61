"""Commits results in batches from a thread, and only then has the scheduler acknowledge their work.

A batch that fails is halved until the result to blame is found. A note of failure is stored in its place.
"""

import asyncio
import logging
import time
from collections import defaultdict
from collections.abc import Sequence
from contextvars import ContextVar
from copy import deepcopy
from typing import Any

from itemadapter import ItemAdapter
from scrapy.crawler import Crawler
from scrapy.exceptions import DropItem
from scrapy.pipelines import ItemPipelineManager
from sqlalchemy import Connection, exc

from steamstore.backoff import Halving
from steamstore.config import Config
from steamstore.errors import SteamstoreError, UnreachableError
from steamstore.guard.state import save_screened
from steamstore.items import Findings, PageVisit, ProductKey
from steamstore.jobs.visits import save_visits
from steamstore.steam.consistency import STATUS
from steamstore.storage.writes import Saved
from steamstore.storage.writes.findings import save_progress
from steamstore.text import cause
from steamstore.worker.component import Component
from steamstore.worker.items import PRODUCT_FIELDS, ProductItem, has_user_pipelines
from steamstore.worker.lifecycle import wait_for
from steamstore.worker.work import Result, Work
from steamstore.worker.worker import committed

logger = logging.getLogger(__name__)

# Each commit has a fixed cost of some dozens of statements, so a fast crawl gathers results this long.
LINGER_SECONDS = 3.0
# The data is to blame for these, and any other error is a bug. SQLite overflows on a huge integer.
_REFUSALS = (exc.DataError, exc.IntegrityError, OverflowError, SteamstoreError)

_before_sql: ContextVar[Result | None] = ContextVar("before_sql")
"""The result that the pipelines are working on, until it reaches SqlPipeline."""


def commit(connection: Connection, batch: Sequence[Findings], config: Config, command: str) -> Saved:
    """One transaction: what the guard lets through, and how far that takes each crawl and job."""
    saved = save_screened(connection, batch, config, command)
    saved.shortfalls = save_progress(connection, batch)
    visits = (step for findings in batch for step in findings.progress if isinstance(step, PageVisit))
    save_visits(connection, visits, config.clock.now())
    return saved


class ItemProcessor(ItemPipelineManager):
    """Tells SqlPipeline of every result, even one that an earlier pipeline drops or replaces."""

    async def process_item_async(self, item: Any) -> Any:
        sql = next((each for each in self.middlewares if isinstance(each, SqlPipeline)), None)
        if not (sql and isinstance(item, Result)):
            return await super().process_item_async(item)
        token = _before_sql.set(item)
        try:
            return await super().process_item_async(item)
        except Exception as error:
            if _before_sql.get():
                verb = "dropped by" if isinstance(error, DropItem) else "an error in"
                sql.add_dropped(item, f"{verb} a pipeline: {cause(error)}")
            raise
        finally:
            _before_sql.reset(token)


class SqlPipeline(Component):
    """A slow database holds the crawl back, as the spider takes no more than `most_held` uncommitted."""

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._pending: list[Result] = []
        self._dropped_listings: dict[Work, set[ProductKey]] = defaultdict(set)
        self._has_user_pipelines = has_user_pipelines(crawler.settings)
        self._wake = asyncio.Event()
        self._is_closing = self._has_bad_page = False
        self._writer: asyncio.Task[None] | None = None

    async def open_spider(self) -> None:
        self._writer = asyncio.create_task(self._write_until_closed())

    def process_item(self, item: Any) -> Any:
        result = _before_sql.get(item)
        if not isinstance(result, Result):
            return item
        if item is not result:
            result = _replaced(result, item)
        if _before_sql.get(None):
            _before_sql.set(None)
        if not _is_listing(result):
            self._add(result)
        # The commit comes later, and what the next pipelines change must stay out of it.
        return deepcopy(item) if self._has_user_pipelines and isinstance(item, Result) else item

    def add_dropped(self, result: Result, reason: str) -> None:
        """Only a product can be dropped. Any other result is the crawl's own record, and is stored."""
        if not isinstance(result, ProductItem):
            self._add(result)
        elif result.listing:
            self._dropped_listings[result.work].add(result.listing.key)
        else:
            failure = self.spider.failed(result.work, reason, is_final=True)
            failure.discovered, failure.progress = result.discovered, self.spider.progress_of(failure)
            # The page did read well. Without this, the guard would see only the bad pages.
            failure.comparisons = result.comparisons
            self._add(failure)

    async def close_spider(self) -> None:
        self.worker.lifecycle.end()
        self._is_closing = True
        self._wake.set()
        if self._writer:
            await self._writer

    def _add(self, result: Result) -> None:
        if dropped := self._dropped_listings.pop(result.work, None):
            for sweep in result.sweeps:
                sweep.listings = [listing for listing in sweep.listings if listing.key not in dropped]
        self._pending.append(result)
        self._has_bad_page |= any(each.mismatch and each.check == STATUS for each in result.comparisons)
        if len(self._pending) == 1 or self._is_batch_ready():
            self._wake.set()

    def _is_batch_ready(self) -> bool:
        is_full = len(self._pending) >= self.spider.commit_size
        # The guard sees results as they are committed, and should stop an outage's crawl early.
        return is_full or self._has_bad_page or not self.worker.workload.downloading or self._is_closing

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
            # What piled up during a slow commit goes in a larger one.
            size = 2 * self.spider.commit_size
            batch, self._pending = self._pending[:size], self._pending[size:]
            self._has_bad_page = False
            try:
                await self._write(batch)
            except Exception as error:
                # What is not acknowledged is handed back, or returns when its lease ends.
                if self.worker.lifecycle.is_over:
                    self.spider.logger.warning("The last pages will be downloaded again: %s", cause(error))
                self.worker.fail(error)
                return

    async def _write(self, batch: list[Result]) -> None:
        await self.spider.scheduler.flush()
        stored: list[Result] = []
        has_logged_bug = False
        for part in (parts := Halving(batch)):
            if (error := await self._commit(part)) is None:
                stored += part
                continue
            if not (isinstance(error, _REFUSALS) or has_logged_bug):
                has_logged_bug = True
                logger.error("Unexpected error while storing results", exc_info=error)
            if not parts.split(part):
                stored.append(await self._commit_failure(part[0], error))
        for result in stored:
            self._count(result)
        if self.worker.keep_unimported:
            await asyncio.to_thread(self.worker.keep_unimported, stored)
        await self.spider.scheduler.acknowledge(stored)

    async def _commit_failure(self, result: Result, error: Exception) -> Result:
        kind = "" if isinstance(error, _REFUSALS) else f"unexpected {type(error).__name__}: "
        note = self.spider.unsaved(result, kind + cause(error))
        note.progress = self.spider.progress_of(note)
        if (again := await self._commit([note])) is None:
            return note
        if isinstance(again, _REFUSALS):
            raise SteamstoreError(f"the database refuses even a note of a failure: {cause(again)}")
        raise again

    async def _commit(self, results: Sequence[Result]) -> Exception | None:
        """Returns why they could not be stored. An outage that outlasts the worker's patience is raised."""
        worker = self.worker
        try:
            saved = await worker.lifecycle.call(
                worker.database.write, commit, results, worker.config, worker.command
            )
        except UnreachableError:
            raise
        except Exception as error:
            return error
        self.crawler.stats.inc_value("products/registered", saved.registered)
        self.crawler.stats.inc_value("prices/changed", len(saved.price_changes))
        self.crawler.signals.send_catch_log(committed, results=results, saved=saved)
        if saved.alarm and not worker.lifecycle.is_over:
            worker.raise_alarm(saved.alarm)
        return None

    def _count(self, result: Result) -> None:
        stats = self.crawler.stats
        stats.inc_value("work/failed" if result.error else "work/done")
        for scan in result.scans:
            stats.inc_value(f"scans/{scan.status}")
        for sweep in result.sweeps:
            stats.inc_value("batch/listings", len(sweep.listings))
        for failure in result.failures:
            self.spider.logger.info("%s failed: %s", failure.key, failure.reason)


def _is_listing(result: Result) -> bool:
    return isinstance(result, ProductItem) and result.listing is not None


def _replaced(result: Result, item: Any) -> Result:
    """What to store when a pipeline has returned another object, such as a copy or a dict."""
    if isinstance(item, Result) and item.work is result.work and not _is_listing(result):
        item.progress = result.progress
        return item
    if isinstance(result, ProductItem) and ItemAdapter.is_item(item):
        ours, theirs = ItemAdapter(result), ItemAdapter(item)
        as_dict = ours.asdict()
        ours.update(
            {
                name: theirs[name]
                for name in PRODUCT_FIELDS
                if theirs.get(name, as_dict[name]) != as_dict[name]
            }
        )
    return result
