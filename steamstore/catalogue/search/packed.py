"""Many values as one text from SQLite, which Arrow splits without making a Python object for each.

Iterating gives the values, and PyArrow calls `__arrow_array__` in place of that.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from functools import lru_cache
from itertools import accumulate, pairwise
from typing import Any

from sqlalchemy import Column, Connection, Select, SelectBase, func, select

from steamstore.catalogue.search.id_ranges import Ids

_SEPARATOR, _NULL, _NEXT_LIST = "\x1f", "\x1e", "\x1d"
_READERS: dict[Any, Callable[[str], Any]] = {
    bool: "1".__eq__,
    date: date.fromisoformat,
    datetime: datetime.fromisoformat,
}


@dataclass(frozen=True, slots=True)
class PackedValues:
    text: str
    count: int
    read: Any
    """The values' type, or a function that makes one of its text."""
    separator: str = _SEPARATOR

    def __len__(self) -> int:
        return self.count

    def __iter__(self) -> Iterator[Any]:
        texts = self.text.split(self.separator) if self.count else []
        read = _READERS.get(self.read, self.read)
        if _NULL in self.text:
            return iter([None if text == _NULL else read(text) for text in texts])
        return iter(texts) if read is str else map(read, texts)

    def __arrow_array__(self, type: Any) -> Any:
        import pyarrow as pa
        import pyarrow.compute as pc

        texts = pc.split_pattern(pa.array([self.text], pa.string()), self.separator).values[: self.count]
        if _NULL in self.text:
            marker, null = pa.scalar(_NULL, texts.type), pa.scalar(None, texts.type)
            texts = pc.if_else(pc.equal(texts, marker), null, texts)
        if self.read is datetime:
            # Stored times are UTC, but do not say so.
            return texts.cast(pa.timestamp(type.unit)).cast(type)
        if self.read is str:
            return texts
        if self.read in (int, bool, date):
            return texts.cast(type)
        coded = texts.dictionary_encode()
        return pa.array(map(self.read, coded.dictionary.to_pylist()), type).take(coded.indices)

    @property
    def is_sound(self) -> bool:
        """False if a value holds the separator."""
        return self.text.count(self.separator) == max(self.count - 1, 0)


@dataclass(frozen=True, slots=True)
class PackedLists:
    members: PackedValues
    offsets: list[int]
    """Where each list begins among the members, and where the last one ends."""

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __iter__(self) -> Iterator[list[Any]]:
        members = list(self.members)
        return (members[start:end] for start, end in pairwise(self.offsets))

    def __arrow_array__(self, type: Any) -> Any:
        import pyarrow as pa

        return pa.ListArray.from_arrays(self.offsets, self.members.__arrow_array__(type.value_type))


def read_packed(
    connection: Connection, query: SelectBase, **parameters: object
) -> dict[str, PackedValues] | None:
    """The query's columns. None if a value holds the separator."""
    count, *texts = connection.execute(_packing(query), parameters).one()
    columns = {}
    for (name, column), text in zip(query.selected_columns.items(), texts, strict=True):
        read = column.type.python_type
        columns[name] = PackedValues(text or "", count, read, _SEPARATOR if read is str else ",")
    return columns if all(each.is_sound for each in columns.values()) else None


def read_packed_lists(
    connection: Connection,
    owner: Column[int],
    member: str,
    ids: Ids,
    owners: Sequence[int],
    read: Callable[[str], Any],
) -> PackedLists | None:
    """The lists of `owners`, read over the whole range of `ids`. None if a member holds a separator."""
    # The table is stored in order of owner and position, and NOT INDEXED has it read in that order.
    # A separator of its own before each list costs half as much as GROUP BY.
    statement = (
        f"SELECT count(*), group_concat({owner.name}) FILTER (WHERE position = 1), "
        f"group_concat({member}, CASE position WHEN 1 THEN '{_NEXT_LIST}' ELSE '{_SEPARATOR}' END) "
        f"FROM {owner.table.name} NOT INDEXED WHERE {owner.name} BETWEEN ? AND ?"
    )
    count, listed, text = connection.exec_driver_sql(statement, ids.bounds).one()
    joined = dict(zip(map(int, listed.split(",")), text.split(_NEXT_LIST), strict=False)) if count else {}
    lengths = {each: members.count(_SEPARATOR) + 1 for each, members in joined.items()}
    if count and (sum(lengths.values()), text.count(_NEXT_LIST) + 1) != (count, len(joined)):
        return None
    offsets = list(accumulate([lengths.get(each, 0) for each in owners], initial=0))
    text = _SEPARATOR.join([joined[each] for each in owners if each in joined])
    return PackedLists(PackedValues(text, offsets[-1], read), offsets)


@lru_cache(maxsize=64)
def _packing(query: SelectBase) -> Select[*tuple[Any, ...]]:
    joined = []
    for column in query.subquery().c:
        # SQLite's own separator, the comma, is quicker than any other.
        separator = [_SEPARATOR] if column.type.python_type is str else []
        joined.append(func.group_concat(func.coalesce(column, func.char(ord(_NULL))), *separator))
    return select(func.count(), *joined)
