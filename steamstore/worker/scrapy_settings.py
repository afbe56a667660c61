"""Moved. This stays until its callers have."""

from steamstore.commands.checks import check_scrapy_settings

__all__ = ["check_scrapy_settings"]
