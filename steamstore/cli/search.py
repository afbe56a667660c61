"""The commands that list products a page at a time: `search`, `deals` and `changes`."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Annotated, TypeVar

import typer

from steamstore.catalogue import search as queries
from steamstore.catalogue.currencies import convert
from steamstore.catalogue.search import (
    Change,
    ChangeType,
    Filters,
    ProductRecord,
    ResultPage,
    Sort,
    known_countries,
)
from steamstore.cli.data_options import (
    AsJson,
    Country,
    Currency,
    Data,
    Demo,
    Limit,
    OfKind,
    PageNumber,
    Reverse,
    SortBy,
    open_data,
    with_filters,
)
from steamstore.cli.printing import (
    CHANGED_TEXT,
    CONVERTED,
    PRICE_SEEN,
    age_of,
    amount,
    converted,
    minute,
    note,
    note_rates,
    percent,
    price_of,
    print_json,
    print_table,
    rating,
)
from steamstore.items import Kind

T = TypeVar("T")

SEARCH_COLUMNS = ("Product", "Title", "Price", "Off", "Reviews", "Rating", "Released")

DEAL_COLUMNS = ("Product", "Title", "Price", "Off", "Regular", "Lowest", "Rating", "Ends (UTC)", "Low")

CHANGE_COLUMNS = ("When", "Change", "Product", "Title", "In", "Was", "Price", CHANGED_TEXT)


@with_filters
def search(
    data: Data,
    filters: Filters,
    sort: SortBy = Sort.RELEVANCE,
    reverse: Reverse = False,
    limit: Limit = 25,
    page: PageNumber = 1,
    currency: Currency = None,
    as_json: AsJson = False,
) -> None:
    """Find products by title, tag, developer, price and more."""
    filters = replace(filters, country=filters.country or data.usual_country)
    filters = filters if as_json else filters.for_display()
    found = data.database.read(
        queries.search, data.config, filters, sort=sort, reverse=reverse, page=page, per_page=limit
    )
    _print_products(
        data, found, SEARCH_COLUMNS, _search_row, currency, as_json=as_json, if_none="No product matches."
    )


@with_filters
def deals(
    data: Data,
    filters: Filters,
    sort: SortBy = Sort.DISCOUNT,
    reverse: Reverse = False,
    limit: Limit = 25,
    page: PageNumber = 1,
    currency: Currency = None,
    as_json: AsJson = False,
) -> None:
    """List what is on sale now, the deepest discount first."""
    filters = filters if as_json else filters.for_display()
    found = data.database.read(
        queries.deals, data.config, filters, sort=sort, reverse=reverse, page=page, per_page=limit
    )
    _print_products(
        data, found, DEAL_COLUMNS, _deal_row, currency, as_json=as_json, if_none="No deal matches."
    )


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
        _print_page(data, found, CHANGE_COLUMNS, _change_row, as_json=as_json, if_none=nothing)


def _print_products(
    data: Data,
    page: ResultPage[ProductRecord],
    columns: Sequence[str],
    row: Callable[[ProductRecord], Sequence[object]],
    currency: str | None,
    *,
    as_json: bool,
    if_none: str,
) -> None:
    def whole_row(product: ProductRecord) -> Sequence[object]:
        return *row(product), age_of(product), converted(product)

    data.database.read(convert, data.config, page.items, data.currency(currency, as_json))
    _print_page(data, page, (*columns, PRICE_SEEN, CONVERTED), whole_row, as_json=as_json, if_none=if_none)
    # A reader who named no currency is not told of rates that are missing.
    note_rates([each for each in page.items if currency or each.rates_date])


def _print_page(
    data: Data,
    page: ResultPage[T],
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


def _search_row(product: ProductRecord) -> tuple[object, ...]:
    return (
        *(product.key, product.title, price_of(product), percent(product.discount_now)),
        product.review_count_text,
        rating(product),
        product.release_date or product.release_text,
    )


def _deal_row(deal: ProductRecord) -> tuple[object, ...]:
    return (
        *(deal.key, deal.title, amount(deal.price_final, deal.currency), percent(deal.discount_percent)),
        *(amount(deal.price_regular, deal.currency), amount(deal.price_lowest, deal.currency)),
        *(rating(deal), minute(deal.sale_ends_at)),
        {True: "new", False: "matched", None: "so far"}[deal.is_new_lowest] if deal.is_lowest_now else "",
    )


def _change_row(change: Change) -> tuple[object, ...]:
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
