"""Delivers the outbox while a spider runs."""

import time
from functools import cached_property

from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured

from steamstore.watching.notifier import Notifier, targets_of
from steamstore.worker.component import BackgroundTask
from steamstore.worker.context import CrawlContext

SHORT_REST_SECONDS = 3


class AlertDelivery(BackgroundTask):
    def __init__(self, crawler: Crawler) -> None:
        if not CrawlContext.of(crawler).config.notify_urls:
            raise NotConfigured
        super().__init__(crawler)

    def step(self) -> bool:
        if sum(notifier.deliver_next() for notifier in self._notifiers):
            return True
        # The next run may be a day away, so one failure just before closing gets its second try now.
        rests = [notifier.rest_left for notifier in self._notifiers if notifier.failures_in_a_row == 1]
        if any(0 < rest <= SHORT_REST_SECONDS for rest in rests):
            time.sleep(min(filter(None, rests)))
            return True
        return False

    @cached_property
    def _notifiers(self) -> list[Notifier]:
        config = self.spider.config
        return [Notifier(self.spider.database, config, target) for target in targets_of(config)]
