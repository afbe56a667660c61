"""`steamstore export`: writes the matching products, or their price history, to a file."""

import sys
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer

from steamstore.catalogue.exports import Format, Layout, export_to
from steamstore.catalogue.exports.output import standard_output
from steamstore.catalogue.exports.streaming import read_period
from steamstore.catalogue.search import Filters, default_country, with_default_country
from steamstore.catalogue.search.matching import LATEST_PRICE_HELP, usual_currency
from steamstore.cli.data_options import Currency, Data, with_filters
from steamstore.cli.printing import day, note
from steamstore.config import read_words
from steamstore.errors import InputError
from steamstore.items import Kind
from steamstore.storage.field_history import known_since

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
    latest_price: Annotated[bool, typer.Option("--latest-price", help=LATEST_PRICE_HELP)] = False,
    as_of: Annotated[
        str | None,
        typer.Option(metavar="DATE", help="As it stood at the end of this UTC day, or at this time."),
    ] = None,
    since: Annotated[
        str | None,
        typer.Option(metavar="WHEN", help="Only what has changed since 7d, yesterday or 2026-03-01."),
    ] = None,
    columns: Annotated[str, typer.Option(metavar="NAMES", help="Only these, such as id,title,tags.")] = "",
    currency: Currency = None,
    layout: Annotated[
        Layout, typer.Option(case_sensitive=False, help="fronkon is the FronkonGames data set's columns.")
    ] = Layout.STEAMSTORE,
) -> None:
    """Write products or their price history as CSV, JSON Lines or Parquet. Apps, unless --kind is given."""
    filters = replace(filters, kind=filters.kind or Kind.APP)
    period = read_period(since, as_of, data.config.clock.now())
    options: dict[str, Any] = {"history": history, "columns": read_words(columns), "period": period}
    options["currency"] = currency
    if layout is Layout.FRONKON:
        if history or latest_price or columns or currency or filters.kind is not Kind.APP:
            raise InputError(
                "--layout fronkon has fixed columns, for apps in one country: "
                "leave out --history, --latest-price, --columns, --currency and --kind"
            )
        filters = _in_dollars_if_possible(data, filters)
    elif not (history or latest_price):
        filters = data.database.read(with_default_country, data.config, filters)
    file_format = file_format or _SUFFIXES.get(output.suffix.lower() if output else "")
    if file_format is None:
        raise InputError(f"the ending of {output} names no format: add --format {'|'.join(Format)}")
    if output is None or output == Path("-"):
        if file_format is Format.PARQUET and sys.stdout.isatty():
            raise InputError("Parquet is not text: add --output FILE, or redirect the output")
        with standard_output() as file:
            rows = export_to(file, file_format, data.database, data.config, filters, layout=layout, **options)
    else:
        with data.output_file(output) as file:
            rows = export_to(file, file_format, data.database, data.config, filters, layout=layout, **options)
        note(f"Wrote {rows:,} {'row' if rows == 1 else 'rows'} to {output}.")
    if not rows:
        data.explain_if_empty()
    if as_of and not history:
        _explain_history(data, filters.kind or Kind.APP)


def _in_dollars_if_possible(data: Data, filters: Filters) -> Filters:
    """The FronkonGames data set has US prices, and no column for another currency's name."""
    us_first = replace(data.config, countries=("US", *data.config.countries))
    country = filters.country or data.database.read(default_country, us_first) or "US"
    if (currency := data.database.read(usual_currency, country)) != "USD":
        note(f"Price is in {currency}, where the FronkonGames data set has US dollars.")
    return replace(filters, country=country)


def _explain_history(data: Data, kind: Kind) -> None:
    fields_by_day = defaultdict(list)
    for name, moment in data.database.read(known_since, kind).items():
        fields_by_day[day(moment)].append(name)
    for first_day, names in sorted(fields_by_day.items()):
        note(f"Known from {first_day} at the earliest: {', '.join(names)}.")
    note(
        "Prices, review counts and is_active are known from each product's first sighting. "
        "The columns without a history are empty."
    )
