"""Which rows of each list were swept when. A walk resumes from these, whatever Redis has kept."""

from datetime import date, datetime
from typing import NamedTuple

from sqlalchemy import Connection, func, select

from steamstore.items import UNKNOWN_TITLE
from steamstore.storage.schema.crawling import swept_ranges
from steamstore.storage.schema.products import bundles


class SweptRange(NamedTuple):
    first_row: int
    row_count: int
    total: int
    """The length of the whole list at the time."""
    swept_on: date
    seen_at: datetime


def note_range(connection: Connection, walk: str, country: str, swept: SweptRange) -> None:
    inside = swept_ranges.c.first_row.between(swept.first_row, swept.first_row + swept.row_count - 1)
    connection.execute(swept_ranges.delete().filter_by(walk=walk, country=country).where(inside))
    connection.execute(swept_ranges.insert().values(walk=walk, country=country, **swept._asdict()))


def ranges_of(connection: Connection, walk: str, country: str) -> list[SweptRange]:
    query = select(*swept_ranges.c[SweptRange._fields]).filter_by(walk=walk, country=country)
    return [SweptRange(*row) for row in connection.execute(query.order_by(swept_ranges.c.first_row))]


def highest_bundle_id(connection: Connection, most: int) -> int:
    """Of those that the store has described, as an id in a link or a watch may be a slip."""
    query = select(func.max(bundles.c.id)).where(bundles.c.id <= most, bundles.c.title != UNKNOWN_TITLE)
    return connection.scalar(query) or 0
