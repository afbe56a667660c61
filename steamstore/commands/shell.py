"""`scrapy shell`, which obeys robots.txt and the shared budget, and stores nothing."""

from scrapy.commands import shell

from steamstore.commands.inspecting import Inspecting


class Command(Inspecting, shell.Command):
    pass
