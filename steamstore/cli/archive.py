"""The commands for archived pages: `archive prune` removes old ones, and `reparse` reads them again."""

from contextlib import closing
from datetime import datetime
from typing import Annotated

import typer
from rich.console import Console

from steamstore.archive import pruning
from steamstore.archive.feed.consumer import Consumer, reparse_list
from steamstore.archive.folders import Folders
from steamstore.archive.replay import Replay, reparse_archive
from steamstore.catalogue.search import read_moment
from steamstore.cli.data_options import Demo, load_config
from steamstore.cli.printing import note
from steamstore.errors import InputError, SteamstoreError
from steamstore.frontier.connection import redis_for
from steamstore.operations.runs.data_origin import claim_database
from steamstore.storage.database import Database

archive = typer.Typer(no_args_is_help=True, help="Look after the archive of raw pages.")

_REPARSE_LABELS = {
    "new": "New observations",
    "corrected": "Corrections",
    "unreadable": "Pages that cannot be read, which changed nothing",
    "held_back": "Pages held back, in whole or in part, by the guard (STEAMSTORE_GUARD_SHARE=1 admits them)",
}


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


def reparse(
    since: Annotated[
        str | None, typer.Option(metavar="DATE", help="Only pages since 2026-03-01, 7d or a UTC time.")
    ] = None,
    list_name: Annotated[
        str | None,
        typer.Option("--list", metavar="NAME", help="Consume this Redis list, which `feed` fills."),
    ] = None,
    demo: Demo = False,
) -> None:
    """Run today's parsers over the archived pages, and correct what was misread."""

    if since is not None and list_name is not None:
        raise InputError("--since is for the archive's zips: a list is always consumed whole")
    config = load_config(demo)
    start = datetime.min if since is None else read_moment(since, config.clock.now())  # noqa: DTZ901
    with closing(Database.open(config.database_url)) as database, Console(stderr=True).status("") as status:
        database.write(claim_database, config)
        replay = Replay(database, config, note)
        tally = replay.tally

        def tick() -> None:
            if tally["pages"] % 20 == 1:
                status.update(f"{tally['pages']:,} pages, {tally['corrected']:,} corrections")

        if list_name is None:
            reparse_archive(replay, config, start, tick)
        else:
            with closing(redis_for(config)) as redis:
                consumer = Consumer(redis, list_name, config.lease_seconds)
                redis.open()
                reparse_list(replay, consumer, note, tick)
    print(f"Pages reparsed: {tally['pages']:,}")
    for name, label in _REPARSE_LABELS.items():
        if tally[name] or (name == "corrected" and tally["pages"]):
            print(f"{label}: {tally[name]:,}")
    if tally["set_aside"]:
        print(f"Entries set aside on the list {consumer.dead_letters}: {tally['set_aside']:,}")
    if list_name is None and since is None and not tally["pages"] + tally["faults"]:
        note(
            f"{Folders(config.data_dir).zips} holds no pages. Workers keep them with STEAMSTORE_ARCHIVE=true."
        )
    if tally["faults"]:
        raise SteamstoreError(f"the rest was reparsed, but not the {tally['faults']:,} reported above")
