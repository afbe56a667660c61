"""`steamstore market`."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Annotated

import typer

from steamstore.catalogue.analysis.market import Market, describe_market
from steamstore.catalogue.analysis.market.spreads import FEWEST_GAMES, Spread, format_share
from steamstore.catalogue.analysis.market.tags import SHOWN_TAGS, most_reviewed_tags
from steamstore.catalogue.exports.output import standard_output
from steamstore.catalogue.search import Filters
from steamstore.cli.data_options import AsJson, Data, with_filters
from steamstore.cli.printing import (
    CONVERTED,
    DIFFERENCE,
    amount,
    difference,
    note,
    print_json,
    print_line,
    print_table,
    rating,
)
from steamstore.errors import InputError
from steamstore.money import format_converted

RECENT_MONTHS = 12
LONGEST_BAR = 30

Output = Annotated[
    Path | None,
    typer.Option("--output", "-o", metavar="FILE", readable=False, help="Write the report as one HTML file."),
]


@with_filters
def market(data: Data, filters: Filters, as_json: AsJson = False, output: Output = None) -> None:
    """Report on the matching apps: what they earn, their rivals, tags, languages, prices and sales."""
    if as_json and output:
        raise InputError("--output writes HTML: leave out --json, or redirect it to a file with >")
    found = data.database.read(describe_market, data.config, filters)
    if as_json:
        print_json(found)
    elif output:
        _write_file(data, found, filters, output)
    elif found.total:
        _print_market(found)
    if not found.total and not data.explain_if_empty():
        note("No product matches.")


def _write_file(data: Data, found: Market, filters: Filters, output: Path) -> None:
    # Here, so that the other forms do not wait for the web framework to load.
    from steamstore.web.market_report import report_file

    if not found.total:
        # A mistyped tag must not replace yesterday's report with an empty one.
        raise InputError(f"no product matches, so {output} is not written")
    text = report_file(found, filters, data.config.clock.today(), is_demo=data.is_demo)
    is_piped = output == Path("-")
    with standard_output() if is_piped else data.output_file(output) as file:
        file.write(text.encode())
    if not is_piped:
        note(f"Wrote the report to {output}.")


def _print_market(found: Market) -> None:
    print_table(("", ""), _summary(found))
    if found.prices_note:
        print_line(found.prices_note)
    _print_earnings(found)
    _print_games(found)
    _print_tags(found)
    _print_languages(found)
    _print_regions(found)
    _print_sale_lift(found)
    _print_spreads(found)
    note(f"A figure that rests on fewer than {FEWEST_GAMES} games is left out.")


def _print_earnings(found: Market) -> None:
    if found.earnings is None:
        return
    years = [found.earnings, *found.earnings_by_year]
    first, levels = ("Released", "Games"), ("Median", "Top quarter", "Top tenth")
    reviews, revenue = found.earnings.reviews, found.earnings.estimated_revenue
    print_table(
        (*first, *levels, *(each.heading for each in reviews.shares)),
        ((row.year or "All", f"{row.games:,}", *row.reviews.written(), *row.reviews.shares) for row in years),
        "Reviews of paid games",
    )
    print_table(
        (*first, *levels),
        ((row.year or "All", f"{row.games:,}", *row.estimated_revenue.written()) for row in years),
        "Estimated gross revenue of paid games",
    )
    print_table(
        (*first, *(each.heading for each in revenue.shares)),
        ((row.year or "All", f"{row.games:,}", *row.estimated_revenue.shares) for row in years),
        "Share of paid games that reach an estimated gross revenue",
    )


def _print_games(found: Market) -> None:
    leaders = (
        (game.key, game.title, game.review_count_text, rating(game), each.estimated_revenue)
        for each in found.leaders
        for game in [each.product]
    )
    columns = ("Product", "Title", "Reviews", "Rating", "Revenue")
    print_table(columns, leaders, f"Leading games of {found.games:,}, with estimated gross revenue")
    if found.earnings or any(each.estimated_revenue for each in found.leaders):
        print_line(found.revenue_note)
    rivals = [
        (due.period, each.product.key, each.product.title, each.wishlist_rank, each.slips)
        for due in found.rivals.periods
        for each in due.games
    ]
    heading = (
        f"Announced rivals ({found.rivals.listed:,} of {found.rivals.count:,}), with their wishlist rank"
    )
    print_table(("Due", "Product", "Title", "Rank", "Slips"), rivals, heading)
    if rivals:
        print_line(found.rivals_note)


def _print_tags(found: Market) -> None:
    for heading, tags in (
        ("Commonest tags that go with it (--json has all)", found.tags[:SHOWN_TAGS]),
        ("Most reviewed tags that go with it", most_reviewed_tags(found.tags)),
    ):
        rows = (
            (tag.name, tag.games_text, tag.median_text and f"{tag.median_text} of {tag.median_of:,} games")
            for tag in tags
        )
        print_table(("Tag", "Games", "Median reviews"), rows, heading)


def _print_languages(found: Market) -> None:
    if found.languages:
        rows = (
            (each.name, format_share(each.share), format_share(each.supported_share))
            for each in found.languages
        )
        heading = f"Languages of the reviews of {found.languages[0].games:,} games"
        print_table(("Language", "Share", "Supported"), rows, heading)
        print_line(found.languages_note)


def _print_regions(found: Market) -> None:
    if found.regions:
        rows = (
            (
                *(each.country, f"{each.games:,}", amount(each.median_price, each.currency)),
                *(
                    each.rates_date and format_converted(each.price_converted, found.currency),
                    difference(each.difference_percent),
                ),
            )
            for each in found.regions
        )
        columns = ("Country", "Games", "Median", CONVERTED, DIFFERENCE)
        print_table(columns, rows, f"Prices by region, against {found.country}")
        print_line(found.regions_note)


def _print_sale_lift(found: Market) -> None:
    if found.sale_lift:
        rows = (
            (f"{each.discount}%", f"{each.ratio:.1f}", each.sales, each.games) for each in found.sale_lift
        )
        print_table(("Off", "Ratio", "Sales", "Games"), rows, "What a sale does")
        print_line(found.sale_lift_note)


def _print_spreads(found: Market) -> None:
    recent = ((f"{each.month:%b %Y}", each.count) for each in found.releases[-RECENT_MONTHS:])
    _print_bars("Releases a month (--json has every month)", "Month", recent)
    _print_bars("Coming", "Due", ((each.period, each.count) for each in found.upcoming.periods))
    if found.upcoming.count > found.rivals.listed:
        next_releases = ((each.key, each.title, each.release_date) for each in found.upcoming.next)
        print_table(("Product", "Title", "Due"), next_releases, "Next releases")
    for heading, spread in (
        (f"Regular prices in {found.country}", found.price),
        ("Positive reviews", found.rating),
        ("Numbers of reviews", found.reviews),
    ):
        if spread.count >= FEWEST_GAMES:
            _print_bars(heading, "Range", ((band.label, band.count) for band in spread.bands))
    if partial := found.reviews.partial_count:
        note(f"Only one language's reviews are known for {partial:,}, which may belong in a higher range.")


def _summary(found: Market) -> Iterator[tuple[str, str]]:
    if found.crawled_on:
        yield "Crawled on", str(found.crawled_on)
    counts = {
        "Matching": found.total,
        "Released": found.released,
        "Coming": found.upcoming.count,
        "Free": found.free,
    }
    yield from ((name, f"{count:,}") for name, count in counts.items())
    yield from _median("Median price", found.price, lambda price: amount(price, found.currency))
    yield from _median("Median rating", found.rating, "{}%".format)
    yield from _median("Median reviews", found.reviews, "{:,}".format)
    if found.earnings:
        basis = f"(estimate, of {found.earnings.games:,} paid games)"
        if found.median_copies_sold:
            yield "Median copies sold", f"{found.median_copies_sold} {basis}"
        yield "Median gross revenue", f"{found.earnings.estimated_revenue.median} {basis}"


def _median(name: str, spread: Spread, write: Callable[[int], str]) -> Iterator[tuple[str, str]]:
    if spread.median is not None:
        lower, median, upper = spread.written(write)
        yield name, f"{median} (of {spread.count:,}; the middle half: {lower} to {upper})"


def _print_bars(heading: str, name: str, counts: Iterable[tuple[str, int]]) -> None:
    pairs = list(counts)
    most = max([1, *(count for _, count in pairs)])
    rows = ((label, f"{count:,}", "█" * -(-LONGEST_BAR * count // most)) for label, count in pairs)
    print_table((name, "Count", ""), rows, heading)
