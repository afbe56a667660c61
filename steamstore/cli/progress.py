"""Progress bars for `steamstore run`. Without a terminal, a line for each step and one every minute."""

import asyncio
import logging
import time
from contextlib import suppress
from itertools import count
from types import TracebackType
from typing import Self

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TaskID, TextColumn, TimeElapsedColumn
from scrapy.crawler import Crawler

from steamstore.errors import UnreachableError
from steamstore.operations.daily.crawls import Step
from steamstore.spiders.audit import AuditSpider
from steamstore.text import printable
from steamstore.worker.spider import WorkerSpider

REFRESH_SECONDS = 0.5
ESTIMATE_EVERY = 6
LINE_SECONDS = 60


class ProgressDisplay(logging.Handler):
    """Also shows what is logged, above the bars."""

    def __init__(self, console: Console) -> None:
        super().__init__(logging.WARNING)
        self._console = console
        columns = (
            TextColumn("{task.description:<15}"),
            BarColumn(),
            MofNCompleteColumn(),
            TimeElapsedColumn(),
        )
        self._bars = Progress(
            *columns, console=console, disable=not console.is_terminal, refresh_per_second=4
        )
        self._warned: set[str] = set()
        self._following: dict[Crawler, tuple[TaskID, asyncio.Task[None]]] = {}
        self._history: TaskID | None = None

    def __enter__(self) -> Self:
        logging.getLogger().addHandler(self)
        self._bars.start()
        return self

    def __exit__(self, *_: type[BaseException] | BaseException | TracebackType | None) -> None:
        if self._console.is_terminal:
            self._bars.stop()
        logging.getLogger().removeHandler(self)

    def emit(self, record: logging.LogRecord) -> None:
        self._print(self.format(record) if record.exc_info else printable(record.getMessage()))

    def warn(self, message: str) -> None:
        if message not in self._warned:
            self._warned.add(message)
            self._print(printable(message))

    def history(self, done: int, total: int) -> None:
        """While the demo's past days are simulated, one bar stands for all their steps."""
        if self._history is None:
            self._history = self._bars.add_task("Past days", total=total)
        self._bars.update(self._history, completed=done)
        if done == total:
            self._history = None
            self._summarize("Past days", f"{total} simulated")

    def began(self, step: Step, crawler: Crawler) -> None:
        if self._history is None:
            bar = self._bars.add_task(step.title, total=None, visible=False)
            self._following[crawler] = bar, asyncio.create_task(self._follow(bar, step, crawler))

    def ended(self, step: Step, crawler: Crawler) -> None:
        if crawler in self._following:
            bar, task = self._following.pop(crawler)
            task.cancel()
            done = _done(crawler)
            self._bars.update(bar, completed=done, total=done, visible=done > 0)
            if done:
                self._summarize(step.title, f"{done:,} {'request' if done == 1 else 'requests'}")

    async def _follow(self, bar: TaskID, step: Step, crawler: Crawler) -> None:
        next_line = time.monotonic() + LINE_SECONDS
        for tick in count():
            await asyncio.sleep(REFRESH_SECONDS)
            done = _done(crawler) if crawler.spider else 0
            if self._console.is_terminal and done:
                self._bars.update(bar, completed=done, visible=True)
                if tick % ESTIMATE_EVERY == 0:
                    self._bars.update(bar, total=done + await _left(crawler))
            elif time.monotonic() >= next_line:
                next_line += LINE_SECONDS
                self._summarize(step.title, f"{done:,} requests so far, about {await _left(crawler):,} to go")

    def _summarize(self, title: str, outcome: str) -> None:
        if not self._console.is_terminal:
            self._console.print(f"{title}: {outcome}", highlight=False)

    def _print(self, message: str) -> None:
        console = self._console if self._console.is_terminal else Console(stderr=True)
        console.print(message, style="yellow", markup=False, highlight=False, emoji=False, soft_wrap=True)


def _done(crawler: Crawler) -> int:
    if isinstance(crawler.spider, AuditSpider):
        return crawler.spider.requests_made
    return int(crawler.stats.get_value("work/done", 0) + crawler.stats.get_value("work/failed", 0))


async def _left(crawler: Crawler) -> int:
    spider = crawler.spider
    if not isinstance(spider, WorkerSpider):
        return 0
    with suppress(UnreachableError):
        allowed = spider.worker.quota.taken + spider.worker.quota.left - _done(crawler)
        return int(min(await asyncio.to_thread(spider.work_left), allowed))
    return 0
