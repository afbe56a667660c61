"""`steamstore history import`, and its `--undo`."""

import signal
from itertools import count
from pathlib import Path
from typing import Annotated

import typer

from steamstore.cli.data_options import Demo, open_data
from steamstore.cli.printing import note, print_line
from steamstore.errors import InputError, SteamstoreError
from steamstore.operations.history.merging import Outcome, import_history, undo_import
from steamstore.operations.history.reading import DateOrder, HistoryReader
from steamstore.steam.countries import country_code

MAX_NAMED_ROWS = 1000

history = typer.Typer(no_args_is_help=True, help="Import past prices from a file.")


@history.command("import")
def import_(
    file: Annotated[
        Path | None,
        typer.Argument(
            metavar="FILE", help="An `export --history`, or a table of id, date, country and price."
        ),
    ] = None,
    undo: Annotated[bool, typer.Option("--undo", help="Take the last import out again.")] = False,
    country: Annotated[str | None, typer.Option(metavar="CC", help="For the rows that name none.")] = None,
    date_order: Annotated[
        DateOrder | None, typer.Option(case_sensitive=False, help="How to read a date such as 01/02/2025.")
    ] = None,
    demo: Demo = False,
) -> None:
    """Merge past prices into the history. Nothing that was observed changes, and no alert is sent."""
    refused = count()

    def refuse(place: str, reason: str) -> None:
        if next(refused) < MAX_NAMED_ROWS:
            note(f"{place}: {reason}")

    with open_data(demo) as data:
        if undo:
            name, rows = undo_import(data.database, data.config, file)
            print_line(f"Prices taken out: {rows:,}, from {name}")
            return
        if not file:
            raise InputError("name the file to import")
        reader = HistoryReader(data.config.clock.now(), country and country_code(country), date_order)
        # An import that is stopped takes itself out, as on Ctrl-C.
        earlier = signal.signal(signal.SIGTERM, signal.default_int_handler)
        try:
            counts = import_history(data.database, data.config, file, reader, refuse)
        finally:
            signal.signal(signal.SIGTERM, earlier)
    print_line(f"Prices added: {counts[Outcome.ADDED] + counts[Outcome.WAITING]:,}")
    for outcome, words in (
        (Outcome.WAITING, "Of those, for products not yet priced in that country, which count once they are"),
        (Outcome.KNOWN, "Known already"),
        (Outcome.TOO_NEW, "Left out as newer than our last look (import again after the next crawl)"),
    ):
        if counts[outcome]:
            print_line(f"{words}: {counts[outcome]:,}")
    if total := counts[Outcome.REFUSED]:
        named = f" (the first {MAX_NAMED_ROWS:,} are named above)" if total > MAX_NAMED_ROWS else ""
        raise SteamstoreError(f"rows refused: {total:,}{named}")
