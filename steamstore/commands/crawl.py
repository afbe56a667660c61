"""`scrapy crawl`, which ends with one line and a non-zero exit when the crawl cannot go on."""

import argparse
import logging
import sys
from collections.abc import Mapping
from typing import Any, cast

from scrapy import signals
from scrapy.commands import crawl
from scrapy.crawler import AsyncCrawlerProcess, Crawler
from scrapy.exceptions import UsageError

from steamstore.commands.checks import exit_if_unusable
from steamstore.commands.tuning import tune_process
from steamstore.errors import InputError, SteamstoreError
from steamstore.operations.runs.recording import recorded_run
from steamstore.text import printable
from steamstore.worker.context import CrawlContext, config_from
from steamstore.worker.spider import WorkerSpider

# Python would mistake these for parameters of the calls that a spider's arguments pass through.
_PARAMETERS = {"self", "cls", "crawler", "crawler_or_spidercls"}
_COMPONENT_LISTS = ("addons", "crawler", "middleware", "utils.log")
_PROGRESS_LOGS = (
    "scrapy.core.engine",
    "scrapy.extensions.logstats",
    "scrapy.statscollectors",
    CrawlContext.__module__,
)


class Command(crawl.Command):
    def process_options(self, args: list[str], opts: argparse.Namespace) -> None:
        super().process_options(args, opts)
        assert self.settings
        exit_if_unusable(self.settings)
        if self.settings["LOG_LEVEL"] != "DEBUG":
            for name in _COMPONENT_LISTS:
                logging.getLogger(f"scrapy.{name}").addFilter(lambda record: record.levelno > logging.INFO)

    def run(self, args: list[str], opts: argparse.Namespace) -> None:
        if len(args) != 1:
            raise UsageError
        try:
            self._crawl(args[0], opts.spargs)
        except SteamstoreError as error:
            assert self.settings
            if self.settings["LOG_FILE"]:
                logging.getLogger("steamstore").error("%s", error)
            print(f"steamstore: {printable(str(error))}", file=sys.stderr)
            self.exitcode = 1

    def _crawl(self, name: str, arguments: dict[str, str]) -> None:
        process = self.crawler_process
        if not isinstance(process, AsyncCrawlerProcess):
            raise InputError(
                "the spiders need asyncio: leave TWISTED_REACTOR and FORCE_CRAWLER_PROCESS alone"
            )
        if name not in (names := process.spider_loader.list()):
            raise InputError(f"there is no spider {name!r}, only {', '.join(sorted(names))}")
        if taken := sorted(arguments.keys() & _PARAMETERS):
            raise InputError(f"the {name} spider has no argument {taken[0]!r}")
        crawler = self._create_crawler(name)
        if not (issubclass(crawler.spidercls, WorkerSpider) and crawler.spidercls.needs_database):
            _run(process, crawler, arguments)
            return
        with recorded_run(config_from(crawler.settings), name) as run:
            run.stats = lambda: _stats_of(crawler)
            _run(process, crawler, arguments)
            run.ending = _stats_of(crawler).get("finish_reason", "shutdown")
            if run.ending == "finished" and not cast(WorkerSpider, crawler.spider).worker.quota.left:
                run.ending = "limit"


def _run(process: AsyncCrawlerProcess, crawler: Crawler, arguments: dict[str, str]) -> None:
    quiet_start = _QuietStart(crawler)
    crawling = process.crawl(crawler, **arguments)
    tune_process(crawler.settings["LOG_LEVEL"])
    process.start()
    if not crawling.cancelled():
        crawling.result()
    if error := CrawlContext.of(crawler).error:
        raise error
    if not quiet_start.is_under_way and not crawling.cancelled():
        logging.getLogger(crawler.spidercls.name).info("Nothing to do")


def _stats_of(crawler: Crawler) -> Mapping[str, Any]:
    try:
        return crawler.stats.get_stats()
    except RuntimeError:
        # The crawl has not begun.
        return {}


class _QuietStart(logging.Filter):
    """Scrapy's progress and statistics are noise around the one line of a crawl that never began."""

    def __init__(self, crawler: Crawler) -> None:
        super().__init__()
        self.is_under_way = False
        self._crawler = crawler
        crawler.signals.connect(self._begin, signals.response_received)
        for name in _PROGRESS_LOGS:
            logging.getLogger(name).addFilter(self)

    def _begin(self) -> None:
        self.is_under_way = True
        self._crawler.signals.disconnect(self._begin, signals.response_received)

    def filter(self, record: logging.LogRecord) -> bool:
        return self.is_under_way or record.levelno != logging.INFO
