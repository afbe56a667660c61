"""Savings of CPU that belong to the process as a whole."""

import gc
import logging


def tune_process(log_level: str | int) -> None:
    # Modules live as long as the process, and walking them is most of what a collection would cost.
    gc.freeze()
    # A sweep's reply makes tens of thousands of objects, which are freed without a collection.
    gc.set_threshold(400_000, 20, 20)
    gc.enable()
    # Scrapy filters in its handler, after building two debug records for every page.
    for name in ("scrapy.core.engine", "scrapy.core.scraper"):
        logging.getLogger(name).setLevel(log_level)
