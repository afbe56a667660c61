"""`scrapy crawl apps`: scan the pages of the apps that are due."""

from steamstore.items import Kind
from steamstore.worker.scanner import Scanner


class AppsSpider(Scanner):
    name = "apps"
    kind = Kind.APP
