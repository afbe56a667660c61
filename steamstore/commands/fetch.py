"""`scrapy fetch`, which obeys robots.txt and the shared budget, and stores nothing."""

from scrapy.commands import fetch

from steamstore.commands.inspecting import Inspecting


class Command(Inspecting, fetch.Command):
    pass
