"""Products or price history as CSV, JSON Lines or Parquet, a batch at a time."""

from collections.abc import Callable, Iterable, Sequence
from enum import StrEnum
from functools import partial
from importlib import import_module
from typing import BinaryIO

from steamstore.catalogue.exports import fronkon
from steamstore.catalogue.exports.batches import Batch
from steamstore.catalogue.search import Filters, PricePoint, ProductRecord
from steamstore.catalogue.search.records import field_names
from steamstore.catalogue.search.streaming import ALL_TIME, Period, stream_columns, stream_history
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
) -> int:
    """Write every match, with the named columns or else all, and return the number of rows."""
    # Only the chosen writer is loaded, as PyArrow is large.
    write: Callable[..., int] = import_module(f"{__name__}.{file_format}_file").write
    if layout is Layout.FRONKON:
        # The data set's CSV has no byte order mark, so programs made for it do not expect one.
        write = partial(write, mark=b"") if file_format is Format.CSV else write
        return write(file, fronkon.SHAPE, fronkon.stream(database, config, filters, period), fronkon.NAMES)
    shape = PricePoint if history else ProductRecord
    names = checked_names(shape, columns)
    batches: Iterable[Batch] = (
        stream_history(database, config, filters, period)
        if history
        else stream_columns(database, config, filters, names, period)
    )
    return write(file, shape, batches, names)


def checked_names(shape: type, columns: Sequence[str]) -> Sequence[str]:
    """The columns asked for, or else all the fields of `shape`."""
    known = field_names(shape)
    for name in columns:
        if name not in known:
            raise InputError(f"{name[:40]!r} is not a column of this export{did_you_mean(name, known)}")
    return tuple(dict.fromkeys(columns)) or known
