"""`steamstore parse`: saved pages in, JSON lines out."""

import json
import sys
from collections.abc import Iterator
from contextlib import closing
from dataclasses import asdict, fields, replace
from datetime import date, datetime
from pathlib import Path
from typing import Annotated

import typer

from steamstore.archive.reader import Zip
from steamstore.archive.warc import decode
from steamstore.config import Config
from steamstore.errors import ArchiveError, InputError, ShapeError
from steamstore.items import Listing, Outcome, Product, Reading
from steamstore.steam.countries import country_code
from steamstore.steam.document import MAX_PAGE_BYTES, parse_html
from steamstore.steam.interpreter import interpret
from steamstore.steam.pages.reading import read_page, served_at, served_country
from steamstore.steam.response import Page, Purpose
from steamstore.steam.routes.search import read_rows, read_search_results
from steamstore.text import printable

_ZIP_SIGNATURE = b"PK\3\4"


def parse(
    files: Annotated[
        list[Path],
        typer.Argument(
            metavar="FILE...", help="Saved store pages, or zips of `audit --save`.", readable=False
        ),
    ],
    rows: Annotated[
        bool, typer.Option("--rows", help="Read search pages or replies, and print a record for each row.")
    ] = False,
    country: Annotated[
        str | None, typer.Option(help="The country that was asked for. Its currency is then checked.")
    ] = None,
    fetched_at: Annotated[
        datetime | None,
        typer.Option(
            formats=["%Y-%m-%d", "%Y-%m-%dT%H:%M:%S", "%Y-%m-%dT%H:%M:%SZ"],
            metavar="DATE",
            help="When the page was saved, in UTC, to give a sale's end its year. "
            "By default, the time that the page gives, or else now.",
        ),
    ] = None,
) -> None:
    """Print one JSON record for each saved page, in order."""
    country = country_code(country) if country is not None else None
    now = Config.load().clock.now()
    has_failed = False
    for path in files:
        try:
            if path.is_file() and _read(path, len(_ZIP_SIGNATURE)) == _ZIP_SIGNATURE:
                records = list(_zip_records(path))
            elif len(body := _read(path, MAX_PAGE_BYTES + 1)) > MAX_PAGE_BYTES:
                raise InputError(f"the file is larger than {MAX_PAGE_BYTES >> 20} MB")
            elif rows:
                records = list(_row_records(body, country, fetched_at, now))
            else:
                records = [_page_record(body, country, fetched_at, now)]
        except (InputError, ShapeError, ArchiveError) as error:
            has_failed = True
            print(f"steamstore: {printable(f'{path}: {error}')}", file=sys.stderr)
            # A page keeps its line, so that records still pair up with arguments.
            records = [] if rows else [_record(Reading(outcome=Outcome.UNRECOGNIZED, reason=str(error)))]
        for record in records:
            print(json.dumps(record, default=_iso))
    if has_failed:
        raise typer.Exit(1)


def _page_record(
    body: bytes, country: str | None, fetched_at: datetime | None, now: datetime
) -> dict[str, object]:
    document = parse_html(body)
    fetched_at = fetched_at or served_at(document) or now
    return _record(read_page(document, country=country, fetched_at=fetched_at))


def _row_records(
    body: bytes, country: str | None, fetched_at: datetime | None, now: datetime
) -> Iterator[dict[str, object]]:
    if body.lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"{"):
        document = read_search_results(body).document
    else:
        document = parse_html(body)
        if not document.is_whole():
            raise ShapeError("the page is cut short")
        if not (document.refusal or document.root.css_first(".search_result_row, #search_results")):
            raise ShapeError("the file is not a search page or reply")
    today = (fetched_at or served_at(document) or now).date()
    return map(_listing_record, read_rows(document, served_country(document) or country, today=today))


def _zip_records(path: Path) -> Iterator[dict[str, object]]:

    with closing(Zip(path)) as archive:
        for member in (each for each in archive.members if not each.filename.endswith(".json")):
            page = decode(archive.read(member))
            origin = {"source": "page" if page.purpose is Purpose.SCAN else page.purpose, "url": page.url}
            yield from (record | origin for record in _reply_records(page))


def _reply_records(page: Page) -> Iterator[dict[str, object]]:
    """What is read from a reply today: a record for a page, or one for each product of a route's."""

    unread = Reading(outcome=Outcome.UNRECOGNIZED, reason=f"HTTP {page.status}")
    if page.status != 200:
        unread.key = page.asked[0] if page.purpose is Purpose.SCAN else None
        yield _record(unread)
    elif page.purpose is Purpose.SCAN:
        yield _page_record(page.body, page.country, page.fetched_at, page.fetched_at)
    else:
        try:
            sweeps = interpret(page).findings.sweeps
        except ShapeError as error:
            yield _record(replace(unread, reason=str(error)))
        else:
            yield from (_listing_record(each) for sweep in sweeps for each in sweep.listings if each.product)


def _listing_record(listing: Listing) -> dict[str, object]:
    record = _record(Reading(outcome=Outcome.OK, product=listing.product))
    if listing.unconfirmed_price:
        record["price_final"], record["currency"] = listing.unconfirmed_price
    return record | {"price_claim": listing.price_claim}


def _read(path: Path, size: int) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(size)
    except OSError as error:
        raise InputError(f"the file cannot be read: {error.strerror}") from None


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
