"""The orders of a listing, and a short cut to its first pages."""

from dataclasses import replace
from enum import StrEnum

from sqlalchemy import Connection, select

from steamstore.errors import InputError
from steamstore.storage.queries.filters import Filters
from steamstore.storage.schema.history import current_prices
from steamstore.storage.schema.products import apps

SAMPLE_SIZE = 2000


class Sort(StrEnum):
    """Products that lack the value come last in either direction."""

    RELEVANCE = "relevance"
    """The best match for the text, then the most reviewed."""
    REVIEWS = "reviews"
    RATING = "rating"
    PRICE = "price"
    DISCOUNT = "discount"
    RELEASE = "release"
    TITLE = "title"
    ID = "id"

    @property
    def descends(self) -> bool:
        """Whether the greatest comes first unless the order is reversed."""
        return self not in {Sort.PRICE, Sort.TITLE, Sort.ID}

    @property
    def is_by_price(self) -> bool:
        return self in {Sort.PRICE, Sort.DISCOUNT}


SORTED_BY = {
    Sort.RELEVANCE: apps.c.review_count,
    Sort.REVIEWS: apps.c.review_count,
    Sort.RATING: apps.c.review_percent,
    Sort.PRICE: current_prices.c.final,
    Sort.DISCOUNT: current_prices.c.discount_percent,
    Sort.RELEASE: apps.c.release_date,
    Sort.TITLE: apps.c.search_title,
    Sort.ID: apps.c.id,
}
# The filter that keeps the start of each order, by whether that is reversed.
_BOUNDS = {
    (Sort.RELEVANCE, False): "min_reviews",
    (Sort.REVIEWS, False): "min_reviews",
    (Sort.RATING, False): "min_rating",
    (Sort.PRICE, False): "max_price",
    (Sort.PRICE, True): "min_price",
    (Sort.DISCOUNT, False): "min_discount",
    (Sort.RELEASE, False): "released_from",
    (Sort.RELEASE, True): "released_to",
}


def near_the_top(
    connection: Connection, filters: Filters, country: str | None, sort: Sort, reverse: bool
) -> Filters | None:
    """Narrower filters that keep about the first twentieth of the order, going by a sample.

    If they still fill a page it is the right one, found without joining and sorting every match.
    """
    name = _BOUNDS.get((sort, reverse))
    has_names = filters.tags or filters.genres or filters.developer or filters.publisher
    # Otherwise counting the matches costs as much as ordering them, and one pass does both.
    if not name or filters.text or filters.min_discount or (has_names and not sort.is_by_price):
        return None
    column, descends = SORTED_BY[sort], sort.descends != reverse
    query = select(column).where(column.is_not(None)).limit(SAMPLE_SIZE)
    if sort.is_by_price:
        query = query.where(current_prices.c.country == country)
    else:
        query = query.order_by(apps.c.id.desc())
    sample = sorted(connection.scalars(query), reverse=descends)
    if len(sample) < SAMPLE_SIZE:
        return None
    bound, given = sample[SAMPLE_SIZE // 20], getattr(filters, name)
    if descends and not bound:
        # A lower bound of nought is no condition, and would let in what has no value.
        bound = 1
    if given is not None and (given >= bound if descends else given <= bound):
        return None
    try:
        return replace(filters, **{name: bound})
    except InputError:
        return None
