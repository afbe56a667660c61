"""A response, with all that is needed to interpret it, at once or from the archive."""

import re
from dataclasses import dataclass, field
from datetime import date, datetime
from enum import StrEnum

from steamstore.items import ProductKey

_LANGUAGE = re.compile(r"(?:[?&]l=|/populartags/|%22language%22:%22)([a-z]+)")


class Purpose(StrEnum):
    """What kind of request a page answers. A sweep's reply has the name of its source instead."""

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
    purpose: str
    country: str
    """The one asked for."""
    asked: list[ProductKey] = field(default_factory=list)
    is_recheck: bool = False
    """It asks again about products that an earlier reply left out."""
    controls: list[ProductKey] = field(default_factory=list)
    """Asked about after the others, only to see that the reply is whole."""
    spider: str = ""
    worker: str = ""
    is_early: bool = False
    """It was fetched so soon after prices turned that `appdetails` may have been behind."""
    was_read: bool = False
    was_priced: bool = False
    """Whether the product's page read well the time before, and gave a price."""
    guard_share: float = 1.0
    distrusted: list[str] = field(default_factory=list)
    """The source's fields that had failed the day's audit. Kept so that a replay withholds them too."""
    imports: int = 0
    """Attempts to import it that have failed."""

    @property
    def language(self) -> str | None:
        """The one asked for, which every address of the store and the API names in one of three ways."""
        return match[1] if (match := _LANGUAGE.search(self.url)) else None

    @property
    def location(self) -> str:
        return next((value for name, value in self.headers if name.lower() == "location"), "")
