"""The lists that are walked page by page, and the pages of each that are due."""

from collections.abc import Sequence
from datetime import date
from typing import NamedTuple

from steamstore.items import NEVER
from steamstore.steam.sources import APP_TYPES, MAX_LIST_LENGTH, QUERY, SEARCH, TAGS, Source
from steamstore.storage.swept_ranges import SweptRange


class Walk(NamedTuple):
    name: str
    source: Source
    filters: str = ""
    most_rows: int = MAX_LIST_LENGTH
    is_never_empty: bool = False


# Of the sort orders, only the one by name keeps every row.
_BY_NAME = "sort_by=Name_ASC"

TAG_NAMES = Walk("tags", TAGS)
SALES = Walk("sales", SEARCH, f"specials=1&{_BY_NAME}")
TOP_SELLERS = Walk("top sellers", SEARCH, "filter=topsellers", most_rows=500)
CATALOGUE = tuple(
    Walk(name, SEARCH, f"category1={category}&{_BY_NAME}", is_never_empty=name == "game")
    for category, name in APP_TYPES.items()
)
API_CATALOGUE = Walk("query", QUERY, is_never_empty=True)

WALKS = {walk.name: walk for walk in (TAG_NAMES, SALES, TOP_SELLERS, *CATALOGUE, API_CATALOGUE)}


class Progress:
    """How far one country's walk of one list has come."""

    def __init__(self, walk: Walk, country: str, day: date, ranges: Sequence[SweptRange]) -> None:
        self.walk, self.country = walk, country
        # A clock that ran fast may have left ranges in the future, which prove nothing.
        self._ranges = [each for each in ranges if each.swept_on <= day]
        self.today = [each for each in self._ranges if each.swept_on == day]
        self._day = day
        latest = max(self._ranges, key=lambda each: (each.swept_on, each.seen_at), default=None)
        self.total = latest.total if latest else None
        """The length of the list when it was last seen."""

    def due_pages(self) -> list[tuple[date, int]]:
        """The day of its last sweep and the first row of each page that today still lacks."""
        size, end = self.walk.source.size, max(1, min(self.total or 0, self.walk.most_rows))
        oldest = dict.fromkeys(range(0, end, size), self._day)
        covered = dict.fromkeys(oldest, 0)
        for each in self._ranges:
            start = each.first_row // size * size
            if start in oldest and each.first_row <= start + covered[start]:
                covered[start] = max(covered[start], each.first_row + each.row_count - start)
                oldest[start] = min(oldest[start], each.swept_on)
        days = (
            (oldest[start] if covered[start] >= min(size, end - start) else NEVER, start) for start in oldest
        )
        return [(day, start) for day, start in days if day < self._day]

    def lacks_only_its_end(self) -> bool:
        """Whether today's ranges run from the first row without a gap."""
        ends = [0, *(each.first_row + each.row_count for each in self.today)]
        return bool(self.today) and all(
            each.first_row <= end for each, end in zip(self.today, ends, strict=False)
        )

    def was_ever_finished(self) -> bool:
        return self.total is not None and sum(each.row_count for each in self._ranges) >= 0.99 * self.total
