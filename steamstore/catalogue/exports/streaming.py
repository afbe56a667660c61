"""The rows of an export or a notebook's table, a batch at a time.

Each batch is a short read of its own, so memory stays small and no read holds up a crawl.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from datetime import datetime, timedelta
from operator import itemgetter

from sqlalchemy import Connection, Select, or_, select

from steamstore.catalogue.as_of import matching_ids_as_of, stream_rows_as_of
from steamstore.catalogue.currencies import convert_rows
from steamstore.catalogue.loading import load_rows
from steamstore.catalogue.prices import price_histories
from steamstore.catalogue.records import PricePoint, ProductRecord, as_dict
from steamstore.catalogue.search.filter_values import read_moment
from steamstore.catalogue.search.filters import Filters
from steamstore.catalogue.search.matching import price_country, select_matching
from steamstore.catalogue.search.sql import Condition
from steamstore.config import Config
from steamstore.errors import InputError
from steamstore.items import NEVER, Kind
from steamstore.storage.bulk import Row, chunks, select_in
from steamstore.storage.database import Database
from steamstore.storage.field_history import changed_since
from steamstore.storage.schema.history import availability, events, price_revisions, prices, reviews
from steamstore.storage.schema.products import PRODUCTS

RECORDS_PER_BATCH = 500
HISTORIES_PER_BATCH = 100
# Far more than a batch, as each such query evaluates the filters again.
IDS_PER_QUERY = 50_000

_END_OF_TIME = datetime.max  # noqa: DTZ901
_series = itemgetter("product_id", "country")
_DELETED_POINT: Row = {each.name: None for each in fields(PricePoint)}
_DELETED_POINT |= {"is_free_to_keep": False, "source": "deleted"}
# Supplies the columns that a product lacks, such as a bundle's tags.
_DEFAULTS = as_dict(
    ProductRecord(kind=Kind.APP, id=0, title="", is_active=True, status="", last_scanned_on=NEVER)
)


@dataclass(frozen=True, kw_only=True)
class Period:
    """Both ends are inclusive, and either may be open."""

    since: datetime | None = None
    as_of: datetime | None = None

    def __post_init__(self) -> None:
        if self.since and self.as_of and self.since > self.as_of:
            raise InputError("the moment to export changes since is after the one to export as of")

    @property
    def metadata(self) -> dict[str, str]:
        """For the schema of a Parquet file or an Arrow table."""
        return {f"steamstore.{name}": f"{at.isoformat()}Z" for name, at in vars(self).items() if at}

    def holds(self, moment: datetime) -> bool:
        return (self.since or moment) <= moment <= (self.as_of or moment)


ALL_TIME = Period()


def read_period(since: str | None, as_of: str | None, now: datetime) -> Period:
    """From typed moments. A day, month or year begins `since`, and ends `as_of`."""
    return Period(
        since=read_moment(since, now) if since else None,
        as_of=read_moment(as_of, now, last=True) if as_of else None,
    )


def stream_products(
    database: Database,
    config: Config,
    filters: Filters,
    names: Sequence[str],
    period: Period = ALL_TIME,
    currency: str | None = None,
) -> Iterator[list[Row]]:
    """The named fields of the matching products, in order of kind and id.

    With `since`, only of those that have changed. With `as_of`, of those that matched then, as they stood.
    """
    names = [*names, "price_now", "currency"] if currency else names
    country = database.read(price_country, config, filters)
    batches = _id_batches(database, config, filters, RECORDS_PER_BATCH, period)
    loaded = (
        stream_rows_as_of(database, config, batches, country, names, period.as_of)
        if period.as_of
        else (database.read(load_rows, config, kind, ids, country, names) for kind, ids in batches)
    )
    filled = ([_DEFAULTS | row for row in rows] for rows in loaded)
    day = min(period.as_of or _END_OF_TIME, config.clock.now()).date()
    return convert_rows(database, filled, currency, day) if currency else filled


def stream_history(
    database: Database,
    config: Config,
    filters: Filters,
    period: Period = ALL_TIME,
    currency: str | None = None,
) -> Iterator[list[Row]]:
    """The price history of the matching products, in all countries unless the filters name one."""
    batches = _id_batches(database, config, filters, HISTORIES_PER_BATCH, period)
    points = (database.read(_points, kind, ids, filters.country, period) for kind, ids in batches)
    return convert_rows(database, points, currency, None) if currency else points


def _points(
    connection: Connection, kind: Kind, ids: Sequence[int], country: str | None, period: Period
) -> list[Row]:
    """The period's rows. A history that was revised in the period is given from the revised row on."""
    points = price_histories(connection, kind, ids, country)
    revised, starts = price_revisions.c, {}
    if period.since:
        query = select(price_revisions).filter_by(kind=kind.value).order_by(revised.valid_from.desc())
        query = query.where(revised.revised_at.between(period.since, period.as_of or _END_OF_TIME))
        starts = {
            _series(row): row["valid_from"] for row in select_in(connection, query, revised.product_id, ids)
        }
    # In place of a row that was deleted, the one before it: all later rows of a copy are then replaced.
    kept = {
        series: point["valid_from"]
        for point in points
        if (series := _series(point)) in starts and point["valid_from"] <= starts[series]
    }
    # If there is none before it, an empty row stands for it.
    points += (
        _DELETED_POINT | {"kind": kind, "product_id": product_id, "country": priced_in, "valid_from": at}
        for (product_id, priced_in), at in starts.items()
        if (product_id, priced_in) not in kept and country in (None, priced_in)
    )
    points.sort(key=itemgetter("product_id", "country", "valid_from"))
    starts |= kept
    return [
        point
        for point in points
        if period.holds(at := point["valid_from"])
        or starts.get(_series(point), _END_OF_TIME) <= at <= (period.as_of or at)
    ]


