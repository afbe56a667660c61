"""Moved. This stays until its callers have."""

from steamstore.frontier.connection import redis_for
from steamstore.worker.context import config_from

__all__ = ["config_from", "redis_for"]
