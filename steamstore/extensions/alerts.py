"""Delivers the outbox while a spider runs."""

from functools import cached_property

from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured

from steamstore.watching.notifier import Notifier, targets_of
from steamstore.worker.component import BackgroundTask
from steamstore.worker.context import CrawlContext


class AlertDelivery(BackgroundTask):
    def __init__(self, crawler: Crawler) -> None:
        if not CrawlContext.of(crawler).config.notify_urls:
            raise NotConfigured
        super().__init__(crawler)

    def step(self) -> bool:
        if sum(notifier.deliver_next() for notifier in self._notifiers):
            return True
        return any(notifier.wait_for_first_retry() for notifier in self._notifiers)

    @cached_property
    def _notifiers(self) -> list[Notifier]:
        config = self.worker.config
        return [Notifier(self.worker.database, config, target) for target in targets_of(config)]
