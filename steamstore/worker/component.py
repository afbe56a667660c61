"""The base of middlewares, pipelines and extensions that serve a WorkerSpider."""

from typing import Self

from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured

from steamstore.worker.spider import WorkerSpider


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
