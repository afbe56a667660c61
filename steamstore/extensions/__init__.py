"""Scrapy extensions, one concern a module."""
