"""Finds the subcommand, and turns an expected failure into one line and an exit code."""

import gc
import os
import sys
from importlib import import_module
from importlib.util import find_spec
from typing import Annotated

import typer

from steamstore import __version__
from steamstore.errors import SteamstoreError
from steamstore.text import printable

# Each is a module of this package that holds a function, or a Typer group, of the same name.
COMMANDS = (
    *("up", "run", "plan", "crawl", "search", "show", "deals", "changes", "similar", "compare", "market"),
    *("export", "watch", "follow", "serve", "status", "doctor", "backup", "restore", "sync", "jobs"),
    *("parse", "reparse", "archive"),
)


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
        command = getattr(import_module(f"steamstore.cli.{name}"), name)
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name)
        else:
            # `crawl` passes its options on to Scrapy.
            app.command(name, context_settings={"ignore_unknown_options": name == "crawl"})(command)
    return app


def main() -> None:
    # Imports make objects that stay, and collecting among them is a tenth of the start-up.
    gc.set_threshold(20_000, 20, 20)
    asked = [name for name in sys.argv[1:2] if name in COMMANDS]
    try:
        build(asked or [name for name in COMMANDS if find_spec(f"steamstore.cli.{name}")])(
            prog_name="steamstore"
        )
    except SteamstoreError as error:
        sys.exit(f"steamstore: {printable(str(error))}")
    except BrokenPipeError:
        # The reader has seen enough, as `head` does; the interpreter must not flush to it again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
