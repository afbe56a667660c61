"""Parts of the first release's search that searches no longer use."""

from collections.abc import Iterator
from dataclasses import replace
from enum import Enum, auto

from sqlalchemy import ColumnElement, Connection, select

from steamstore.config import Config
from steamstore.errors import InputError
from steamstore.items import Kind, ProductKey
from steamstore.storage.database import Database
from steamstore.storage.queries import conditions, titles
from steamstore.storage.queries.filters import Filters
from steamstore.storage.queries.loading import load_records
from steamstore.storage.queries.matching import Matcher
from steamstore.storage.queries.records import ProductRecord
from steamstore.storage.queries.sorting import SORTED_BY, Sort
from steamstore.storage.queries.streaming import stream_columns
from steamstore.storage.schema.history import current_prices
from steamstore.storage.schema.products import apps

IDS_PER_READ = 20_000
SAMPLE_SIZE = 2000
SHORT_LIST = 30_000


class Start(Enum):
    PRICES = auto()
    PRODUCTS = auto()


def stream_products(database: Database, config: Config, filters: Filters) -> Iterator[list[ProductRecord]]:
    """In order of kind and id."""
    country = database.read(Matcher, config, filters).country
    for batch in stream_columns(database, config, filters, ("kind", "id")):
        yield database.read(load_records, config, list(map(ProductKey, batch["kind"], batch["id"])), country)


def rank(self: Matcher, kind: Kind) -> ColumnElement[int]:
    return titles.rank(kind, self.filters.text)


def sale_runs(self: Matcher) -> ColumnElement[bool]:
    return conditions.sale_runs(self.now)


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
