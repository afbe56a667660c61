"""Crawlee's ParselCrawler doing the stock crawler's job: follow links, read six fields, store none."""

import asyncio
import re
import sys
from typing import Any

from crawlee import ConcurrencySettings
from crawlee.crawlers import ParselCrawler, ParselCrawlingContext
from crawlee.storage_clients import MemoryStorageClient

FIELDS = (
    ".apphub_AppName::text, h2.pageheader::text",
    "img.game_header_image_full::attr(src)",
    "meta[itemprop=price]::attr(content)",
    ".release_date .date::text",
    "#developers_list a::text",
    "a.app_tag::text",
)


async def crawl(store: str) -> None:
    product = re.compile(re.escape(store) + r"/(?:app|bundle)/\d+")
    crawler = ParselCrawler(
        storage_client=MemoryStorageClient(),
        concurrency_settings=ConcurrencySettings(
            min_concurrency=32, desired_concurrency=32, max_concurrency=32
        ),
        configure_logging=False,
    )

    def products_only(request: Any) -> Any:
        match = product.match(request["url"])
        return {**request, "url": match[0] + "/"} if match else "skip"

    @crawler.router.default_handler
    async def read(context: ParselCrawlingContext) -> None:
        for selector in FIELDS:
            context.selector.css(selector).getall()
        await context.enqueue_links(strategy="same-origin", transform_request_function=products_only)

    await crawler.run([store + "/"])


if __name__ == "__main__":
    asyncio.run(crawl(sys.argv[1]))
