"""A page of results, and the line under it that says where it stands among them."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from steamstore.cli.data_options import Data
from steamstore.cli.printing import note, print_json, print_table
from steamstore.storage.queries import Page, known_countries

T = TypeVar("T")


def print_page(
    data: Data,
    page: Page[T],
    columns: Sequence[str],
    row: Callable[[T], Sequence[object]],
    *,
    as_json: bool,
    if_none: str,
) -> None:
    if as_json:
        print_json(page.items)
    else:
        print_table(columns, map(row, page.items))
    if not page.total:
        if not data.explain_if_empty():
            note(if_none + _about_country(data, page.country))
    elif not page.items:
        note(f"There is no page {page.page}: the last is {page.pages}.")
    elif page.pages > 1:
        first = (page.page - 1) * page.per_page
        onward = f" Add --page {page.page + 1} for more." if page.page < page.pages else ""
        note(f"{first + 1:,} to {first + len(page.items):,} of {page.total:,}.{onward}")


def _about_country(data: Data, country: str | None) -> str:
    known = data.database.read(known_countries, data.config)
    if not country or not known or country in known:
        return ""
    return f" There are no prices for {country}, only for {', '.join(known)}: see STEAMSTORE_COUNTRIES."
