"""Finds the subcommand, and turns an expected failure into one line and an exit code."""

import errno
import gc
import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Annotated

import typer

from steamstore import __version__
from steamstore.errors import SteamstoreError
from steamstore.text import printable

# The summaries are here so that `--help` need not import every command's module.
_SUMMARIES = {
    "Collect": {
        "up": "Crawl every day, serve the dashboard and take backups, until stopped.",
        "run": "Do today's crawl once.",
        "plan": "Show how a day's requests are divided.",
        "status": "Show what is due and done, and who is working.",
        "crawl": "Run one spider.",
        "jobs": "Crawl an address on demand.",
    },
    "Explore": {
        "serve": "Serve the dashboard and the JSON API.",
        "search": "Find products.",
        "show": "Show one product and its prices.",
        "deals": "List what is on sale.",
        "changes": "List what has changed.",
        "similar": "Find the games nearest to one.",
        "compare": "Compare products side by side.",
        "estimate": "Estimate the copies that an app has sold.",
        "market": "Report on a niche: what its games earn, its rivals, and what sales do.",
        "demand": "Fetch and show how much apps are wanted.",
        "export": "Write CSV, JSON Lines or Parquet.",
    },
    "Get notified": {
        "watch": "Hear when a product gets cheap.",
        "follow": "Hear when a search has new matches.",
    },
    "Maintain": {
        "config": "Keep settings in a file.",
        "audit": "Check that the store is read right.",
        "doctor": "Check the settings, the services and the store.",
        "backup": "Write the database to one portable file.",
        "restore": "Load a backup into a database.",
        "history": "Import past prices from a file.",
        "sync": "Rebuild the RavenDB documents.",
        "parse": "Print the records in saved pages.",
        "reparse": "Correct the data from archived pages.",
        "archive": "Prune the archive of raw pages.",
    },
}
COMMANDS = tuple(name for group in _SUMMARIES.values() for name in group)

# A command is a function, or a Typer group, in the module of its name or else in the one given here.
_MODULES = {
    **dict.fromkeys(("deals", "changes"), "search"),
    **dict.fromkeys(("similar", "compare", "estimate"), "analysis"),
    **dict.fromkeys(("restore", "sync"), "backup"),
    "up": "serve",
    "crawl": "run",
    "follow": "watch",
    "reparse": "archive",
}


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"steamstore {__version__}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version and exit.")
    ] = False,
) -> None:
    """Keep a fresh copy of the Steam store's catalogue and price history."""


def build(names: list[str]) -> typer.Typer:
    app = typer.Typer(
        callback=_root, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False
    )
    for name in names:
        command = getattr(import_module(f"steamstore.cli.{_MODULES.get(name, name)}"), name)
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name)
        else:
            # `crawl` passes its options on to Scrapy.
            app.command(name, context_settings={"ignore_unknown_options": name == "crawl"})(command)
    return app


def _overview() -> typer.Typer:
    """Lists the commands and runs none: enough for `--help`, `--version` and a misspelt name."""
    app = build([])
    for group, summaries in _SUMMARIES.items():
        for name, summary in summaries.items():
            app.command(name, help=summary, rich_help_panel=group)(lambda: None)
    return app


def main() -> None:
    # At the default threshold, the garbage collector takes a large share of the time spent on imports.
    gc.set_threshold(50_000, 20, 20)
    asked = next((word for word in sys.argv[1:] if word != "--"), "")
    try:
        with _checked_output():
            app = build([asked]) if asked in COMMANDS else _overview()
            app(prog_name="steamstore")
    except SteamstoreError as error:
        sys.exit(f"steamstore: {printable(str(error))}")
    finally:
        # Skip the collection at exit, which takes a tenth of a short command's time.
        gc.freeze()


@contextmanager
def _checked_output() -> Iterator[None]:
    """Turn a failed write to standard output, as on a full disk, into a one-line error."""
    stream = sys.__stdout__
    if stream and stream is sys.stdout and isinstance(stream.buffer, io.RawIOBase):
        # Under PYTHONUNBUFFERED, print() would silently drop the rest of a short write.
        sys.stdout = os.fdopen(stream.fileno(), "w", 1, stream.encoding, stream.errors, closefd=False)
    try:
        try:
            yield
        finally:
            print(end="", flush=True)
    except OSError as error:
        if error.errno not in (errno.EPIPE, errno.ENOSPC, errno.EFBIG, errno.EDQUOT):
            raise
        # The interpreter must not flush the same text again as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        # A reader that has seen enough, as `head` does, is no failure.
        if error.errno != errno.EPIPE:
            raise SteamstoreError(
                f"cannot write {error.filename or 'the output'}: {error.strerror}"
            ) from None
