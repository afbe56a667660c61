"""The `steamstore` command. Each subcommand's module is imported only when it is asked for."""

from steamstore.cli.app import main

__all__ = ["main"]
