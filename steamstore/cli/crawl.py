"""`steamstore crawl`: Scrapy's own command, from any folder."""

import gc
import os
from typing import Annotated

import typer


def crawl(
    arguments: Annotated[list[str], typer.Argument(metavar="SPIDER [-a NAME=VALUE] [-s SETTING=VALUE]")],
) -> None:
    """Run one spider, such as store, apps, catalog, prices, audit or jobs. Takes Scrapy's options."""
    # Imports leave little garbage. The crawl turns the collector on again as it starts.
    gc.disable()
    from scrapy.cmdline import execute

    os.environ["SCRAPY_SETTINGS_MODULE"] = "steamstore.settings"
    execute(["steamstore", "crawl", *arguments])
