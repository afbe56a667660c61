"""`steamstore archive`."""

from typing import Annotated

import typer

from steamstore.archive import pruning
from steamstore.archive.folders import Folders
from steamstore.cli.data_options import Demo, load_config

archive = typer.Typer(no_args_is_help=True, help="Look after the archive of raw pages.")


@archive.command()
def prune(
    days: Annotated[int, typer.Option(min=0, metavar="N", help="Keep the zips of the last N days.")],
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only count what would be removed.")] = False,
    demo: Demo = False,
) -> None:
    """Remove old zips from the archive, and from the folder of those that a feed has processed."""
    config = load_config(demo)
    pruned = pruning.prune(Folders(config.data_dir), config.clock, days, dry_run=dry_run)
    print(f"Zips {'to remove' if dry_run else 'removed'}: {pruned.zips:,} ({pruned.size / 2**20:,.1f} MiB)")
