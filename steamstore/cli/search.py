"""`steamstore search`."""

from dataclasses import replace

from steamstore.cli.data_options import AsJson, Data, Limit, PageNumber, Reverse, SortBy, with_filters
from steamstore.cli.printing import PRICE_SEEN, age_of, percent, price_of, rating
from steamstore.cli.results import print_page
from steamstore.storage import queries
from steamstore.storage.queries import Filters, ProductRecord, Sort

COLUMNS = ("Product", "Title", "Price", "Off", "Reviews", "Rating", "Released", PRICE_SEEN)


@with_filters
def search(
    data: Data,
    filters: Filters,
    sort: SortBy = Sort.RELEVANCE,
    reverse: Reverse = False,
    limit: Limit = 25,
    page: PageNumber = 1,
    as_json: AsJson = False,
) -> None:
    """Find products by title, tag, developer, price and more."""
    filters = replace(filters, country=filters.country or data.usual_country)
    filters = filters if as_json else filters.for_display()
    found = data.database.read(
        queries.search, data.config, filters, sort=sort, reverse=reverse, page=page, per_page=limit
    )
    print_page(data, found, COLUMNS, _row, as_json=as_json, if_none="No product matches.")


def _row(product: ProductRecord) -> tuple[object, ...]:
    return (
        *(product.key, product.title, price_of(product), percent(product.discount_now)),
        product.review_count and f"{product.review_count:,}",
        rating(product),
        product.release_date or product.release_text,
        age_of(product),
    )
