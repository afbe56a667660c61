"""`steamstore restore`."""

from pathlib import Path
from typing import Annotated

import typer

from steamstore.cli.data_options import Demo, load_config


def restore(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A file that `steamstore backup` wrote.")],
    force: Annotated[bool, typer.Option("--force", help="Replace the data that the database has.")] = False,
    demo: Demo = False,
) -> None:
    """Load a backup into an empty SQLite, PostgreSQL or SQL Server database."""
    from steamstore.backup import restoring

    manifest = restoring.restore(load_config(demo), file, force=force)
    print(f"Restored {manifest.rows:,} rows, as they were at {manifest.made_at:%Y-%m-%d %H:%M} UTC")
