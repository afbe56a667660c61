"""Fetches one wishlist through the project's middlewares, so that robots.txt and the budget hold."""

import asyncio
from collections.abc import AsyncIterator

from scrapy import Request, Spider
from scrapy.crawler import AsyncCrawlerRunner
from scrapy.http import Response
from scrapy.settings import Settings
from twisted.python.failure import Failure

from steamstore.config import Config
from steamstore.errors import SteamstoreError
from steamstore.text import cause
from steamstore.watching.watch_files import MAX_BYTES
from steamstore.watching.wishlists import advice_to_save, wishlist_url
from steamstore.worker.context import CrawlContext
from steamstore.worker.lifecycle import PostponedError


class WishlistSpider(Spider):
    name = "wishlist"
    steam_id: str
    reply: bytes | None = None
    problem = "it was interrupted"

    async def start(self) -> AsyncIterator[Request]:
        context = CrawlContext.of(self.crawler)
        # Someone is waiting at the terminal, and a pause can last an hour.
        context.waits_out_pauses = False
        meta = {"dont_obey_robotstxt": not context.config.api_obeys_robots, "download_maxsize": MAX_BYTES}
        yield Request(wishlist_url(context.config, self.steam_id), self.keep, errback=self.explain, meta=meta)

    def keep(self, response: Response) -> None:
        self.reply = response.body

    def explain(self, failure: Failure) -> None:
        error = failure.value
        if isinstance(error, PostponedError):
            self.problem = f"Steam refused a request, so all are paused for {error.seconds:.0f} s"
        elif response := getattr(error, "response", None):
            self.problem = f"the API host answers HTTP {response.status}"
        elif error:
            self.problem = cause(CrawlContext.of(self.crawler).error or error)


def download_wishlist(config: Config, steam_id: str) -> bytes:
    """The GetWishlist reply."""
    settings = Settings()
    settings.setmodule("steamstore.settings", priority="project")
    spider = asyncio.run(_crawl(settings, steam_id))
    if spider.reply is None:
        advice = advice_to_save(config, steam_id)
        raise SteamstoreError(f"the wishlist was not fetched ({spider.problem}): {advice}")
    return spider.reply


async def _crawl(settings: Settings, steam_id: str) -> WishlistSpider:
    crawler = AsyncCrawlerRunner(settings).create_crawler(WishlistSpider)
    await crawler.crawl_async(steam_id=steam_id)
    assert isinstance(crawler.spider, WishlistSpider)
    return crawler.spider
