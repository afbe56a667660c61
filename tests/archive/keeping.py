"""Pages made by hand, and what a crawl has archived."""

from datetime import datetime, timedelta

from steamstore.archive.folders import Folders
from steamstore.archive.reader import pages_in_order
from steamstore.steam.response import Page, Purpose

START = datetime(2026, 3, 2, 12)


def page(seconds=0, **fields):
    defaults = {
        "url": "http://127.0.0.1/search/?cc=US&l=english",
        "status": 200,
        "body": b"<html>%d</html>" % seconds,
        "fetched_at": START + timedelta(seconds=seconds),
        "day": START.date(),
        "price_day": START.date(),
        "purpose": Purpose.PAGE,
        "country": "US",
    }
    return Page(**defaults | fields)


def archived(data_dir):
    faults = []
    pages = list(pages_in_order(Folders(data_dir).zips, faults.append))
    assert not faults
    return pages
