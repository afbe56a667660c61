"""The commands that copy the database: `backup` and `restore` with a file, and `sync` to RavenDB."""

from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from steamstore.cli.data_options import Demo, load_config
from steamstore.config import Config
from steamstore.errors import InputError, SteamstoreError
from steamstore.operations.backup import restoring
from steamstore.operations.backup.file import back_up
from steamstore.storage.database import Database
from steamstore.storage.documents import Projection, count_stale
from steamstore.storage.ravendb import RavenDB


def backup(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="Where to write it, such as steamstore.zip.")],
    demo: Demo = False,
) -> None:
    """Save the whole database in one portable file. It is safe during a crawl."""

    config = load_config(demo)
    with closing(Database(config.database_url)) as database:
        # An empty backup must not replace a good one because of a wrong setting.
        if not database.exists():
            raise InputError(f"there is nothing to back up in {database.name}")
        database.upgrade()
        manifest = back_up(database, file, config.clock.now())
    print(f"Saved {manifest.rows:,} rows in {file} ({file.stat().st_size / 2**20:,.1f} MiB)")


def restore(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A file that `steamstore backup` wrote.")],
    force: Annotated[bool, typer.Option("--force", help="Replace the data that the database has.")] = False,
    demo: Demo = False,
) -> None:
    """Load a backup into an empty SQLite, PostgreSQL or SQL Server database."""

    manifest = restoring.restore(load_config(demo), file, force=force)
    print(f"Restored {manifest.rows:,} rows, as they were at {manifest.made_at:%Y-%m-%d %H:%M} UTC")


def sync(
    missed: Annotated[
        bool, typer.Option("--missed", help="Write only the documents that are out of date.")
    ] = False,
) -> None:
    """Rebuild every RavenDB document from SQL."""

    config = Config.load()
    if not config.ravendb_url:
        raise InputError("set STEAMSTORE_RAVENDB_URL to the server that the documents are for")
    console = Console(stderr=True)
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with (
        closing(RavenDB(config)) as ravendb,
        closing(Database.open(config.database_url)) as database,
        Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as progress,
    ):
        projection = Projection(database, ravendb)
        projection.prepare()
        if not missed:
            # Marked first, so that workers or `--missed` finish a rebuild that is cut short.
            projection.mark_all_stale()
        bar = progress.add_task("Documents", total=database.read(count_stale))
        while projection.write_some():
            progress.update(bar, completed=projection.written)
    print(f"Documents written to {ravendb.name}: {projection.written:,}")
    if refused := projection.refused:
        raise SteamstoreError(f"RavenDB refused {len(refused):,} of the documents, such as {refused[0]}")
