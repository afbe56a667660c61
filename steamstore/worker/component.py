"""The base of middlewares, pipelines and extensions that serve a WorkerSpider."""

from collections.abc import Callable
from typing import Self, TypeVar

from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured

from steamstore.errors import UnreachableError
from steamstore.worker.lifecycle import StoppedError
from steamstore.worker.spider import WorkerSpider

T = TypeVar("T")


class Component:
    def __init__(self, crawler: Crawler) -> None:
        if not isinstance(crawler.spider, WorkerSpider):
            raise NotConfigured
        self.crawler = crawler
        self.spider = crawler.spider
        self.config = crawler.spider.config

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    async def ask(self, question: Callable[[], T]) -> T:
        """A blocking call on behalf of a request, which is handed back if the server stays away."""
        try:
            return await self.spider.lifecycle.call(question)
        except UnreachableError as error:
            self.spider.fail(error)
            raise StoppedError from error
