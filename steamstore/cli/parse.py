"""`steamstore parse`: saved pages in, JSON lines out."""

import json
import sys
from dataclasses import asdict, fields
from datetime import date, datetime
from pathlib import Path
from typing import Annotated

import typer

from steamstore.errors import InputError
from steamstore.items import Outcome, Product, Reading
from steamstore.steam.document import MAX_PAGE_BYTES, parse_html
from steamstore.steam.pages import read_page
from steamstore.text import printable


def parse(
    files: Annotated[
        list[Path], typer.Argument(metavar="FILE...", help="Saved store pages.", readable=False)
    ],
) -> None:
    """Print one JSON record for each saved page, in order."""
    has_failed = False
    for path in files:
        try:
            reading = read_page(parse_html(_read(path)))
        except InputError as error:
            has_failed = True
            print(f"steamstore: {printable(f'{path}: {error}')}", file=sys.stderr)
            # The file keeps its line, so that records still pair up with arguments.
            reading = Reading(outcome=Outcome.UNRECOGNIZED, reason=str(error))
        print(json.dumps(_record(reading), default=_iso))
    if has_failed:
        raise typer.Exit(1)


def _read(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            body = file.read(MAX_PAGE_BYTES + 1)
    except OSError as error:
        raise InputError(f"the file cannot be read: {error.strerror}") from None
    if len(body) > MAX_PAGE_BYTES:
        raise InputError(f"the file is larger than {MAX_PAGE_BYTES >> 20} MB")
    return body


def _record(reading: Reading) -> dict[str, object]:
    """Every record has every field, so that a table made of them has one shape."""
    record: dict[str, object] = {"outcome": reading.outcome, "reason": reading.reason}
    if reading.product:
        return record | asdict(reading.product)
    kind, number = reading.key or (None, None)
    blank = dict.fromkeys(field.name for field in fields(Product))
    return record | blank | {"kind": kind, "id": number, "country": reading.country}


def _iso(moment: date) -> str:
    return moment.isoformat() + ("Z" if isinstance(moment, datetime) else "")
