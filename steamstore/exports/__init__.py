"""Products or price history as CSV, JSON Lines or Parquet, in constant memory."""

from enum import StrEnum
from importlib import import_module
from typing import BinaryIO

from steamstore.config import Config
from steamstore.storage.database import Database
from steamstore.storage.queries import Filters, PricePoint, ProductRecord
from steamstore.storage.queries.streaming import stream_history, stream_products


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
) -> int:
    """Write every match, and return the number of rows."""
    # Only the chosen writer is loaded, as PyArrow is large.
    write = import_module(f"{__name__}.{file_format}_file").write
    shape, stream = (PricePoint, stream_history) if history else (ProductRecord, stream_products)
    rows: int = write(file, shape, stream(database, config, filters))
    return rows
