"""Arrow batches, with column types taken from a record's annotations."""

from collections.abc import Iterable, Sequence
from dataclasses import is_dataclass
from datetime import date, datetime
from types import UnionType
from typing import Any, get_args, get_origin, get_type_hints

import pyarrow as pa

from steamstore.catalogue.exports.batches import Batch, columns_of
from steamstore.catalogue.search.records import field_names

_TYPES = {
    bool: pa.bool_(),
    int: pa.int64(),
    float: pa.float64(),
    date: pa.date32(),
    datetime: pa.timestamp("ms", "UTC"),
}


def arrow_reader(shape: type, batches: Iterable[Batch], names: Sequence[str] = ()) -> pa.RecordBatchReader:
    """The batches, converted as they are read. `names` default to all fields of the dataclass `shape`."""
    hints, names = get_type_hints(shape), names or field_names(shape)
    schema = pa.schema({name: _type_of(hints[name]) for name in names})
    converted = (pa.record_batch(columns_of(batch, names), schema=schema) for batch in batches)
    return pa.RecordBatchReader.from_batches(schema, converted)


def _type_of(hint: Any) -> Any:
    origin, members = get_origin(hint), get_args(hint)
    if origin is UnionType:
        return _type_of(members[0])
    if origin in (list, dict):
        return (pa.list_ if origin is list else pa.map_)(*map(_type_of, members))
    if is_dataclass(hint):
        return pa.struct({name: _type_of(member) for name, member in get_type_hints(hint).items()})
    return pa.string() if issubclass(hint, str) else _TYPES[hint]
