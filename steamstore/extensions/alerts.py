"""Delivers the outbox while a spider runs."""

from concurrent.futures import Future, ThreadPoolExecutor, wait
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
        self._sending: dict[Notifier, Future[bool]] = {}

    def step(self) -> bool:
        """Each target has a thread, and one that is slow carries on into later steps."""
        pool = ThreadPoolExecutor(len(self._notifiers) or 1)
        for notifier in self._notifiers:
            if notifier not in self._sending:
                self._sending[notifier] = pool.submit(_deliver, notifier)
        pool.shutdown(wait=False)
        wait(self._sending.values(), timeout=self.interval)
        finished = [self._sending.pop(each) for each in self._notifiers if self._sending[each].done()]
        return bool(sum(each.result() for each in finished) or self._sending)

    @cached_property
    def _notifiers(self) -> list[Notifier]:
        config = self.worker.config
        return [Notifier(self.worker.database, config, target) for target in targets_of(config)]


def _deliver(notifier: Notifier) -> bool:
    return notifier.deliver_next() or notifier.wait_for_first_retry()
