"""Downloader middlewares, one concern a module."""
