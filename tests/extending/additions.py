"""Pipelines and a plain spider that do what users' code does."""

import scrapy
from itemadapter import ItemAdapter
from scrapy.exceptions import DropItem

from steamstore.config import Config


class Before:
    def process_item(self, item):
        adapter = ItemAdapter(item)
        # A result with no product makes this raise KeyError.
        match adapter["id"]:
            case 10:
                adapter["title"], adapter["note"] = "Changed", "mine"
            case 20:
                raise DropItem("unwanted")
            case 30:
                raise ValueError("a bug")
            case 40:
                return adapter.asdict() | {"title": "From a dict"}
        return item


class After:
    def process_item(self, item):
        if ItemAdapter(item).get("id") == 50:
            item.title = "Too late"
            item.tags.clear()
            raise DropItem("too late")
        return item


class Plain(scrapy.Spider):
    name = "plain"
    custom_settings = {"DOWNLOADER_MIDDLEWARES": {}}  # noqa: RUF012

    async def start(self):
        for path in ("/moved/", "/flaky/", "/refused/", "/secret/"):
            yield scrapy.Request(Config.load().store_url + path)

    def parse(self, response):
        yield {"path": response.url.split("/")[3], "tags": ["a", "b"]}
