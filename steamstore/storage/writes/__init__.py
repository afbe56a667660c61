"""Turns findings into rows. Every write is idempotent, and an older observation never replaces a newer."""

from steamstore.storage.writes.findings import RetryPolicy, Saved, save
from steamstore.storage.writes.registry import register

__all__ = ["RetryPolicy", "Saved", "register", "save"]
