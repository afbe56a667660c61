"""Runs a scrapyd job from its egg.

scrapyd's own runner puts the egg last on the path, so an installed steamstore would silently run instead.
"""

import os
import sys

from scrapy.cmdline import execute
from scrapyd.runner import project_environment  # type: ignore[import-untyped]


def main() -> None:
    installed = set(sys.path)
    with project_environment(os.environ["SCRAPY_PROJECT"]):
        sys.path.sort(key=installed.__contains__)
        for name in [name for name in sys.modules if name.partition(".")[0] == "steamstore"]:
            del sys.modules[name]
        execute()


if __name__ == "__main__":
    main()
