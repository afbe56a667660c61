"""`scrapy parse --spider=apps URL`, which shows the item and stores nothing."""

import argparse

from scrapy import Request, Spider
from scrapy.commands import parse

from steamstore.commands.inspecting import Inspecting
from steamstore.worker.spider import WorkerSpider


class Command(Inspecting, parse.Command):
    def prepare_request(self, spider: Spider, request: Request, opts: argparse.Namespace) -> Request:
        """Ask as the spider would: with its cookies, country and language."""
        if isinstance(spider, WorkerSpider):
            request = spider.lone_request(request.url).replace(callback=None)
        return super().prepare_request(spider, request, opts)
