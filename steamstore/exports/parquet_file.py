"""Parquet, with column types taken from the record's annotations."""

from collections.abc import Iterable, Sequence
from dataclasses import is_dataclass
from datetime import date, datetime
from types import UnionType
from typing import Any, BinaryIO, get_args, get_origin, get_type_hints

import pyarrow as pa
import pyarrow.parquet as pq

from steamstore.exports.jsonl_file import as_dict, field_names

ROW_GROUP_BYTES = 16 * 2**20

_TYPES = {bool: pa.bool_(), int: pa.int64(), date: pa.date32(), datetime: pa.timestamp("ms", "UTC")}


def write(file: BinaryIO, shape: type, batches: Iterable[Sequence[object]]) -> int:
    schema = pa.schema(_type_of(shape))
    rows, waiting = 0, schema.empty_table()
    with pq.ParquetWriter(file, schema, compression="zstd") as writer:
        for batch in batches:
            columns = [_column(batch, field) for field in schema]
            waiting = pa.concat_tables([waiting, pa.Table.from_arrays(columns, schema=schema)])
            rows += len(batch)
            if waiting.nbytes >= ROW_GROUP_BYTES:
                writer.write_table(waiting)
                waiting = schema.empty_table()
        if waiting.num_rows:
            writer.write_table(waiting)
    return rows


def _type_of(hint: Any) -> Any:
    if get_origin(hint) is UnionType:
        return _type_of(get_args(hint)[0])
    if get_origin(hint) is list:
        return pa.list_(_type_of(get_args(hint)[0]))
    if is_dataclass(hint):
        hints = get_type_hints(hint)
        return pa.struct({name: _type_of(hints[name]) for name in field_names(hint)})
    return pa.string() if issubclass(hint, str) else _TYPES[hint]


def _column(batch: Sequence[object], field: Any) -> Any:
    values = [getattr(record, field.name) for record in batch]
    if pa.types.is_list(field.type) and pa.types.is_struct(field.type.value_type):
        values = [list(map(as_dict, members)) for members in values]
    return pa.array(values, field.type)
