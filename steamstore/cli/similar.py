"""`steamstore similar`."""

from typing import Annotated

import typer

from steamstore.analysis.similar import DEFAULT_LIMIT, MAX_LIMIT, SimilarGame, similar_games
from steamstore.cli.data_options import AsJson, Data, with_filters
from steamstore.cli.printing import note, price_of, print_json, print_table, rating
from steamstore.steam.addresses import read_reference
from steamstore.storage.queries import Filters

COLUMNS = ("Product", "Title", "Match", "Price", "Reviews", "Rating", "Why")


@with_filters
def similar(
    data: Data,
    filters: Filters,
    product: Annotated[str, typer.Argument(metavar="PRODUCT", help="An id such as 620, or a store address.")],
    limit: Annotated[
        int, typer.Option("--limit", "-n", min=1, max=MAX_LIMIT, help="Games to list.")
    ] = DEFAULT_LIMIT,
    as_json: AsJson = False,
) -> None:
    """Find the games nearest to one, by its tags and by Steam's own suggestions."""
    found = data.database.read(similar_games, data.config, read_reference(product), filters, limit)
    if as_json:
        print_json(found.items)
    else:
        print_table(COLUMNS, map(_row, found.items))
    if not found.items:
        note(
            f"No matching game shares a tag with {found.title}."
            if found.tags
            else f"No tags of {found.title} are known yet."
        )


def _row(game: SimilarGame) -> tuple[object, ...]:
    product = game.product
    reviews = product.review_count and f"{product.review_count:,}"
    return (
        product.key,
        game.title,
        f"{game.score:.0%}",
        price_of(product),
        reviews,
        rating(product),
        game.reason,
    )
