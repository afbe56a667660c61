"""Products or price history as CSV, JSON Lines or Parquet, a batch at a time."""

from collections.abc import Sequence
from enum import StrEnum
from typing import Any, BinaryIO, get_type_hints

from steamstore.catalogue.exports import fronkon
from steamstore.catalogue.exports.streaming import ALL_TIME, Period, stream_history, stream_products
from steamstore.catalogue.exports.text_files import write_csv, write_jsonl
from steamstore.catalogue.records import ConvertedPricePoint, PricePoint, ProductRecord, field_names
from steamstore.catalogue.search import Filters
from steamstore.config import Config
from steamstore.errors import InputError
from steamstore.storage.database import Database
from steamstore.text import did_you_mean


class Format(StrEnum):
    CSV = "csv"
    JSONL = "jsonl"
    PARQUET = "parquet"


class Layout(StrEnum):
    STEAMSTORE = "steamstore"
    FRONKON = "fronkon"


def export_to(
    file: BinaryIO,
    file_format: Format,
    database: Database,
    config: Config,
    filters: Filters,
    *,
    history: bool,
    columns: Sequence[str] = (),
    period: Period = ALL_TIME,
    layout: Layout = Layout.STEAMSTORE,
    currency: str | None = None,
) -> int:
    """Write every match, with the named columns or else all, and return the number of rows."""
    if layout is Layout.FRONKON:
        types: dict[str, Any] = fronkon.COLUMN_TYPES
        batches = fronkon.stream(database, config, filters, period)
    elif history:
        types = column_types(ConvertedPricePoint if currency else PricePoint, columns)
        batches = stream_history(database, config, filters, period, currency)
    else:
        types = column_types(ProductRecord, columns)
        batches = stream_products(database, config, filters, list(types), period, currency)

    if file_format is Format.CSV:
        # The data set's CSV has no byte order mark, so programs made for it do not expect one.
        return write_csv(file, batches, list(types), bom=layout is not Layout.FRONKON)
    if file_format is Format.JSONL:
        return write_jsonl(file, batches, list(types))
    # Imported only here, as PyArrow is slow to load.
    from steamstore.catalogue.exports.arrow import write_parquet

    return write_parquet(file, batches, types, period.metadata)


def column_types(shape: type, columns: Sequence[str] = ()) -> dict[str, Any]:
    """The name and type of each column asked for, or else of every field of the dataclass `shape`."""
    known, types = field_names(shape), get_type_hints(shape)
    for name in columns:
        if name not in known:
            raise InputError(f"{name[:40]!r} is not a column of this export{did_you_mean(name, known)}")
    return {name: types[name] for name in columns or known}
