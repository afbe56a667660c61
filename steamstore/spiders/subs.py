"""`scrapy crawl subs`: scan the pages of the subs that are due."""

from steamstore.items import Kind
from steamstore.worker.scanner import Scanner


class SubsSpider(Scanner):
    name = "subs"
    kind = Kind.SUB
