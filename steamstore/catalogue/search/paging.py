"""Results a page at a time."""

from dataclasses import dataclass
from typing import Generic, TypeVar

from steamstore.errors import InputError

T = TypeVar("T")

MAX_PER_PAGE = 1000
MAX_OFFSET = 1_000_000_000


@dataclass(slots=True, kw_only=True)
class ResultPage(Generic[T]):
    items: list[T]
    total: int
    page: int
    """Counted from 1. A page past the end is empty."""
    per_page: int
    country: str | None = None
    """The one country that the prices are from, if there is one."""

    @property
    def pages(self) -> int:
        return max(1, -(-self.total // self.per_page))


def offset_of(page: int, per_page: int) -> int:
    if not 1 <= per_page <= MAX_PER_PAGE:
        raise InputError(f"a page holds from 1 to {MAX_PER_PAGE} results, not {per_page}")
    if not 1 <= page <= (last := MAX_OFFSET // per_page):
        raise InputError(f"page numbers run from 1 to {last}, not {page}")
    return (page - 1) * per_page
