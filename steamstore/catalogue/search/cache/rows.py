"""Some rows of a copy, and the values that expressions have on them."""

import re
from bisect import bisect_right
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any, Self

import pyarrow as pa
import pyarrow.compute as pc
from sqlalchemy import Column, ColumnElement, Connection, SelectBase

from steamstore.catalogue.search.cache.copies import ProductsCopy
from steamstore.catalogue.search.cache.expressions import UnsupportedError, evaluate, fingerprint
from steamstore.storage.schema.history import current_prices

_PART_OF_WORD = re.compile("%([^ %_]+)%")


@dataclass(frozen=True, slots=True)
class Rows:
    connection: Connection
    copy: ProductsCopy
    prices_in: tuple[str, str] | None
    """The country and the currency that `current_prices` stands for."""
    places: Any = None
    """Where they are in the copy's arrays. None stands for all its rows."""
    _columns: dict[Column[Any], Any] = field(default_factory=dict, init=False)

    def __len__(self) -> int:
        return len(self.copy.columns if self.places is None else self.places)

    @property
    def ids(self) -> Any:
        return self.column(self.copy.table.c.id)

    def where(self, mask: Any) -> Self:
        places = pc.indices_nonzero(mask) if self.places is None else self.places.filter(mask)
        return replace(self, places=places)

    def values(self, expression: ColumnElement[Any]) -> Any:
        found = evaluate(expression, self)
        return pa.repeat(found, len(self)) if isinstance(found, pa.Scalar) else found

    def kept(self, expression: ColumnElement[Any], make: Callable[[], Any], purpose: Hashable = None) -> Any:
        """An array that depends only on the expression's values in all rows, made once for many requests."""
        return self.copy.kept((purpose, fingerprint(expression, self._leaf)), make)

    def kept_values(self, expression: ColumnElement[Any]) -> Any:
        return self.kept(expression, lambda: self.values(expression))

    def column(self, column: Column[Any]) -> Any:
        if column not in self._columns:
            if column.table is self.copy.table:
                whole = self.copy.columns
            elif column.table is current_prices and self.prices_in:
                whole = self.copy.prices(self.connection, *self.prices_in)
            else:
                raise UnsupportedError(str(column))
            if column.name not in whole.column_names:
                raise UnsupportedError(str(column))
            self._columns[column] = self._of_these(whole[column.name])
        return self._columns[column]

    def is_among(self, column: Column[Any], ids: SelectBase) -> Any:
        if column is not self.copy.table.c.id:
            raise UnsupportedError(str(column))
        return self._of_these(self.copy.is_among(self.connection, ids))

    def is_like(self, text: ColumnElement[str], pattern: str) -> Any:
        if text is self.copy.table.c.search_title and (part := _PART_OF_WORD.fullmatch(pattern)):
            return self._of_these(self.copy.has_in_title(part[1]))
        return pc.match_like(self.values(text), pattern)

    def _of_these(self, whole: Any) -> Any:
        return whole if self.places is None else whole.take(self.places)

    def _leaf(self, leaf: Any) -> Hashable:
        if isinstance(leaf, Column):
            return leaf.name, leaf.table is current_prices and self.prices_in
        if isinstance(leaf, datetime) and self.prices_in:
            # A copy's only times are the ends of sales, so all moments between two of those give one result.
            ends = self.copy.sale_ends(self.connection, *self.prices_in)
            passed = bisect_right(ends, leaf, key=lambda end: end.as_py())
            last_end = ends[passed - 1].as_py() if passed else None
            return last_end, last_end == leaf
        return repr(leaf)
