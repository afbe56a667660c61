"""Scrapy's other HTTP/1.1 download handlers, made interruptible like ours."""

from scrapy.core.downloader.handlers._httpx import HttpxDownloadHandler
from scrapy.core.downloader.handlers.http11 import HTTP11DownloadHandler

from steamstore.worker.download import Interruptible


class Twisted(Interruptible, HTTP11DownloadHandler):
    pass


class Httpx(Interruptible, HttpxDownloadHandler):
    pass
