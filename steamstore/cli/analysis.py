"""The commands that analyse single games: `similar`, `compare` and `estimate`."""

from collections.abc import Iterator
from itertools import zip_longest
from typing import Annotated

import typer

from steamstore.catalogue.analysis import copies
from steamstore.catalogue.analysis.compare import Compared, SideBySide, compare_products
from steamstore.catalogue.analysis.copies import estimate_label
from steamstore.catalogue.analysis.similar import (
    DEFAULT_LIMIT,
    MAX_LIKED_TAGS,
    MAX_LIMIT,
    SimilarGame,
    SimilarSort,
    games_like,
    in_order,
    similar_games,
)
from steamstore.catalogue.currencies import cheapest_first, convert
from steamstore.catalogue.search import CountryPrice, Filters
from steamstore.cli.data_options import (
    AsJson,
    BareKind,
    Country,
    Currency,
    Data,
    Demo,
    Reverse,
    open_data,
    with_filters,
)
from steamstore.cli.printing import (
    CONVERTED,
    DIFFERENCE,
    PRICE_SEEN,
    age_of,
    amount,
    converted,
    day,
    difference,
    note,
    note_rates,
    percent,
    price_of,
    print_json,
    print_line,
    print_table,
    rating,
)
from steamstore.errors import InputError
from steamstore.items import Kind
from steamstore.steam.addresses import read_reference

SIMILAR_COLUMNS = ("Product", "Title", "Match", "Price", "Reviews", "Rating", "Why", PRICE_SEEN, CONVERTED)

FIRST_MONTHS = 12

OneProduct = Annotated[str, typer.Argument(metavar="PRODUCT", help="An id such as 620, or a store address.")]


@with_filters
def similar(
    data: Data,
    filters: Filters,
    product: Annotated[
        str | None, typer.Argument(metavar="[PRODUCT]", help="An id such as 620, or a store address.")
    ] = None,
    like: Annotated[
        list[str] | None,
        typer.Option(
            metavar="TAG",
            help="In place of PRODUCT: a tag of a game that does not exist yet. "
            f"Repeat it for up to {MAX_LIKED_TAGS}, the most important first.",
        ),
    ] = None,
    limit: Annotated[
        int, typer.Option("--limit", "-n", min=1, max=MAX_LIMIT, help="Games to list.")
    ] = DEFAULT_LIMIT,
    sort: Annotated[
        SimilarSort, typer.Option(case_sensitive=False, help="The order of the games that are listed.")
    ] = SimilarSort.MATCH,
    reverse: Reverse = False,
    currency: Currency = None,
    as_json: AsJson = False,
) -> None:
    """Find the games nearest to one, or with --like to a game that does not exist yet."""
    if product is not None and like:
        raise InputError(
            "name a product or give --like, not both. Put a tag of several words in quotes; "
            "--tag narrows the games that are listed"
        )
    if product is not None:
        found = data.database.read(similar_games, data.config, read_reference(product), filters, limit)
    elif like:
        found = data.database.read(games_like, data.config, like, filters, limit)
    else:
        raise InputError("name a product, such as 620, or describe a game by its tags: --like TAG --like TAG")
    found = in_order(found, sort, reverse=reverse)
    products = [each.product for each in found.items]
    data.database.read(convert, data.config, products, data.currency(currency, as_json))
    if as_json:
        print_json(found.items)
    else:
        print_table(SIMILAR_COLUMNS, map(_similar_row, found.items))
        note_rates([each for each in products if currency or each.rates_date])
    if like and not found.items:
        note("No matching game has any of these tags.")
    elif not found.items:
        note(
            f"No matching game shares a tag with {found.title}."
            if found.tags
            else f"No tags of {found.title} are known yet."
        )


def compare(
    products: Annotated[
        list[str], typer.Argument(metavar="PRODUCT...", help="Ids such as 620 or sub/7, or store addresses.")
    ],
    kind: BareKind = Kind.APP,
    country: Country = None,
    currency: Currency = None,
    as_json: AsJson = False,
    demo: Demo = False,
) -> None:
    """Compare products: prices by country, discounts, reviews since release, languages and platforms."""
    keys = [read_reference(each, kind) for each in products]
    with open_data(demo) as data:
        found = data.database.read(
            compare_products, data.config, keys, country, data.currency(currency, as_json)
        )
    if as_json:
        print_json(found)
    else:
        _print_comparison(found)
        if any(each.copies_sold for each in found.items):
            note(f"Copies sold: {estimate_label(data.config)}")
    if command := found.history_command:
        note(f"Some have no review history yet. Fetch it with `{command}{' --demo' if demo else ''}`.")


