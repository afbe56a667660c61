"""Reads the rows that belong to a set of ids."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Self

from sqlalchemy import Connection, Select, Table, bindparam, func, select

from steamstore.storage.bulk import chunks

Query = Select[*tuple[Any, ...]]

FEWEST_IN_A_RANGE = 200


@dataclass(frozen=True, slots=True)
class Ids:
    ids: frozenset[int]
    is_dense: bool
    """Whether they are most of the products in their range, which is then faster to read than a list."""

    @classmethod
    def of(cls, connection: Connection, products: Table, ids: Collection[int]) -> Self:
        if len(ids) < FEWEST_IN_A_RANGE:
            return cls(frozenset(ids), False)
        in_range = connection.scalar(select(func.count()).where(products.c.id.between(min(ids), max(ids))))
        return cls(frozenset(ids), (in_range or 0) <= 1.5 * len(ids))

    @property
    def bounds(self) -> tuple[int, int]:
        return min(self.ids), max(self.ids)

    def __contains__(self, product_id: int) -> bool:
        return product_id in self.ids

    def rows(self, connection: Connection, query: Query, **parameters: object) -> list[Any]:
        """The rows whose first column is one of the ids, and perhaps some of other ids."""
        restricted = _restricted(query, self.is_dense)
        if self.is_dense:
            bounds = dict(zip(("first", "last"), self.bounds, strict=True))
            return list(connection.execute(restricted, parameters | bounds).all())
        parts = (
            connection.execute(restricted, parameters | {"ids": part}) for part in chunks(sorted(self.ids))
        )
        return [row for part in parts for row in part.all()]


@lru_cache(maxsize=256)
def _restricted(query: Query, to_range: bool) -> Query:
    owner = query.selected_columns[0]
    if to_range:
        return query.where(owner.between(bindparam("first"), bindparam("last")))
    return query.where(owner.in_(bindparam("ids", expanding=True)))
