"""Turns rows into Arrow batches, for notebooks, and writes those as Parquet."""

from collections.abc import Iterable, Mapping
from dataclasses import is_dataclass
from datetime import date, datetime
from types import UnionType
from typing import Any, BinaryIO, get_args, get_origin, get_type_hints

import pyarrow as pa
import pyarrow.parquet as pq

from steamstore.storage.bulk import Row

ROW_GROUP_BYTES = 16 * 2**20

_TYPES = {
    bool: pa.bool_(),
    int: pa.int64(),
    float: pa.float64(),
    date: pa.date32(),
    datetime: pa.timestamp("ms", "UTC"),
}


def arrow_reader(
    batches: Iterable[list[Row]], columns: Mapping[str, Any], metadata: dict[str, str] | None = None
) -> pa.RecordBatchReader:
    """The batches, converted as they are read. `columns` has each column's name and Python type."""
    schema = pa.schema({name: _type_of(hint) for name, hint in columns.items()}, metadata or None)
    converted = (pa.RecordBatch.from_struct_array(pa.array(rows, pa.struct(schema))) for rows in batches)
    return pa.RecordBatchReader.from_batches(schema, converted)


def write_parquet(
    file: BinaryIO,
    batches: Iterable[list[Row]],
    columns: Mapping[str, Any],
    metadata: dict[str, str] | None = None,
) -> int:
    """Returns the number of rows."""
    reader = arrow_reader(batches, columns, metadata)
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


def _type_of(hint: Any) -> Any:
    origin, members = get_origin(hint), get_args(hint)
    if origin is UnionType:
        return _type_of(members[0])
    if origin in (list, dict):
        return (pa.list_ if origin is list else pa.map_)(*map(_type_of, members))
    if is_dataclass(hint):
        return pa.struct({name: _type_of(member) for name, member in get_type_hints(hint).items()})
    return pa.string() if issubclass(hint, str) else _TYPES[hint]
