"""Parquet, written from Arrow batches."""

from collections.abc import Iterable, Sequence
from typing import BinaryIO

import pyarrow as pa
import pyarrow.parquet as pq

from steamstore.catalogue.exports.arrow import arrow_reader
from steamstore.catalogue.exports.batches import Batch

ROW_GROUP_BYTES = 16 * 2**20


def write(file: BinaryIO, shape: type, batches: Iterable[Batch], names: Sequence[str] = ()) -> int:
    reader = arrow_reader(shape, batches, names)
    rows = size = 0
    waiting = []
    with pq.ParquetWriter(file, reader.schema, compression="zstd") as writer:
        for batch in reader:
            waiting.append(batch)
            rows, size = rows + batch.num_rows, size + batch.nbytes
            if size >= ROW_GROUP_BYTES:
                writer.write_table(pa.Table.from_batches(waiting))
                waiting, size = [], 0
        if waiting:
            writer.write_table(pa.Table.from_batches(waiting))
    return rows
