"""`steamstore export`."""

import sys
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from steamstore.cli.data_options import Data, with_filters
from steamstore.cli.printing import note
from steamstore.errors import InputError
from steamstore.exports import Format, export_to
from steamstore.exports.atomic import replacing
from steamstore.items import Kind
from steamstore.storage.queries import Filters

_SUFFIXES = {"": Format.CSV, ".ndjson": Format.JSONL, **{f".{each}": each for each in Format}}


@with_filters
def export(
    data: Data,
    filters: Filters,
    file_format: Annotated[
        Format | None,
        typer.Option("--format", "-f", case_sensitive=False, help="By default the file's ending, or csv."),
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="FILE", readable=False, help="By default standard output."),
    ] = None,
    history: Annotated[bool, typer.Option("--history", help="Export price history, not products.")] = False,
) -> None:
    """Write products or their price history as CSV, JSON Lines or Parquet. Apps, unless --kind is given."""
    filters = replace(filters, kind=filters.kind or Kind.APP)
    file_format = file_format or _SUFFIXES.get(output.suffix.lower() if output else "")
    if file_format is None:
        raise InputError(f"the ending of {output} names no format: add --format {'|'.join(Format)}")
    if output is None or output == Path("-"):
        if file_format is Format.PARQUET and sys.stdout.isatty():
            raise InputError("Parquet is not text: add --output FILE, or redirect the output")
        rows = _to_standard_output(data, filters, file_format, history)
    else:
        if output.resolve() == Path(data.database.engine.url.database or "").resolve():
            raise InputError(f"{output} is the database itself: choose another file")
        with replacing(output) as file:
            rows = export_to(file, file_format, data.database, data.config, filters, history=history)
        note(f"Wrote {rows:,} {'row' if rows == 1 else 'rows'} to {output}.")
    if not rows:
        data.explain_if_empty()


def _to_standard_output(data: Data, filters: Filters, file_format: Format, history: bool) -> int:
    try:
        rows = export_to(sys.stdout.buffer, file_format, data.database, data.config, filters, history=history)
        sys.stdout.buffer.flush()
    except BrokenPipeError:
        raise
    except OSError as error:
        raise InputError(f"cannot write to standard output: {error.strerror or error}") from None
    return rows
