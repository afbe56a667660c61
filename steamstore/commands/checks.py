"""Checks the Scrapy settings that operators change, where Scrapy would hang or print a traceback."""

import logging
import math
import sys
from pathlib import Path

from scrapy.settings import Settings

from steamstore.errors import InputError
from steamstore.text import cause, printable
from steamstore.worker.arguments import read_count
from steamstore.worker.context import config_from


def exit_if_unusable(settings: Settings) -> None:
    try:
        check_scrapy_settings(settings)
        config_from(settings)
    except InputError as error:
        sys.exit(f"steamstore: {printable(str(error))}")


def check_scrapy_settings(settings: Settings) -> None:
    level = str(settings["LOG_LEVEL"]).upper()
    if level not in logging.getLevelNamesMapping():
        raise InputError(f"LOG_LEVEL must be DEBUG, INFO, WARNING or ERROR, not {settings['LOG_LEVEL']!r}")
    settings.set("LOG_LEVEL", level, priority=settings.getpriority("LOG_LEVEL") or 0)
    for name in ("CONCURRENT_REQUESTS", "CONCURRENT_REQUESTS_PER_DOMAIN"):
        if not read_count(name, settings[name]):
            raise InputError(f"{name} must be at least 1")
    try:
        seconds = settings.getfloat("DOWNLOAD_TIMEOUT")
    except ValueError:
        seconds = math.nan
    if not 0 < seconds < math.inf:
        raise InputError(f"DOWNLOAD_TIMEOUT must be a number above 0, not {settings['DOWNLOAD_TIMEOUT']!r}")
    outputs = (str(each) for each in (settings["LOG_FILE"], *settings.getdict("FEEDS")) if each)
    # Addresses and templates are Scrapy's to resolve.
    for path in (Path(each) for each in outputs if ":" not in each and "%(" not in each):
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.open("ab").close()
        except OSError as error:
            raise InputError(f"cannot write {path}: {cause(error)}") from None