def _id_batches(
    database: Database, config: Config, filters: Filters, size: int, period: Period
) -> Iterator[tuple[Kind, Sequence[int]]]:
    """Filters are evaluated as of a moment at once, so that a refusal comes before any output."""
    as_of, kinds = period.as_of, filters.kinds
    matched = (
        {kind: matching_ids_as_of(database, config, filters, kind, as_of) for kind in kinds} if as_of else {}
    )
    asked = Filters(ids=filters.ids, country=filters.country) if as_of else filters

    def batches() -> Iterator[tuple[Kind, Sequence[int]]]:
        for kind in kinds:
            last_id = -1
            while ids := database.read(_ids_after, config, asked, kind, period, last_id):
                wanted = sorted(matched[kind].intersection(ids)) if as_of else ids
                yield from ((kind, batch) for batch in chunks(wanted, size))
                last_id = ids[-1]

    return batches()


def _ids_after(
    connection: Connection, config: Config, filters: Filters, kind: Kind, period: Period, last_id: int
) -> Sequence[int]:
    product = PRODUCTS[kind].c
    query = select_matching(connection, config, filters, kind, product.id)
    if period.as_of:
        query = query.where(or_(product.first_seen_at <= period.as_of, product.first_seen_at.is_(None)))
    if period.since:
        query = query.where(_has_changed(kind, filters.country, period.since, period.as_of))
    return connection.scalars(
        query.where(product.id > last_id).order_by(product.id).limit(IDS_PER_QUERY)
    ).all()


def _has_changed(kind: Kind, country: str | None, since: datetime, until: datetime | None) -> Condition:
    """New, removed or returned, or with a new price, review count or other field that has a history."""
    product, last = PRODUCTS[kind].c, until or _END_OF_TIME
    scope = {"kind": kind.value} | ({"country": country} if country else {})
    changed: list[Select[int]] = [
        changed_since(kind, since - timedelta(seconds=1), until),
        *(
            select(moment.table.c.product_id).filter_by(**scope).where(moment.between(since, last))
            for moment in (prices.c.valid_from, availability.c.valid_from, price_revisions.c.revised_at)
        ),
        select(events.c.product_id)
        .filter_by(kind=kind.value)
        .where(events.c.happened_at.between(since, last)),
    ]
    if kind is Kind.APP:
        changed.append(select(reviews.c.app_id).where(reviews.c.valid_from.between(since, last)))
    return or_(product.first_seen_at >= since, *(product.id.in_(ids) for ids in changed))
