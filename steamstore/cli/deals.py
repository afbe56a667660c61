"""`steamstore deals`."""

from steamstore.cli.data_options import AsJson, Data, Limit, PageNumber, Reverse, SortBy, with_filters
from steamstore.cli.printing import PRICE_SEEN, age_of, amount, minute, percent, rating
from steamstore.cli.results import print_page
from steamstore.storage import queries
from steamstore.storage.queries import Filters, ProductRecord, Sort

COLUMNS = ("Product", "Title", "Price", "Off", "Regular", "Lowest", "Rating", "Ends (UTC)", PRICE_SEEN)


@with_filters
def deals(
    data: Data,
    filters: Filters,
    sort: SortBy = Sort.DISCOUNT,
    reverse: Reverse = False,
    limit: Limit = 25,
    page: PageNumber = 1,
    as_json: AsJson = False,
) -> None:
    """List what is on sale now, the deepest discount first."""
    filters = filters if as_json else filters.for_display()
    found = data.database.read(
        queries.deals, data.config, filters, sort=sort, reverse=reverse, page=page, per_page=limit
    )
    print_page(data, found, COLUMNS, _row, as_json=as_json, if_none="No deal matches.")


def _row(deal: ProductRecord) -> tuple[object, ...]:
    return (
        *(deal.key, deal.title, amount(deal.price_final, deal.currency), percent(deal.discount_percent)),
        *(amount(deal.price_regular, deal.currency), amount(deal.price_lowest, deal.currency)),
        *(rating(deal), minute(deal.sale_ends_at), age_of(deal)),
    )
