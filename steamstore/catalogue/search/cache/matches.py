"""The products of a `Selection`, found in the search cache."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import Any, Self

import pyarrow as pa
import pyarrow.compute as pc
from sqlalchemy import ColumnElement, Connection

from steamstore.catalogue.search.cache.copies import ProductsCopy
from steamstore.catalogue.search.cache.expressions import searches_text
from steamstore.catalogue.search.cache.rows import Rows
from steamstore.catalogue.search.parts import Condition, SortKey
from steamstore.catalogue.search.selection import Selection
from steamstore.storage.schema.history import current_prices

# So many rows are sorted in about a millisecond.
FEW_ROWS = 15_000


@dataclass(frozen=True, slots=True)
class CachedMatches:
    """The matches among the products that have not changed. SQL must be asked about `changed_ids`."""

    all_rows: Rows
    mask: Any
    changed_ids: list[int]

    @property
    def count(self) -> int:
        return int(self.mask.true_count)

    def first(self, keys: Sequence[SortKey], count: int) -> list[tuple[Any, ...]]:
        """The values of `keys` for the `count` matches that sort first, nulls last; in no order."""
        leading, mask = keys[0], self.mask
        if self.count > FEW_ROWS and not searches_text(leading.value):
            find_start = partial(_is_near_start, self.all_rows, leading, FEW_ROWS // 3)
            at_start = pc.and_(
                mask, self.all_rows.kept(leading.value, find_start, ("start", leading.descends))
            )
            mask = at_start if at_start.true_count >= count else mask
        rows = self.all_rows.where(mask)
        columns = pa.record_batch({str(place): rows.values(key.value) for place, key in enumerate(keys)})
        if len(rows) > count:
            order = list(zip(columns.column_names, map(_direction, keys), strict=True))
            columns = columns.take(pc.select_k_unstable(columns, count, order))
        return list(zip(*columns.to_pydict().values(), strict=True))

    def tally(self, expression: ColumnElement[Any]) -> Counter[str]:
        """How often each value occurs, spelt as SQL would. Nulls are left out."""
        whole = self.all_rows.kept_values(expression)
        values, counts = pc.value_counts(whole.filter(self.mask).drop_null()).flatten()
        return Counter(dict(zip(values.cast(pa.string()).to_pylist(), counts.to_pylist(), strict=True)))

    def meeting(self, conditions: Iterable[Condition]) -> Self:
        return replace(self, mask=reduce(pc.and_, map(self.all_rows.kept_values, conditions), self.mask))

    def unfiltered(self) -> Self:
        """All the products that have not changed."""
        return replace(self, mask=self.all_rows.copy.is_unchanged(self.changed_ids))

    def among(self, ids: Collection[int]) -> Self:
        return replace(self, mask=pc.and_(self.mask, self.all_rows.copy.has_id(pa.array(ids, pa.int64()))))

    def count_with_tag(self, search_name: str) -> int:
        return int(self.mask.take(self._with_tag(search_name)["row"]).true_count)

    def best_by_tags(self, points: Mapping[str, int], handicap: int, count: int) -> list[tuple[int, int]]:
        """The ids and scores of the apps that score highest, the lower id winning a tie.

        Each of an app's tags scores its points, divided by its position plus the handicap and rounded down.
        """
        parts = []
        for search_name, whole in points.items():
            tagged = self._with_tag(search_name)
            rows, positions = tagged.filter(self.mask.take(tagged["row"])).columns
            parts.append(pa.table({"row": rows, "score": pc.divide(whole, pc.add(positions, handicap))}))
        scores = pa.concat_tables(parts).group_by("row", use_threads=False).aggregate([("score", "sum")])
        if len(scores) > count:
            order = [("score_sum", "descending"), ("row", "ascending")]
            scores = scores.take(pc.select_k_unstable(scores, count, order))
        ids = self.all_rows.ids.take(scores["row"])
        return list(zip(ids.to_pylist(), scores["score_sum"].to_pylist(), strict=True))

    def _with_tag(self, search_name: str) -> Any:
        return self.all_rows.copy.with_tag(self.all_rows.connection, search_name)


def find_matches(connection: Connection, copy: ProductsCopy, selection: Selection) -> CachedMatches | None:
    """None if the copy is outdated. Raises UnsupportedError for a condition that only SQL can judge."""
    country, currency = selection.country, selection.currency
    rows = Rows(connection, copy, (country, currency) if country and currency else None)
    conditions = [*selection.of_product, *selection.of_price, *(~each for each in selection.left_out)]
    if selection.of_price:
        conditions.append(current_prices.c.product_id.is_not(None))
    masks = [rows.kept_values(each) for each in conditions]
    masks += [copy.is_among(connection, each.ids()) for each in selection.lists]
    # Asked last, so that it covers whatever was committed while those were read.
    if (changed_ids := copy.changed_ids(connection)) is None:
        return None
    return CachedMatches(rows, reduce(pc.and_, masks, copy.is_unchanged(changed_ids)), changed_ids)


def _is_near_start(rows: Rows, key: SortKey, length: int) -> Any:
    """Whether each row is among the `length` that sort first by `key`, or ties with the last of them."""
    values = rows.values(key.value)
    best = values.take(pc.select_k_unstable(values, length, [("", _direction(key))]))
    return pc.greater_equal(values, pc.min(best)) if key.descends else pc.less_equal(values, pc.max(best))


def _direction(key: SortKey) -> str:
    return "descending" if key.descends else "ascending"
