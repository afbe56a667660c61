"""`steamstore changes`."""

from typing import Annotated

import typer

from steamstore.cli.data_options import AsJson, Country, Demo, Limit, OfKind, PageNumber, open_data
from steamstore.cli.printing import CHANGED_TEXT, amount, minute
from steamstore.cli.results import print_page
from steamstore.items import Kind
from steamstore.storage import queries
from steamstore.storage.queries import Change, ChangeType

COLUMNS = ("When", "Change", "Product", "Title", "In", "Was", "Price", CHANGED_TEXT)


def changes(
    since: Annotated[
        str, typer.Option(metavar="WHEN", help="12h, 7d, 2w, yesterday, 2026-03-01 or a UTC time.")
    ] = "1d",
    only: Annotated[
        list[ChangeType] | None, typer.Option(case_sensitive=False, help="Only this change. May be repeated.")
    ] = None,
    kind: OfKind = None,
    country: Country = None,
    limit: Limit = 100,
    page: PageNumber = 1,
    as_json: AsJson = False,
    demo: Demo = False,
    hide_own_subs: Annotated[
        bool | None,
        typer.Option(
            "--hide-own-subs/--show-own-subs", help="By default a table hides them, and JSON does not."
        ),
    ] = None,
) -> None:
    """List new, removed, returned, repriced, released, delayed and renamed products, the latest first."""
    if hide_own_subs is None:
        hide_own_subs = not as_json and kind is not Kind.SUB
    with open_data(demo) as data:
        moment = queries.read_moment(since, data.config.clock.now())
        found = data.database.read(
            queries.changes,
            moment,
            types=only or list(ChangeType),
            kind=kind,
            country=country,
            page=page,
            per_page=limit,
            hide_own_subs=hide_own_subs,
        )
        nothing = f"Nothing has changed since {minute(moment)} UTC."
        print_page(data, found, COLUMNS, _row, as_json=as_json, if_none=nothing)


def _row(change: Change) -> tuple[object, ...]:
    prices = (
        amount(change.earlier_final, change.earlier_currency),
        amount(change.price_final, change.currency),
    )
    return (
        *(minute(change.happened_at), change.change, f"{change.kind}/{change.id}", change.title),
        change.country,
        *([price or "not sold" for price in prices] if change.country else ["", ""]),
        change.before and f"{change.before} -> {change.after}",
    )
