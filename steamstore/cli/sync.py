"""`steamstore sync`."""

from contextlib import closing
from typing import Annotated

import typer

from steamstore.errors import InputError, SteamstoreError


def sync(
    missed: Annotated[
        bool, typer.Option("--missed", help="Write only the documents that are out of date.")
    ] = False,
) -> None:
    """Rebuild every RavenDB document from SQL."""
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    from steamstore.config import Config
    from steamstore.storage.database import Database
    from steamstore.storage.projection import Projection, count_stale
    from steamstore.storage.ravendb import RavenDB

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
