"""Moved. This stays until its callers have."""

from steamstore.feed.consumer import Consumer

__all__ = ["Consumer"]
