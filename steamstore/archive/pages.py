"""A response as the archive keeps it, with all that is needed to read it again."""

from dataclasses import dataclass, field
from datetime import date, datetime
from enum import StrEnum

from steamstore.errors import SteamstoreError
from steamstore.items import ProductKey


class ArchiveError(SteamstoreError):
    """A zip or a record cannot be read or written."""


class Purpose(StrEnum):
    """What kind of request a page answers."""

    SCAN = "scan"
    """A product's page, fetched to be read."""
    PAGE = "page"
    """Any other page of the store."""
    QUERY = "query"
    ITEMS = "items"
    FOREIGN = "foreign"
    """A page of another host, which says nothing about products."""


@dataclass(slots=True, kw_only=True)
class Page:
    url: str
    status: int
    headers: list[tuple[str, str]] = field(default_factory=list)
    body: bytes = field(default=b"", repr=False)
    fetched_at: datetime
    day: date
    price_day: date
    purpose: Purpose
    country: str
    """The one asked for."""
    asked: list[ProductKey] = field(default_factory=list)
    spider: str = ""
    worker: str = ""
    guard_share: float = 1.0
    was_read: bool = False
    was_priced: bool = False
    """These four let a replay hold back what the worker's guard held back."""
    imports: int = 0
    """Attempts to import it that have failed."""

    @property
    def location(self) -> str:
        return next((value for name, value in self.headers if name.lower() == "location"), "")
