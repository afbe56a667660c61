"""Writes RavenDB documents for what the crawl has committed, and for whatever was missed earlier."""

from functools import cached_property
from typing import TYPE_CHECKING, Any

from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured

from steamstore.worker.component import BackgroundTask
from steamstore.worker.context import CrawlContext

if TYPE_CHECKING:
    from steamstore.storage.documents import Projection


class DocumentPipeline(BackgroundTask):
    """A commit marks its products as stale in SQL. That is the outbox, so an item only wakes this up."""

    idle_seconds = 10

    def __init__(self, crawler: Crawler) -> None:
        if not (config := CrawlContext.of(crawler).config).ravendb_url:
            raise NotConfigured
        super().__init__(crawler)
        # Imported only here, as most crawls have no use for pyravendb.
        from steamstore.storage.ravendb import RavenDB

        self._ravendb = RavenDB(config)

    def process_item(self, item: Any) -> Any:
        self.wake()
        return item

    def step(self) -> bool:
        has_more = self._projection.write_some()
        self.crawler.stats.set_value("documents/written", self._projection.written)
        self.crawler.stats.set_value("documents/refused", len(self._projection.refused))
        return has_more

    @cached_property
    def _projection(self) -> "Projection":
        from steamstore.storage.documents import Projection

        projection = Projection(self.worker.database, self._ravendb)
        projection.prepare()
        return projection
