"""Serves the sandbox until Ctrl-C. It prints the store's address, and serves the API on a second host."""

import argparse
import sys
import time
from contextlib import suppress
from datetime import date

from steamstore.errors import SteamstoreError
from steamstore.sandbox import Sandbox
from steamstore.sandbox.catalogue import DEFAULT_APPS


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m steamstore.sandbox", description=__doc__)
    parser.add_argument("--port", type=int, default=0, help="default: any free one")
    parser.add_argument("--api-port", type=int, default=0, help="default: any free one")
    parser.add_argument("--apps", type=int, default=DEFAULT_APPS, help="size of the catalogue")
    parser.add_argument("--seed", type=int, default=0, help="varies prices, sales and reviews")
    parser.add_argument("--today", type=date.fromisoformat, metavar="YYYY-MM-DD", help="default: the clock")
    parser.add_argument("--plain", action="store_true", help="only ordinary apps, which never change")
    try:
        with suppress(KeyboardInterrupt), Sandbox(two_hosts=True, **vars(parser.parse_args())) as sandbox:
            print(sandbox.url, flush=True)
            # Scripts take the whole output for the store's address.
            if sys.stdout.isatty():
                print(f"The API host is {sandbox.api_url}")
            while True:
                time.sleep(60)
                sandbox.requests.clear()
    except SteamstoreError as error:
        sys.exit(f"sandbox: {error}")


if __name__ == "__main__":
    main()
