"""Products or price history as CSV, JSON Lines or Parquet, a batch at a time."""

from collections.abc import Iterable, Sequence
from enum import StrEnum
from importlib import import_module
from typing import BinaryIO

from steamstore.config import Config
from steamstore.errors import InputError
from steamstore.exports.batches import Batch
from steamstore.storage.database import Database
from steamstore.storage.queries import Filters, PricePoint, ProductRecord
from steamstore.storage.queries.records import field_names
from steamstore.storage.queries.streaming import ALL_TIME, Period, stream_columns, stream_history
from steamstore.text import did_you_mean


class Format(StrEnum):
    CSV = "csv"
    JSONL = "jsonl"
    PARQUET = "parquet"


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
) -> int:
    """Write every match, with the named columns or else all, and return the number of rows."""
    shape = PricePoint if history else ProductRecord
    names = checked_names(shape, columns)
    batches: Iterable[Batch] = (
        stream_history(database, config, filters, period)
        if history
        else stream_columns(database, config, filters, names, period)
    )
    # Only the chosen writer is loaded, as PyArrow is large.
    rows: int = import_module(f"{__name__}.{file_format}_file").write(file, shape, batches, names)
    return rows


def checked_names(shape: type, columns: Sequence[str]) -> Sequence[str]:
    """The columns asked for, or else all the fields of `shape`."""
    known = field_names(shape)
    for name in columns:
        if name not in known:
            raise InputError(f"{name[:40]!r} is not a column of this export{did_you_mean(name, known)}")
    return tuple(dict.fromkeys(columns)) or known
