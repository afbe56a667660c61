"""A user's settings for release 0.1, which name components by their paths of that time."""

from steamstore import settings
from steamstore.settings import *  # noqa: F403

SPIDER_MODULES = [*settings.SPIDER_MODULES, "extensions_of_0_1"]
ITEM_PIPELINES = {**settings.ITEM_PIPELINES, "extensions_of_0_1.Pipeline": 300}
SCHEDULER = "steamstore.frontier.scheduler.DailyScheduler"
DUPEFILTER_CLASS = "steamstore.frontier.dupefilter.DailyDupeFilter"
SCHEDULER_QUEUE_CLASS = "steamstore.frontier.queue.LeasedQueue"
STATS_CLASS = "steamstore.worker.tuning.PlainStats"
DOWNLOAD_HANDLERS = {**settings.DOWNLOAD_HANDLERS, "http": "steamstore.worker.download.DownloadHandler"}
