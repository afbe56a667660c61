"""`steamstore backup`."""

from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from steamstore.cli.data_options import Demo, load_config
from steamstore.errors import InputError
from steamstore.storage.database import Database


def backup(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="Where to write it, such as steamstore.zip.")],
    demo: Demo = False,
) -> None:
    """Save the whole database in one portable file. It is safe during a crawl."""
    from steamstore.backup.saving import back_up

    config = load_config(demo)
    with closing(Database(config.database_url)) as database:
        # An empty backup must not replace a good one because of a wrong setting.
        if not database.exists():
            raise InputError(f"there is nothing to back up in {database.name}")
        database.upgrade()
        manifest = back_up(database, file, config.clock.now())
    print(f"Saved {manifest.rows:,} rows in {file} ({file.stat().st_size / 2**20:,.1f} MiB)")
