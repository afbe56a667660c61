"""Every match, a batch at a time. Each batch is a short read of its own, so none holds up a crawl."""

from collections.abc import Iterator

from sqlalchemy import Connection

from steamstore.config import Config
from steamstore.items import Kind, ProductKey
from steamstore.storage.database import Database
from steamstore.storage.queries.filters import Filters
from steamstore.storage.queries.loading import load_records
from steamstore.storage.queries.matching import Matcher
from steamstore.storage.queries.product import price_histories
from steamstore.storage.queries.records import PricePoint, ProductRecord
from steamstore.storage.schema.products import PRODUCTS

IDS_PER_READ = 20_000
RECORDS_PER_BATCH = 500
HISTORIES_PER_BATCH = 100


def stream_products(database: Database, config: Config, filters: Filters) -> Iterator[list[ProductRecord]]:
    """In order of kind and id."""
    matcher = database.read(Matcher, config, filters)
    for kind, ids in _id_batches(database, matcher, RECORDS_PER_BATCH):
        yield database.read(load_records, config, [ProductKey(kind, each) for each in ids], matcher.country)


def stream_history(database: Database, config: Config, filters: Filters) -> Iterator[list[PricePoint]]:
    """The price history of the matching products, in all countries unless the filters name one."""
    for kind, ids in _id_batches(database, database.read(Matcher, config, filters), HISTORIES_PER_BATCH):
        yield database.read(price_histories, kind, ids, filters.country)


def _id_batches(database: Database, matcher: Matcher, size: int) -> Iterator[tuple[Kind, list[int]]]:
    for kind in matcher.kinds:
        last = -1
        while ids := database.read(_ids_after, matcher, kind, last):
            yield from ((kind, ids[start : start + size]) for start in range(0, len(ids), size))
            last = ids[-1]


def _ids_after(connection: Connection, matcher: Matcher, kind: Kind, last: int) -> list[int]:
    column = PRODUCTS[kind].c.id
    query = matcher.select(kind, column).where(column > last).order_by(column)
    return list(connection.scalars(query.limit(IDS_PER_READ)))