def estimate(
    product: OneProduct,
    as_json: AsJson = False,
    demo: Demo = False,
) -> None:
    """Estimate the copies that an app has sold. STEAMSTORE_COPIES_PER_REVIEW sets your own multipliers."""
    with open_data(demo) as data:
        found = data.database.read(copies.estimate, data.config, read_reference(product))
    if as_json:
        print_json(found)
        return
    sold = found.copies_sold
    if sold:
        reviews = f"{sold.review_count:,} reviews" + (" in one language" if sold.is_lower_bound else "")
        print_line(f"{found.title}: {sold} copies, from {reviews}")
    else:
        print_line(found.title)
    print_line(found.note)


def _similar_row(game: SimilarGame) -> tuple[object, ...]:
    product = game.product
    return (
        product.key,
        game.title + (" (coming soon)" if game.is_coming_soon else ""),
        f"{game.score:.0%}",
        price_of(product),
        product.review_count_text,
        rating(product),
        game.reason,
        age_of(product),
        converted(product),
    )


def _print_comparison(found: SideBySide) -> None:
    def table(heading: str, rows: list[dict[str, object]]) -> None:
        cells = (
            (each.product.key, each.product.title, *row.values())
            for each, row in zip(found.items, rows, strict=True)
        )
        print_table(("Product", "Title", *rows[0]), cells, heading)

    table("", [_reception(each) for each in found.items])
    prices = (
        (
            each.product.key,
            each.product.title,
            price.country,
            _price(price),
            converted(price),
            difference(price.difference_percent),
        )
        for each in found.items
        for price in cheapest_first(each.prices)
    )
    print_table(("Product", "Title", "Country", "Price", CONVERTED, DIFFERENCE), prices, "Prices")
    note_rates(found.prices)
    table(f"Discounts in {found.country}", [_discounts(each) for each in found.items])
    table("Platforms and languages", [_platforms_and_languages(each) for each in found.items])
    reviewed = [each for each in found.items if each.reviews_by_month]
    columns = ("Month", *(str(each.product.key) for each in reviewed))
    print_table(columns, _first_months(reviewed), "Reviews a month since release (--json has every month)")


def _reception(each: Compared) -> dict[str, object]:
    product = each.product
    return {
        "Released": product.release_date or product.release_text,
        "Reviews": product.review_count_text,
        "Rating": rating(product),
        "Copies sold": each.copies_sold and f"{each.copies_sold} (estimate)",
    }


def _price(price: CountryPrice) -> str:
    if price.price_now is None:
        return "not sold"
    remarks = (
        price.discount_now and f"-{price.discount_now}%",
        price.sale_has_ended and "sale ended",
        price.price_days_old and f"seen {price.price_days_old} days ago",
    )
    said = ", ".join(each for each in remarks if isinstance(each, str))
    return amount(price.price_now, price.currency) + (said and f" ({said})")


def _discounts(each: Compared) -> dict[str, object]:
    found = each.discounts
    return {
        "Sales": found and found.sales,
        "Days on sale": found and f"{found.days_on_sale:,} of {found.days_observed:,}",
        "Usual": found and percent(found.usual_percent),
        "Deepest": found and percent(found.deepest_percent),
        "Latest": found and day(found.last_sale_at),
    }


def _platforms_and_languages(each: Compared) -> dict[str, object]:
    names = [language.name for language in each.product.languages]
    # A column without a name is wrapped, where a named one would be cut.
    return {
        "Platforms": ", ".join(each.product.platforms),
        "Languages": len(names) or None,
        "": ", ".join(names),
    }


def _first_months(reviewed: list[Compared]) -> Iterator[tuple[object, ...]]:
    counts = ([f"{month.count:,}" for month in each.reviews_by_month[:FIRST_MONTHS]] for each in reviewed)
    return ((number, *row) for number, row in enumerate(zip_longest(*counts)))
