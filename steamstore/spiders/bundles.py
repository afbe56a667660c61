"""`scrapy crawl bundles`: scan the pages of the bundles that are due."""

from steamstore.items import Kind
from steamstore.worker.scanner import Scanner


class BundlesSpider(Scanner):
    name = "bundles"
    kind = Kind.BUNDLE
