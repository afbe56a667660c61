"""A batch of an export is a list of records, or a list of values for each field."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

Batch = Sequence[object] | Mapping[str, Sequence[Any]]


def columns_of(batch: Batch, names: Sequence[str]) -> list[Sequence[Any]]:
    if isinstance(batch, Mapping):
        return [batch[name] for name in names]
    return [[getattr(record, name) for record in batch] for name in names]


def rows_of(batches: Iterable[Batch], names: Sequence[str]) -> Iterator[list[tuple[Any, ...]]]:
    return (list(zip(*columns_of(batch, names), strict=True)) for batch in batches)
