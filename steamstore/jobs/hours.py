"""Moved. This stays until its callers have."""

from steamstore.priority.hours import Hours, read_zone

__all__ = ["Hours", "read_zone"]
