"""Writes RavenDB documents for what the crawl has committed, and for whatever was missed earlier."""

from functools import cached_property
from typing import TYPE_CHECKING

from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured

from steamstore.worker.background import BackgroundTask
from steamstore.worker.spider import WorkerSpider

if TYPE_CHECKING:
    from steamstore.storage.projection import Projection


class DocumentPipeline(BackgroundTask):
    def __init__(self, crawler: Crawler) -> None:
        if not (isinstance(crawler.spider, WorkerSpider) and crawler.spider.config.ravendb_url):
            raise NotConfigured
        # Imported only here, as most crawls have no use for pyravendb.
        from steamstore.storage.ravendb import RavenDB

        self._ravendb = RavenDB(crawler.spider.config)
        super().__init__(crawler)

    def step(self) -> bool:
        has_more = self._projection.write_some()
        self.crawler.stats.set_value("documents/written", self._projection.written)
        self.crawler.stats.set_value("documents/refused", len(self._projection.refused))
        return has_more

    @cached_property
    def _projection(self) -> "Projection":
        from steamstore.storage.projection import Projection

        projection = Projection(self.spider.database, self._ravendb)
        projection.prepare()
        return projection
