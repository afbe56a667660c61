"""`scrapy fetch`, `parse` and `shell` look at a page, but take no work and store nothing."""

import argparse

from scrapy.settings import Settings

from steamstore.commands.checks import exit_if_unusable


class Inspecting:
    """Mix in before one of Scrapy's commands."""

    settings: Settings | None

    def process_options(self, args: list[str], opts: argparse.Namespace) -> None:
        super().process_options(args, opts)  # type: ignore[misc]
        assert self.settings
        self.settings.set("INSPECTING", True, "cmdline")
        exit_if_unusable(self.settings)
