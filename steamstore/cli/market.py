"""`steamstore market`."""

from collections.abc import Callable, Iterable, Iterator

from steamstore.catalogue.analysis.market import Market, describe_market
from steamstore.catalogue.analysis.market.spreads import Spread
from steamstore.catalogue.search import Filters
from steamstore.cli.data_options import (
    AsJson,
    Data,
    with_filters,
)
from steamstore.cli.printing import (
    amount,
    note,
    print_json,
    print_table,
)

RECENT_MONTHS = 12
LONGEST_BAR = 30


@with_filters
def market(data: Data, filters: Filters, as_json: AsJson = False) -> None:
    """Describe the matching apps: releases a month, what is coming, and prices, ratings and reviews."""
    found = data.database.read(describe_market, data.config, filters)
    if as_json:
        print_json(found)
    elif found.total:
        _print_market(found)
    if not found.total and not data.explain_if_empty():
        note("No product matches.")


def _print_market(found: Market) -> None:
    print_table(("", ""), _summary(found))
    recent = ((f"{each.month:%b %Y}", each.count) for each in found.releases[-RECENT_MONTHS:])
    _print_bars("Releases a month (--json has every month)", "Month", recent)
    _print_bars("Coming", "Due", ((each.period, each.count) for each in found.upcoming.periods))
    next_releases = ((each.key, each.title, each.release_date) for each in found.upcoming.next)
    print_table(("Product", "Title", "Due"), next_releases, "Next releases")
    for heading, spread in (
        (f"Regular prices in {found.country}", found.price),
        ("Positive reviews", found.rating),
        ("Numbers of reviews", found.reviews),
    ):
        if spread.count:
            _print_bars(heading, "Range", ((band.label, band.count) for band in spread.bands))
    if partial := found.reviews.partial_count:
        note(f"Only one language's reviews are known for {partial:,}, which may belong in a higher range.")
    if found.median_copies_sold:
        note(f"Copies sold: {found.median_copies_sold.label}")


def _summary(found: Market) -> Iterator[tuple[str, str]]:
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
    if found.median_copies_sold:
        yield "Median copies sold", f"{found.median_copies_sold} (estimate)"


def _median(name: str, spread: Spread, write: Callable[[int], str]) -> Iterator[tuple[str, str]]:
    if spread.count:
        lower, median, upper = spread.written(write)
        yield name, f"{median} (the middle half: {lower} to {upper})"


def _print_bars(heading: str, name: str, counts: Iterable[tuple[str, int]]) -> None:
    pairs = list(counts)
    most = max([1, *(count for _, count in pairs)])
    rows = ((label, f"{count:,}", "█" * -(-LONGEST_BAR * count // most)) for label, count in pairs)
    print_table((name, "Count", ""), rows, heading)
