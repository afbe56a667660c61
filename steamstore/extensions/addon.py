"""Fits the project's settings to each crawl's spider, and refuses those that could not work."""

from typing import Any, Self

from scrapy.crawler import Crawler
from scrapy.settings import BaseSettings, default_settings
from scrapy.utils.misc import load_object

from steamstore import settings as project
from steamstore.config import Config
from steamstore.errors import InputError
from steamstore.frontier.dupefilter import DailyDupeFilter
from steamstore.frontier.queue import LeasedQueue
from steamstore.pipelines.sql import SqlPipeline
from steamstore.text import cause
from steamstore.worker.context import config_from
from steamstore.worker.scheduler import DailyScheduler
from steamstore.worker.spider import WorkerSpider

_BASES = {
    "SCHEDULER": DailyScheduler,
    "DUPEFILTER_CLASS": DailyDupeFilter,
    "SCHEDULER_QUEUE_CLASS": LeasedQueue,
}


class Addon:
    def __init__(self, spider_class: type) -> None:
        self._spider_class = spider_class

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler.spidercls)

    def update_settings(self, settings: BaseSettings) -> None:
        if settings["USER_AGENT"] == Config.user_agent:
            settings.set("USER_AGENT", config_from(settings).user_agent, "project")
        # A spider that sets middlewares of its own must not lose robots.txt and the budget by that.
        named = settings["DOWNLOADER_MIDDLEWARES"]
        for path, order in project.DOWNLOADER_MIDDLEWARES.items():
            if path not in named and load_object(path) not in named:
                named[path] = order
        if issubclass(self._spider_class, WorkerSpider):
            _check_worker(self._spider_class, settings)
            return
        # A plain spider's requests are not leased, so it gets Scrapy's own scheduler.
        for name in ("SCHEDULER", "DUPEFILTER_CLASS"):
            if _extends(name, settings[name], _BASES[name]):
                settings.set(name, getattr(default_settings, name), settings.getpriority(name) or 0)


def _check_worker(spider_class: type[WorkerSpider], settings: BaseSettings) -> None:
    for name, base in _BASES.items():
        if not _extends(name, settings[name], base):
            raise InputError(f"{name} must name a subclass of {base.__module__}.{base.__name__}")
    pipelines = (path for path, order in settings.getdict("ITEM_PIPELINES").items() if order is not None)
    has_sql = any(_extends("ITEM_PIPELINES", path, SqlPipeline) for path in pipelines)
    if spider_class.needs_database and not has_sql and not settings.getbool("INSPECTING"):
        raise InputError(
            f"ITEM_PIPELINES must include {SqlPipeline.__module__}.SqlPipeline: work is finished only once "
            "it is committed to SQL, so without it the same pages would stay due for ever"
        )


def _extends(setting: str, path: Any, base: type) -> bool:
    try:
        named = load_object(path)
    except (ImportError, NameError, ValueError) as error:
        raise InputError(f"{setting}: cannot load {path}: {cause(error)}") from None
    return isinstance(named, type) and issubclass(named, base)
