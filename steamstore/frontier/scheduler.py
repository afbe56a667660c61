"""Moved. This stays until its callers have."""

from steamstore.worker.scheduler import DailyScheduler
from steamstore.worker.work import WORK

__all__ = ["WORK", "DailyScheduler"]
